package egress

import (
	"bufio"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/http/httpproxy"
)

// chain is a Proxy behind a stand-in for the server's own. Only that stand-in is ever
// dialled: it plays each host itself, and direct connections are noted and failed.
type chain struct {
	*Proxy

	mu   sync.Mutex
	seen []string
}

func (c *chain) note(event string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen = append(c.seen, strings.TrimSpace(event))
}

// ServeHTTP tunnels only to port 443, as Squid does by default. The host greets, and then echoes.
func (c *chain) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.note(r.Method + " " + r.RequestURI + " " + r.Header.Get("Proxy-Authorization"))
	if !strings.HasSuffix(r.RequestURI, ":443") {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	conn, buffered, _ := http.NewResponseController(w).Hijack()
	defer conn.Close()
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\nhello ")
	sent, _ := io.ReadAll(buffered)
	_, _ = conn.Write(sent)
}

func newChain(t *testing.T, serve func(http.Handler) *httptest.Server, settings httpproxy.Config, allow string) *chain {
	t.Helper()
	c := &chain{}
	upstream := serve(c)
	t.Cleanup(upstream.Close)
	address := upstream.Listener.Addr().String()
	settings.HTTPSProxy = strings.Replace(settings.HTTPSProxy, "PROXY", address, 1)
	settings.HTTPProxy = strings.Replace(settings.HTTPProxy, "PROXY", address, 1)
	var err error
	if c.Proxy, err = newProxy(strings.Split(allow, ","), &settings); err != nil {
		t.Fatal(err)
	}
	if c.roots = x509.NewCertPool(); upstream.TLS != nil {
		c.roots.AddCert(upstream.Certificate())
	}
	c.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		c.note("look up " + host)
		if known := map[string]string{"public.test": "203.0.113.7", "private.test": "10.0.0.7", "loop.test": "127.0.0.1"}[host]; known != "" {
			return []netip.Addr{netip.MustParseAddr(known)}, nil
		}
		return nil, errors.New("no such host")
	}
	c.connect = func(ctx context.Context, network, to string) (net.Conn, error) {
		if to == address {
			return new(net.Dialer).DialContext(ctx, network, to)
		}
		c.note("dial " + to)
		return nil, errors.New("not dialled")
	}
	return c
}

// say sends a word through a tunnel, as a guest would, and returns all that comes back.
func (c *chain) say(t *testing.T, destination string) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go c.Serve(t.Context(), listener)
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", destination)
	reader := bufio.NewReader(conn)
	status, _ := reader.ReadString('\n')
	_, _ = io.WriteString(conn, "world")
	closeWrite(conn)
	rest, _ := io.ReadAll(reader)
	return status + string(rest)
}

