package e2b_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"glovebox/internal/testkit/servertest"
)

const (
	key      = "e2b_0123456789abcdef0123456789abcdef01234567"
	otherKey = "e2b_ffffffffffffffffffffffffffffffffffffffff"
)

const tenantConcurrency = 3

var keys = []string{"KEY=" + key, "OTHER_KEY=" + otherKey}

const keySettings = `
[keys.first]
key_env = "KEY"
[keys.other]
key_env = "OTHER_KEY"
`

// listedHost is the one host that the operator lets code reach.
var listedHost = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "reached") }))

func TestMain(m *testing.M) {
	servertest.Configure(keySettings+fmt.Sprint("[limits]\nupload = '8MiB'\ntenant_concurrency = ", tenantConcurrency), append(keys, "GLOVEBOX_ALLOW_HOSTS="+listedHost.Listener.Addr().String())...)
	servertest.Main(m, listedHost.Close)
}

type object = map[string]any

// sandbox is a client of one sandbox, with its access token and no key.
type sandbox struct {
	servertest.Client `json:"-"`

	ID           string `json:"sandboxID"`
	Token        string `json:"envdAccessToken"`
	TrafficToken string `json:"trafficAccessToken"`
	Domain       string `json:"domain"`
}

func owner(t *testing.T, tenant string) servertest.Client {
	t.Helper()
	return servertest.Shared(t).As("", tenant).With("X-API-Key", key)
}

func create(t *testing.T, control servertest.Client, request object) (s sandbox) {
	t.Helper()
	control.Post(t, "/v2/sandboxes", request).Want(t, http.StatusCreated).Decode(t, &s)
	s.Client = servertest.Client{URL: control.URL}.With("E2b-Sandbox-Id", s.ID).With("X-Access-Token", s.Token)
	return s
}

func (s sandbox) run(t *testing.T, code string) servertest.Reply {
	t.Helper()
	return s.Post(t, "/execute", object{"code": code})
}

// sign returns a URL as the SDKs make it.
func (s sandbox) sign(path, operation, expiry string) string {
	query, text := url.Values{"path": {path}}, path+":"+operation+"::"+s.Token
	if expiry != "" {
		query.Set("signature_expiration", expiry)
		text += ":" + expiry
	}
	sum := sha256.Sum256([]byte(text))
	query.Set("signature", "v1_"+base64.RawStdEncoding.EncodeToString(sum[:]))
	return "/files?" + query.Encode()
}
