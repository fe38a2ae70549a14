package librechat_test

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/servertest"
)

const apiKey = "the-key-of-older-clients"

var (
	signingKey = ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:ed25519.SeedSize])
	rsaKey     = testkit.Must(rsa.GenerateKey(rand.Reader, 1024))
)

// The key called librechat owns what holders of tokens store.
const settings = `
[keys.librechat]
key_env = "OPERATORS_KEY"
tenant_storage = "1MiB"
[limits]
output = "64KiB"
upload = "4MiB"
result = "1MiB"
`

func TestMain(m *testing.M) {
	keys := base64.StdEncoding.EncodeToString([]byte(publicPEM(signingKey) + publicPEM(rsaKey)))
	servertest.Configure(settings, "GLOVEBOX_API_KEY="+apiKey, "OPERATORS_KEY=operator", "GLOVEBOX_LIBRECHAT_PUBLIC_KEY="+keys)
	servertest.Main(m)
}

func publicPEM(key crypto.Signer) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: testkit.Must(x509.MarshalPKIXPublicKey(key.Public()))}))
}

type object = map[string]any

// claims are those of LibreChat's tokens, with some changed.
func claims(changes object) jwt.MapClaims {
	all := object{"iss": "librechat", "aud": "codeapi", "sub": "ada", "tenant_id": "legacy", "exp": time.Now().Add(5 * time.Minute).Unix()}
	maps.Copy(all, changes)
	return all
}

func token(changes object) string {
	return testkit.Must(jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims(changes)).SignedString(signingKey))
}

func door(t *testing.T) servertest.Client {
	return servertest.Client{URL: servertest.Shared(t).URL + "/librechat"}
}

func as(t *testing.T, user string) servertest.Client {
	return door(t).As(token(object{"sub": user}), "")
}

type file struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	Batch      string `json:"storage_session_id"`
	Kind       string `json:"kind"`
	ResourceID string `json:"resource_id"`
	Inherited  bool   `json:"inherited"`
}

func (f file) path() string { return f.Batch + "/" + f.ID }

// form posts the fields of a query, and files as pairs of name and content.
func form(t *testing.T, c servertest.Client, route, query string, files ...string) servertest.Reply {
	t.Helper()
	var body bytes.Buffer
	w := multipart.NewWriter(&body)
	for i := 0; i < len(files); i += 2 {
		testkit.Must(testkit.Must(w.CreateFormFile("file", files[i])).Write([]byte(files[i+1])))
	}
	for name, values := range testkit.Must(url.ParseQuery(query)) {
		_ = w.WriteField(name, values[0])
	}
	_ = w.Close()
	return c.With("Content-Type", w.FormDataContentType()).Post(t, route, body.Bytes())
}

func upload(t *testing.T, c servertest.Client, query, name, content string) file {
	t.Helper()
	var reply struct {
		Batch string `json:"storage_session_id"`
		Files []struct{ FileID, Filename string }
	}
	form(t, c, "/upload", query, name, content).Want(t, http.StatusOK).Decode(t, &reply)
	scope := testkit.Must(url.ParseQuery(query))
	return file{ID: reply.Files[0].FileID, Name: reply.Files[0].Filename, Batch: reply.Batch, Kind: scope.Get("kind"), ResourceID: scope.Get("id")}
}

type outcome struct {
	Stdout, Stderr string
	Files          []file
}

// made lists the files that are not inherited.
func (o outcome) made() string {
	var names []string
	for _, f := range o.Files {
		if !f.Inherited {
			names = append(names, f.Name)
		}
	}
	return strings.Join(names, " ")
}

func run(t *testing.T, c servertest.Client, request object) (o outcome) {
	t.Helper()
	c.Post(t, "/exec", request).Want(t, http.StatusOK).Decode(t, &o)
	return o
}
