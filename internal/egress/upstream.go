package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"
)

const (
	httpsPort     = 443
	maxReplyBytes = 64 << 10
)

// proxyPorts has each kind of proxy, with its usual port.
var proxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// upstreams chooses the server's own proxy for a connection, from HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
type upstreams func(*url.URL) (*url.URL, error)

func parseUpstreams(settings *httpproxy.Config) (upstreams, error) {
	always := (&httpproxy.Config{HTTPProxy: settings.HTTPProxy, HTTPSProxy: settings.HTTPSProxy}).ProxyFunc()
	for _, v := range []struct{ scheme, name, value string }{
		{"https", "HTTPS_PROXY", settings.HTTPSProxy}, {"http", "HTTP_PROXY", settings.HTTPProxy},
	} {
		// The library takes a malformed value for none, and connections would then pass the proxy by.
		via, _ := always(&url.URL{Scheme: v.scheme, Host: "any.invalid"})
		if v.value != "" && (via == nil || proxyPorts[via.Scheme] == "" || via.Path != "" && via.Path != "/") {
			return nil, fmt.Errorf("the hosts in GLOVEBOX_ALLOW_HOSTS are reached through %s, which must look like http://proxy:3128 or socks5://proxy:1080", v.name)
		}
	}
	return settings.ProxyFunc(), nil
}

// choose returns nil for a direct connection. It goes by the port, since a tunnel has no
// scheme. Loopback is always direct: through a proxy, it would be that machine's.
func (u upstreams) choose(host string, to netip.AddrPort) *url.URL {
	scheme := "http"
	if to.Port() == httpsPort {
		scheme = "https"
	}
	// NO_PROXY can hold names as well as addresses.
	if via, _ := u(&url.URL{Scheme: scheme, Host: net.JoinHostPort(host, strconv.Itoa(int(to.Port())))}); via == nil {
		return nil
	}
	via, _ := u(&url.URL{Scheme: scheme, Host: to.String()})
	return via
}

// connectVia asks the server's own proxy for a tunnel. It names the address that was checked,
// and not the host, which that proxy might resolve to another. Its errors go to the guest, so
// they don't say where the proxy is.
func (p *Proxy) connectVia(ctx context.Context, via *url.URL, to netip.AddrPort) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	port := cmp.Or(via.Port(), proxyPorts[via.Scheme])
	raw, err := p.connect(ctx, "tcp", net.JoinHostPort(via.Hostname(), port))
	if err != nil {
		return nil, errors.New("the server's own proxy takes no connection")
	}
	keepOpen := context.AfterFunc(ctx, func() { _ = raw.Close() })
	tunnel := raw
	switch via.Scheme {
	case "http":
		tunnel, err = requestTunnel(raw, via.User, to)
	case "https":
		tunnel, err = requestTunnel(tls.Client(raw, &tls.Config{ServerName: via.Hostname(), RootCAs: p.roots}), via.User, to)
	default:
		err = requestSOCKS(raw, via, to)
	}
	if !keepOpen() {
		err = errors.New("the server's own proxy did not answer in time")
	}
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	return tunnel, nil
}

func requestTunnel(conn net.Conn, login *url.Userinfo, to netip.AddrPort) (net.Conn, error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{}}
	if login != nil {
		password, _ := login.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(login.Username()+":"+password)))
	}
	_ = request.Write(conn) // if this fails, so does the read
	reader := bufio.NewReader(io.LimitReader(conn, maxReplyBytes))
	reply, err := http.ReadResponse(reader, request) //nolint:bodyclose // what follows the header is the tunnel
	if err != nil {
		return nil, errors.New("the server's own proxy gave no valid answer")
	}
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server's own proxy refused a tunnel to port %d, with the status %d", to.Port(), reply.StatusCode)
	}
	return &tunnelled{conn, io.MultiReader(io.LimitReader(reader, int64(reader.Buffered())), conn)}, nil
}

// requestSOCKS makes a tunnel of conn itself.
func requestSOCKS(conn net.Conn, via *url.URL, to netip.AddrPort) error {
	dialer, err := proxy.FromURL(via, dialled{conn})
	if err == nil {
		_, err = dialer.Dial("tcp", to.String())
	}
	if err != nil {
		return fmt.Errorf("the server's own proxy refused a tunnel to port %d", to.Port())
	}
	return nil
}

// dialled gives the SOCKS library the connection that is already open.
type dialled struct{ conn net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }

// tunnelled keeps what a host that speaks first has sent along with the proxy's reply.
type tunnelled struct {
	net.Conn
	reader io.Reader
}

func (t *tunnelled) Read(p []byte) (int, error) { return t.reader.Read(p) }

func (t *tunnelled) CloseWrite() error {
	closeWrite(t.Conn)
	return nil
}
