package librechat

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"os"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"glovebox/internal/store"
	"glovebox/internal/testkit"
)

// A token is accepted only if it is signed, current and for this server, and it gives the files of its own user and tenant alone.
func FuzzToken(f *testing.F) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	tokens := Tokens{Keys: []jwt.VerificationKey{key.Public()}, Issuer: "librechat", Audience: "codeapi"}
	const header = `{"alg":"EdDSA"}`
	for _, expiry := range []float64{60, -60, 3600, 1e19, -1e19} {
		f.Add(header, "codeapi", "acme", "ada", expiry, []byte{})
	}
	f.Add(header, "codeapi", "", "b:user:c", 60.0, []byte{})
	f.Add(header, "codeapi", "a:user:b%", "c", 60.0, []byte{})
	f.Add(header, "codeapi", "acme", "", 60.0, []byte{})
	f.Add(header, "another", "acme", "ada", 60.0, []byte{})
	f.Add(header, "codeapi", "acme", "ada", 60.0, []byte{0, 1})
	f.Add(`{"alg":"none"}`, "codeapi", "acme", "ada", 60.0, []byte{})
	f.Fuzz(func(t *testing.T, head, audience, tenant, subject string, secondsLeft float64, damage []byte) {
		tenant, subject = strings.ToValidUTF8(tenant, "?"), strings.ToValidUTF8(subject, "?")
		synctest.Test(t, func(t *testing.T) { // for a clock that stands still
			claims, err := json.Marshal(map[string]any{
				"iss": "librechat", "aud": audience, "tenant_id": tenant, "sub": subject, "exp": float64(time.Now().Unix()) + secondsLeft,
			})
			if err != nil {
				return // JSON has no NaN
			}
			encode := base64.RawURLEncoding.EncodeToString
			signed := encode([]byte(head)) + "." + encode(claims)
			signature, intact := ed25519.Sign(key, []byte(signed)), true
			for i, bits := range damage[:min(len(damage), len(signature))] {
				signature[i], intact = signature[i]^bits, intact && bits == 0
			}
			caller, err := tokens.verify(signed + "." + encode(signature))

			// Times count in whole seconds.
			current := secondsLeft >= -clockSkew.Seconds() && secondsLeft <= (maxTokenLife+clockSkew).Seconds()+1
			valid := intact && current && audience == "codeapi" && subject != ""
			if err != nil {
				if valid && head == header && secondsLeft >= 0 && secondsLeft <= maxTokenLife.Seconds() {
					t.Errorf("%s is refused: %v", claims, err)
				}
				return
			}
			var stated map[string]any
			if json.Unmarshal([]byte(head), &stated) != nil || stated["alg"] != "EdDSA" || !valid {
				t.Errorf("%s %s is accepted, with the signature intact: %v", head, claims, intact)
			}
			wantOwnFiles(t, user{Caller: caller.Caller, Named: "someone else"}, tenant, subject)
		})
	})
}

func wantOwnFiles(t *testing.T, u user, tenant, subject string) {
	t.Helper()
	if tenant == "" {
		tenant = "legacy"
	}
	// With no other colon, no two users' names can run together into one.
	if got, verified := u.tenant(); got != tenant || !verified || strings.Count(u.Tenant, ":") != 2 {
		t.Errorf("%q of %q is the owner %q, of %q", subject, tenant, u.Tenant, got)
	}
	if own := testkit.Must(u.reader(kindUser, "someone else")); own != (store.Caller{Owner: u.Owner}) {
		t.Errorf("%q reads as %+v", u.Tenant, own)
	}
	if agent := testkit.Must(u.reader(kindAgent, subject)); agent.Owner != ownerOf(tenant, kindAgent, subject) || agent.Owner == u.Owner {
		t.Errorf("%q reads an agent's files as %+v", u.Tenant, agent)
	}
}

// A call's file is taken if, and only if, a real directory has room for its name. One that then failed would stop every run of its chat.
func FuzzFileNames(f *testing.F) {
	for _, seed := range []string{
		"a.csv|/mnt/data/a.csv|./a.csv", "a|a/b/c|a/b", "a/b/c|a|a/b|a/d", "../a|/etc/a|/mnt/data/../a|/mnt/data//a|a/..||a\x00", "caf\xe9|caf\xff",
		strings.Repeat("销", 85) + "|" + strings.Repeat("销", 86) + "|" + strings.Repeat("d", 256) + "/a",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		root := testkit.Must(os.OpenRoot(t.TempDir())) // it refuses a path that leads out
		defer root.Close()
		taken := names{}
		for _, given := range strings.SplitN(list, "|", 12) {
			name, err := cleanName(given)
			if err != nil {
				continue
			}
			var file *os.File
			if err = root.MkdirAll(path.Dir(name), 0o700); err == nil {
				file, err = root.OpenFile(name, os.O_CREATE|os.O_EXCL, 0o600)
				file.Close()
			}
			if took := taken.take(name); took != (err == nil) {
				t.Fatalf("%q of %q is taken: %v, and creating it gave %v", name, list, took, err)
			}
		}
	})
}
