package cluster

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"glovebox/internal/httpkit"
	"glovebox/internal/store"
	"glovebox/internal/testkit/storetest"
)

const secret = "sixteen characters"

func TestOptionsAreChecked(t *testing.T) {
	for want, o := range map[string]Options{
		"needs a name":            {PeerURL: "http://{replica}.peers:1"},
		"DNS label":               {Replica: "A.b"},
		"GLOVEBOX_CLUSTER_SECRET": {Replica: "a", Secret: "short"},
		"either":                  {Replica: "a", Secret: secret},
		"must look like":          {Replica: "a", Secret: secret, PeerURL: "http://{replica}:1"},
		`the peer "b"`:            {Replica: "a", Secret: secret, Peers: map[string]string{"b": "host:1"}},
	} {
		if _, err := New(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", o, err, want)
		}
	}
}

func TestAReplicasNameChoosesNothingButALabel(t *testing.T) {
	o := Options{PeerURL: "http://{replica}.peers:9386"}
	if got := o.urlOf("box-1").String(); got != "http://box-1.peers:9386" {
		t.Errorf("got %s", got)
	}
	for _, name := range []string{"", "a.b", "a/b", "a#", "a:1@b", "a b", strings.Repeat("a", 64)} {
		if got := o.urlOf(name); got != nil {
			t.Errorf("%q leads to %s", name, got)
		}
	}
}

func TestOnlyAMissingReplicaIsGone(t *testing.T) {
	for cause, gone := range map[error]bool{
		syscall.ECONNREFUSED: true, syscall.EHOSTUNREACH: true, os.ErrDeadlineExceeded: true, &net.DNSError{IsNotFound: true}: true,
		syscall.EMFILE: false, syscall.EADDRNOTAVAIL: false, &net.DNSError{IsTimeout: true}: false, &net.DNSError{IsTemporary: true}: false,
	} {
		if unreachable(&net.OpError{Op: "dial", Err: cause}) != gone {
			t.Errorf("%#v: want gone = %v", cause, gone)
		}
	}
}

var sessionAtHome, sessionAsleep = store.NewID("ses_000000000001"), store.NewID("ses_000000000002")

func locate(_ context.Context, _ store.Caller, id string, _ bool) (string, func()) {
	return map[string]string{sessionAtHome: "home"}[id], func() {}
}

// pair starts the replica "home", and another that has a secret of its own. It returns the other's public URL, and home's peer URL.
func pair(t *testing.T, othersSecret string) (public, peer string) {
	t.Helper()
	doors := []httpkit.Door{{Routes: []httpkit.Route{{
		Pattern: "POST /analyses", Session: func(r *http.Request) string {
			var body struct {
				ID string `json:"session_id"`
			}
			httpkit.PeekJSON(r, &body)
			return body.ID
		},
		Handle: func(w http.ResponseWriter, r *http.Request) error {
			body, err := httpkit.ReadBody(r)
			c := httpkit.CallerOf(r.Context())
			fmt.Fprintf(w, "%s/%s as %s %v at %s, key %q: %s", c.Key, c.Tenant, c.Role, c.Variables, storetest.BaseURL(r.Context()), r.Header.Get("Authorization"), body)
			return err
		},
	}}}}
	start := func(o Options, handler func(*Cluster, httpkit.Gate) http.Handler) string {
		c, err := New(o)
		if err != nil {
			t.Fatal(err)
		}
		server := httptest.NewServer(handler(c, httpkit.Gate{Limits: httpkit.DefaultLimits(), Logger: slog.New(slog.DiscardHandler)}))
		t.Cleanup(func() { c.Close(); server.Close() })
		return server.URL
	}
	peer = start(Options{Replica: "home", Secret: secret, PeerURL: "http://{replica}.unused:1"}, func(c *Cluster, gate httpkit.Gate) http.Handler {
		gate.Authenticate = c.Authenticate
		return gate.Handler(doors...)
	})
	public = start(Options{Replica: "other", Secret: othersSecret, Peers: map[string]string{"home": peer}}, func(c *Cluster, gate httpkit.Gate) http.Handler {
		grant := httpkit.Grant{Role: "rep", Variables: map[string]any{"id": int64(1<<53 + 1)}}
		gate.Authenticate = httpkit.Keyring([]httpkit.Key{{Name: "backend", Secret: "key", Grant: grant}})
		return gate.Handler(c.Route(doors, locate)...)
	})
	return public, peer
}

func post(t *testing.T, url, session string, status int, want string) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/analyses", strings.NewReader(`{"session_id": "`+session+`"}`))
	if err != nil {
		t.Fatal(err)
	}
	r.Header.Set("Authorization", "Bearer key")
	r.Header.Set(httpkit.TenantHeader, "acme")
	reply, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if body, _ := io.ReadAll(reply.Body); reply.StatusCode != status || !strings.Contains(string(body), want) {
		t.Errorf("got %s %s, want %d with %s", reply.Status, body, status, want)
	}
}

func TestAHopCarriesTheCallerAndNotItsKey(t *testing.T) {
	public, peer := pair(t, secret)
	post(t, public, sessionAtHome, http.StatusOK, `backend/acme as rep map[id:9007199254740993] at `+public+`, key "": {"session_id": "`+sessionAtHome+`"}`)
	post(t, public, sessionAsleep, http.StatusOK, `key "Bearer key"`)
	post(t, public, "no session's id", http.StatusOK, `key "Bearer key"`)
	post(t, peer, sessionAtHome, http.StatusUnauthorized, "only for replicas")
}

func TestAHopNeedsTheSameSecret(t *testing.T) {
	public, _ := pair(t, "another "+secret)
	post(t, public, sessionAtHome, http.StatusBadGateway, "same cluster secret")
}
