package cluster

import (
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"syscall"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

// Route returns doors that pass a request for another replica's session to that
// replica. The listener for peers has the doors as they were, so there is never a second hop.
func (c *Cluster) Route(doors []httpkit.Door) []httpkit.Door {
	if c.options.Replica == "" {
		return doors
	}
	doors = slices.Clone(doors)
	for i := range doors {
		doors[i].Routes = slices.Clone(doors[i].Routes)
		for j, route := range doors[i].Routes {
			if route.Session == nil {
				continue
			}
			doors[i].Routes[j].Handle = func(w http.ResponseWriter, r *http.Request) error {
				if home := engine.SessionReplica(route.Session(r)); home != "" && home != c.options.Replica {
					return c.forward(w, r, home)
				}
				return route.Handle(w, r)
			}
		}
	}
	return doors
}

func (c *Cluster) forward(w http.ResponseWriter, r *http.Request, home string) error {
	gone := fault.NotFound.Errorf("no such session: it was on the replica %.63q, which is gone; start a new session", home)
	target := c.options.urlOf(home)
	if target == nil {
		return gone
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
		return gone
	}
	return httpkit.Refuse(http.StatusBadGateway, "the request to the replica %q, which has this session, failed: %s", home, failure)
}

var errHopRefused = errors.New("it does not trust this one; replicas must have the same cluster secret and the same time")

// unreachable reports whether there was no replica to connect to. A failure of
// DNS or of this process says nothing of the replica, whose sessions may live on.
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
