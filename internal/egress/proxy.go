// Package egress is the HTTP proxy through which sandboxes reach the hosts that
// the operator lists. A sandbox has no route of its own, so code that ignores
// the proxy reaches nothing. The proxy never follows a redirect: the client
// does, with a new request that is judged like the first.
package egress

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// Proxy applies one allow-list, for any number of sandboxes.
type Proxy struct {
	policy    policy
	upstreams upstreams

	// Tests replace these.
	lookup  func(ctx context.Context, network, host string) ([]netip.Addr, error)
	connect func(ctx context.Context, network, address string) (net.Conn, error)
	roots   *x509.CertPool // nil is the system's
}

// New returns a proxy for the listed hosts. With none, it refuses everything.
// It goes through the server's own proxy, if the environment names one.
func New(allowHosts []string) (*Proxy, error) {
	return newProxy(allowHosts, httpproxy.FromEnvironment())
}

func newProxy(allowHosts []string, settings *httpproxy.Config) (*Proxy, error) {
	allowed, err := parsePolicy(allowHosts)
	if err != nil {
		return nil, err
	}
	via, err := parseUpstreams(settings)
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: dialTimeout}
	return &Proxy{policy: allowed, upstreams: via, lookup: net.DefaultResolver.LookupNetIP, connect: dialer.DialContext}, nil
}

// Serve answers one sandbox's listener until ctx ends, and then closes the
// listener and every connection.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// Upstream connections are never shared between sandboxes.
	transport := &http.Transport{
		DialContext: func(_ context.Context, _, destination string) (net.Conn, error) {
			return p.dial(ctx, destination)
		},
		DisableCompression: true,
		MaxIdleConns:       8,
		IdleConnTimeout:    30 * time.Second,
	}
	defer transport.CloseIdleConnections()

	silent := log.New(io.Discard, "", 0) // a guest must not be able to write to the server's log
	forwarder := &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      silent,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { reject(w, err) },
	}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodConnect {
				p.tunnel(ctx, w, r.Host)
				return
			}
			forwarder.ServeHTTP(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          silent,
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	_ = server.Serve(limit(listener)) // it fails only when the sandbox or ctx is gone
}

// reject puts the reason in the status line as well as the body, since that is
// all that most clients show of a failed CONNECT. net/http can't write one.
func reject(w http.ResponseWriter, cause error) {
	status, reason := http.StatusBadGateway, "Glovebox could not reach the host: "+cause.Error()
	if refused, ok := errors.AsType[refusal](cause); ok {
		status, reason = http.StatusForbidden, refused.Error()
	}
	reason = strings.Join(strings.Fields(reason), " ")
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(dialTimeout))
	_, _ = fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
		status, reason, len(reason)+1, reason)
	// Closing over an unread request body would reset the connection, reply and all.
	closeWrite(conn)
	_, _ = io.Copy(io.Discard, conn)
}
