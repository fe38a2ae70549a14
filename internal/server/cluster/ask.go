package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"glovebox/internal/fault"
)

const askTimeout = time.Minute

// Ask repeats a request that has no body on the replicas, and returns
// the bodies of the replies. A replica that is gone has no sessions, and so
// nothing to say. A request that is itself a hop goes no further.
func (c *Cluster) Ask(r *http.Request) ([][]byte, error) {
	if c.options.Replica == "" {
		return nil, nil
	}
	if _, isHop := c.verify(r); isHop {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), askTimeout)
	defer cancel()
	peers, err := c.peers(ctx)
	if err != nil {
		return nil, fault.Unavailable.Errorf("the other replicas can't be found: %w", err)
	}
	bodies := make([][]byte, len(peers))
	var group errgroup.Group
	for i, peer := range peers {
		group.Go(func() (err error) {
			bodies[i], err = c.ask(ctx, r, peer)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, fault.Unavailable.Errorf("another replica did not answer: %w", err)
	}
	return slices.DeleteFunc(bodies, func(body []byte) bool { return len(body) == 0 }), nil
}

func (c *Cluster) ask(ctx context.Context, r *http.Request, peer *url.URL) ([]byte, error) {
	hop, err := http.NewRequestWithContext(ctx, r.Method, peer.Scheme+"://"+peer.Host+r.URL.RequestURI(), nil)
	if err != nil {
		return nil, err
	}
	c.sign(hop, r)
	reply, err := c.transport.RoundTrip(hop)
	if unreachable(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusUnauthorized {
		return nil, errHopRefused
	} else if reply.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("its status was %s", reply.Status)
	}
	return io.ReadAll(reply.Body)
}

// peers returns the replicas' URLs. Those from DNS include this one's own.
func (c *Cluster) peers(ctx context.Context) (peers []*url.URL, err error) {
	if c.options.PeerURL == "" {
		for name := range c.options.Peers {
			if name != c.options.Replica {
				peers = append(peers, c.options.urlOf(name))
			}
		}
		return peers, nil
	}
	own := c.options.urlOf(c.options.Replica)
	addresses, err := net.DefaultResolver.LookupHost(ctx, strings.TrimPrefix(own.Hostname(), c.options.Replica+"."))
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return nil, nil
	}
	for _, address := range addresses {
		peers = append(peers, &url.URL{Scheme: own.Scheme, Host: net.JoinHostPort(address, own.Port())})
	}
	return peers, err
}
