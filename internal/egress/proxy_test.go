package egress

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fixture struct {
	address string
	stop    func()
	lookups atomic.Int32
}

// start serves a proxy whose resolver answers 127.0.0.1 for every name.
func start(t *testing.T, allow ...string) *fixture {
	t.Helper()
	proxy, err := New(allow)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	f := &fixture{address: listener.Addr().String(), stop: cancel}
	proxy.lookup = func(context.Context, string, string) ([]netip.Addr, error) {
		f.lookups.Add(1)
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}
	go proxy.Serve(ctx, listener)
	return f
}

// get returns the status and body, or the error, as text.
func (f *fixture) get(t *testing.T, origin *httptest.Server, target string) string {
	t.Helper()
	transport := origin.Client().Transport.(*http.Transport).Clone()
	transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: f.address})
	defer transport.CloseIdleConnections()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, target, nil)
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.Status + " " + string(body)
}

func origin(t *testing.T, serve func(http.Handler) *httptest.Server) *httptest.Server {
	server := serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		_, _ = io.WriteString(w, "reached")
	}))
	t.Cleanup(server.Close)
	return server
}

func TestOnlyListedHostsAreReached(t *testing.T) {
	for scheme, serve := range map[string]func(http.Handler) *httptest.Server{"http": httptest.NewServer, "https": httptest.NewTLSServer} {
		t.Run(scheme, func(t *testing.T) {
			listed, other := origin(t, serve), origin(t, serve)
			proxy := start(t, listed.Listener.Addr().String())
			for target, want := range map[string]string{
				listed.URL:                       "200 OK reached",
				listed.URL + "?to=" + listed.URL: "200 OK reached",
				other.URL:                        "GLOVEBOX_ALLOW_HOSTS",
				listed.URL + "?to=" + other.URL:  "GLOVEBOX_ALLOW_HOSTS",
			} {
				if got := proxy.get(t, listed, target); !strings.Contains(got, want) {
					t.Errorf("%s: got %q, want %q", target, got, want)
				}
			}
			if got := start(t).get(t, listed, listed.URL); !strings.Contains(got, "GLOVEBOX_ALLOW_HOSTS") {
				t.Errorf("with an empty list: got %q", got)
			}
		})
	}
}

func TestNamesAreJudgedByTheirAddress(t *testing.T) {
	server := origin(t, httptest.NewServer)
	target := strings.Replace(server.URL, "127.0.0.1", "api.example.test", 1)
	if got := start(t, "*.example.test").get(t, server, target); !strings.Contains(got, "403 Glovebox refused") {
		t.Errorf("a name that resolves to loopback: got %q", got)
	}
	if got := start(t, "*.example.test", "127.0.0.1").get(t, server, target); got != "200 OK reached" {
		t.Errorf("with the address listed too: got %q", got)
	}
	unlisted := start(t, "127.0.0.1")
	if got := unlisted.get(t, server, target); !strings.Contains(got, "403") || unlisted.lookups.Load() != 0 {
		t.Errorf("an unlisted name: got %q after %d lookups", got, unlisted.lookups.Load())
	}
}

func TestTunnelsEndWithTheSandbox(t *testing.T) {
	destination := origin(t, httptest.NewServer).Listener.Addr().String()
	proxy := start(t, destination)
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", proxy.address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", destination)
	reader := bufio.NewReader(conn)
	if status, _ := reader.ReadString('\n'); !strings.Contains(status, " 200 ") {
		t.Fatalf("got %q", status)
	}
	proxy.stop()
	if rest, _ := io.ReadAll(reader); string(rest) != "\r\n" {
		t.Errorf("read %q before the tunnel closed", rest)
	}
}
