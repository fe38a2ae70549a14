package cluster

import (
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"syscall"

	"glovebox/internal/httpkit"
)

var errUnreachable = errors.New("the replica takes no connection")

func (c *Cluster) forward(w http.ResponseWriter, r *http.Request, home string) error {
	target := c.options.urlOf(home)
	if target == nil {
		return errUnreachable
	}
	var failure error
	proxy := httputil.ReverseProxy{
		Transport: c.transport,
		Rewrite: func(hop *httputil.ProxyRequest) {
			hop.SetURL(target)
			// The URLs in the reply are to suit the client, and not us.
			hop.Out.Host = hop.In.Host
			hop.Out.Header["X-Forwarded-Proto"] = hop.In.Header["X-Forwarded-Proto"]
			c.sign(hop.Out, hop.In)
		},
		ModifyResponse: func(reply *http.Response) error {
			if reply.StatusCode == http.StatusUnauthorized {
				return errHopRefused
			}
			for name := range reply.Header {
				w.Header().Del(name) // or those that both gates set would be doubled
			}
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
		ErrorLog:     log.New(io.Discard, "", 0), // the gate logs a reply that was cut short
	}
	proxy.ServeHTTP(w, r)

	_, callersFault := errors.AsType[*httpkit.Problem](failure)
	switch {
	case failure == nil || callersFault || r.Context().Err() != nil:
		return failure
	case unreachable(failure):
		return errUnreachable
	}
	return httpkit.Refuse(http.StatusBadGateway, "the request to the replica %q, which has this session or run, failed: %s", home, failure)
}

var errHopRefused = errors.New("it does not trust this one; replicas must have the same cluster secret and the same time")

// unreachable reports whether there was no replica to connect to. A failure of
// DNS or of this process says nothing of the replica.
func unreachable(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	if !ok || op.Op != "dial" {
		return false
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.IsNotFound
	}
	return op.Timeout() || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ECONNRESET) ||
		errors.Is(err, syscall.EHOSTUNREACH) || errors.Is(err, syscall.ENETUNREACH)
}
