package httpkit

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"glovebox/internal/fault"
)

// Sites keeps web pages out. A page can send a request to any address, which
// its Origin betrays, or point its own name at this machine, which Host does.
type Sites struct {
	// Hosts are the names that the listener answers to, besides loopback's and
	// the public one. With none, it also answers to any IP address.
	Hosts []string
	// AnyHost turns the check of names off. A listener that wants a key can
	// afford that, since a page has no key.
	AnyHost bool
	// PublicURL, if set, is where clients reach the server.
	PublicURL *url.URL
}

// IsLoopback reports whether host, a name or an IP address, is this machine's own.
func IsLoopback(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	return strings.EqualFold(host, "localhost")
}

func (s Sites) checkHost(r *http.Request, public bool) error {
	name := strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
	listed := func(host string) bool { return strings.EqualFold(host, name) || strings.EqualFold(host, r.Host) }
	if s.AnyHost || r.Host == "" || IsLoopback(name) || slices.ContainsFunc(s.Hosts, listed) {
		return nil
	}
	if s.PublicURL != nil && listed(s.PublicURL.Hostname()) {
		return nil
	}
	// Probes come by the address, whatever the service is called.
	if _, err := netip.ParseAddr(name); err == nil && (public || len(s.Hosts) == 0) {
		return nil
	}
	return fault.Forbidden.Errorf("this listener does not answer to the Host %.100q; the operator can add it to the listener's hosts", name)
}

func (s Sites) checkOrigin(r *http.Request) error {
	origin := r.Header.Get("Origin")
	if origin == "" {
		// Browsers send no Origin with a plain GET, but they do send this.
		if site := r.Header.Get("Sec-Fetch-Site"); site == "cross-site" || site == "same-site" {
			return fault.Forbidden.Errorf("web pages of another origin can't call this service")
		}
		return nil
	}
	if page, err := url.Parse(origin); err == nil && page.Host != "" {
		if strings.EqualFold(page.Host, r.Host) || s.PublicURL != nil && strings.EqualFold(page.Host, s.PublicURL.Host) {
			return nil
		}
	}
	return fault.Forbidden.Errorf("web pages of another origin can't call this service, and this request has the Origin %.100q", origin)
}

// baseURL is the public URL, or else the one that the client used: a listener on
// 0.0.0.0 or behind a mapped port doesn't know its own.
func (s Sites) baseURL(r *http.Request) string {
	if s.PublicURL != nil {
		return strings.TrimSuffix(s.PublicURL.String(), "/")
	}
	host := r.Host
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok && host == "" {
		host = local.String()
	}
	if r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + host
	}
	return "http://" + host
}