func TestTheServersOwnProxy(t *testing.T) {
	https, both := httpproxy.Config{HTTPSProxy: "http://PROXY"}, httpproxy.Config{HTTPSProxy: "PROXY", HTTPProxy: "http://PROXY/"}
	but := func(noProxy string) httpproxy.Config { return httpproxy.Config{HTTPSProxy: "PROXY", NoProxy: noProxy} }
	for name, c := range map[string]struct {
		settings              httpproxy.Config
		allow, to, want, seen string
	}{
		"is given the checked address": {https, "public.test", "public.test:443", "hello world", "look up public.test; CONNECT 203.0.113.7:443"},
		"with a password": {
			httpproxy.Config{HTTPSProxy: "http://ada:p%40ss@PROXY"}, "203.0.113.7", "203.0.113.7:443", "hello world", "CONNECT 203.0.113.7:443 Basic YWRhOnBAc3M=",
		},
		"over TLS":                    {httpproxy.Config{HTTPSProxy: "https://PROXY"}, "203.0.113.7", "203.0.113.7:443", "hello world", "CONNECT 203.0.113.7:443"},
		"hears of no unlisted host":   {both, "other.test", "public.test:443", "403 Glovebox refused", ""},
		"nor of a private address":    {both, "*", "private.test:443", "403 Glovebox refused", "look up private.test"},
		"unless that is listed":       {both, "*,10.0.0.0/24", "private.test:443", "hello world", "look up private.test; CONNECT 10.0.0.7:443"},
		"nor of an unresolved name":   {both, "*", "unknown.test:443", "could not be resolved", "look up unknown.test"},
		"nor of loopback":             {both, "*,127.0.0.1", "loop.test:443", "not dialled", "look up loop.test; dial 127.0.0.1:443"},
		"nor of a name in NO_PROXY":   {but(".test"), "*", "public.test:443", "not dialled", "look up public.test; dial 203.0.113.7:443"},
		"nor of a range in NO_PROXY":  {but("203.0.113.0/24"), "*", "public.test:443", "not dialled", "look up public.test; dial 203.0.113.7:443"},
		"is only for 443":             {https, "*", "203.0.113.7:80", "not dialled", "dial 203.0.113.7:80"},
		"has the last word":           {both, "*", "203.0.113.7:80", "refused a tunnel to port 80, with the status 403", "CONNECT 203.0.113.7:80"},
		"is not passed by while down": {httpproxy.Config{HTTPSProxy: "http://down.test"}, "*", "203.0.113.7:443", "proxy takes no connection\r\n", "dial down.test:80"},
	} {
		t.Run(name, func(t *testing.T) {
			serve := httptest.NewServer
			if strings.HasPrefix(c.settings.HTTPSProxy, "https:") {
				serve = httptest.NewTLSServer
			}
			chain := newChain(t, serve, c.settings, c.allow)
			got := chain.say(t, c.to)
			chain.mu.Lock()
			defer chain.mu.Unlock()
			if seen := strings.Join(chain.seen, "; "); !strings.Contains(got, c.want) || seen != c.seen {
				t.Errorf("got %q after %q, want %q after %q", got, seen, c.want, c.seen)
			}
		})
	}
}

func TestASOCKSProxyIsGivenTheCheckedAddress(t *testing.T) {
	const greeting, request = "\x05\x01\x00", "\x05\x01\x00\x01\xcb\x00\x71\x07\x01\xbb" // for 203.0.113.7:443
	for code, want := range map[string]string{"\x00": "hello world", "\x02": "refused a tunnel to port 443\r\n"} {
		c := newChain(t, httptest.NewServer, httpproxy.Config{HTTPSProxy: "socks5h://socks.test"}, "public.test")
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		c.connect = func(ctx context.Context, network, to string) (net.Conn, error) {
			c.note("dial " + to)
			return new(net.Dialer).DialContext(ctx, network, listener.Addr().String())
		}
		go func() {
			defer listener.Close()
			conn, _ := listener.Accept()
			defer conn.Close()
			_, _ = io.WriteString(conn, "\x05\x00"+"\x05"+code+"\x00\x01\x00\x00\x00\x00\x00\x00"+"hello ")
			sent, _ := io.ReadAll(conn)
			_, _ = io.WriteString(conn, strings.TrimPrefix(string(sent), greeting+request))
		}()
		got := c.say(t, "public.test:443")
		c.mu.Lock()
		if seen := strings.Join(c.seen, "; "); !strings.Contains(got, want) || seen != "look up public.test; dial socks.test:1080" {
			t.Errorf("got %q after %q, want %q", got, seen, want)
		}
		c.mu.Unlock()
	}
}

func TestAnUnusableProxyIsRefused(t *testing.T) {
	for _, value := range []string{"socks4://ada:secret@proxy:1080", "http://ada:secret@proxy:port", "http://ada:secret%@proxy"} {
		t.Setenv("HTTPS_PROXY", value)
		if _, err := New([]string{"example.test"}); err == nil || !strings.Contains(err.Error(), "HTTPS_PROXY") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v", value, err)
		}
	}
}
