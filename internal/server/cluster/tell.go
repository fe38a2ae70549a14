package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"glovebox/internal/fault"
)

const tellTimeout = time.Minute

// Tell repeats a request that has no body on the other replicas. One that is gone
// has nothing to be told. A request that is itself a hop goes no further.
func (c *Cluster) Tell(r *http.Request) error {
	if _, isHop := c.verify(r); isHop || c.options.Replica == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), tellTimeout)
	defer cancel()
	peers, err := c.peers(ctx)
	if err != nil {
		return fault.Unavailable.Errorf("the other replicas can't be found: %w", err)
	}
	var group errgroup.Group
	for _, peer := range peers {
		group.Go(func() error { return c.tell(ctx, r, peer) })
	}
	if err := group.Wait(); err != nil {
		return fault.Unavailable.Errorf("another replica did not answer: %w", err)
	}
	return nil
}

func (c *Cluster) tell(ctx context.Context, r *http.Request, peer *url.URL) error {
	hop, err := http.NewRequestWithContext(ctx, r.Method, peer.Scheme+"://"+peer.Host+r.URL.RequestURI(), nil)
	if err != nil {
		return err
	}
	c.sign(hop, r)
	reply, err := c.transport.RoundTrip(hop)
	if unreachable(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusUnauthorized {
		return errHopRefused
	} else if reply.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("its status was %s", reply.Status)
	}
	return nil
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
