package e2b

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"glovebox/internal/httpkit"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
)

// A token opens only its own sandbox. A signature allows only its own operation on its own path, until it expires.
func FuzzCredentials(f *testing.F) {
	d := &door{
		store: testkit.Must(store.Open(store.Options{Dir: f.TempDir(), SigningKey: strings.Repeat("k", 32)})),
		keys:  []httpkit.Key{{Name: "first", Secret: "one"}, {Name: "other", Secret: "two"}},
	}
	f.Cleanup(func() { _ = d.store.Close() })
	owners := map[string]store.Owner{"a": {Key: "first", Tenant: "ada"}, "b": {Key: "other"}}
	for id, owner := range owners {
		d.store.Announce(store.Announcement{Session: sessionID(id), Owner: owner, Until: time.Now().Add(24 * time.Hour)})
	}
	tokenA, tokenB := d.token(accessToken, owners["a"], "a"), d.token(accessToken, owners["b"], "b")

	// These are either side of the year 2000, at which synctest's clock begins.
	const past, future = 900_000_000, 1_000_000_000
	type permit struct {
		operation, path string
		expiry          int64
	}
	permits := map[string]permit{} // by their signatures, all for the sandbox a
	for _, p := range []permit{{"read", "/a b", 0}, {"write", "a:read:", 0}, {"read", "a", future}, {"read", "a", past}} {
		query, text := url.Values{"path": {p.path}}, p.path+":"+p.operation+"::"+tokenA
		if p.expiry != 0 {
			query.Set("signature_expiration", strconv.FormatInt(p.expiry, 10))
			text += ":" + query.Get("signature_expiration")
		}
		sum := sha256.Sum256([]byte(text))
		signature := "v1_" + base64.RawStdEncoding.EncodeToString(sum[:])
		permits[signature] = p
		f.Add("a", tokenA, query.Encode()+"&signature="+signature)
		f.Add("b", tokenA, "path=a&username=:write:&signature="+signature)
		f.Add("b", tokenB, "path=a&signature_expiration=2000000000&signature="+signature)
	}
	claimB, _, _ := strings.Cut(tokenB, ".")
	_, macA, _ := strings.Cut(tokenA, ".")
	for _, token := range []string{claimB + "." + macA, d.token(trafficToken, owners["a"], "a"), tokenA + ".", ""} {
		f.Add("a", token, "")
	}

	f.Fuzz(func(t *testing.T, id, token, rawQuery string) {
		r := &http.Request{URL: &url.URL{}, Header: http.Header{sandboxHeader: {id}, string(accessToken): {token}}}
		caller, err := d.byToken(accessToken)(r)
		if genuine := id == "a" && token == tokenA || id == "b" && token == tokenB; genuine != (err == nil) || genuine && caller.Owner != owners[id] {
			t.Errorf("the token %q for %q gave %+v, %v", token, id, caller.Owner, err)
		}

		r.URL.RawQuery = rawQuery
		query := r.URL.Query()
		p, issued := permits[strings.ReplaceAll(query.Get("signature"), " ", "+")]
		expiry, err := strconv.ParseInt(query.Get("signature_expiration"), 10, 64)
		inTime := p.expiry == 0 && !query.Has("signature_expiration") || p.expiry == future && expiry == future && err == nil
		genuine := issued && inTime && query.Get("path") == p.path && query.Get("username") == ""
		synctest.Test(t, func(t *testing.T) { // a wrong signature makes the store wait
			for _, operation := range []string{"read", "write"} {
				caller, err := d.bySignature(operation)(r)
				if want := genuine && operation == p.operation; want != (err == nil) || want && (caller.Owner != owners["a"] || r.Header.Get(sandboxHeader) != "a") {
					t.Errorf("to %s with %q gave %+v, %v", operation, rawQuery, caller.Owner, err)
				}
			}
		})
	})
}
