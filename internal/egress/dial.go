package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"
)

const dialTimeout = 10 * time.Second

// dial is the only way out. It connects to the very address that it checked, so
// a name that changes its answer between two lookups gains nothing.
func (p *Proxy) dial(ctx context.Context, destination string) (net.Conn, error) {
	host, portText, err := net.SplitHostPort(destination)
	if err != nil {
		return nil, err
	}
	port, err := parsePort(portText)
	if err != nil {
		return nil, err
	}
	host = canonicalHost(host)
	if err := p.policy.checkHost(host, port); err != nil {
		return nil, err
	}
	addresses, err := p.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	var refused, failed error
	for _, address := range addresses {
		if err := p.policy.checkAddress(host, address, port); err != nil {
			refused = err
			continue
		}
		conn, err := p.reach(ctx, host, netip.AddrPortFrom(address.Unmap(), port))
		if err == nil {
			return conn, nil
		}
		failed = errors.Join(failed, err)
	}
	if failed != nil {
		return nil, failed
	}
	return nil, refused
}

// reach connects to an address that the policy has accepted.
func (p *Proxy) reach(ctx context.Context, host string, to netip.AddrPort) (net.Conn, error) {
	if via := p.upstreams.choose(host, to); via != nil {
		return p.connectVia(ctx, via, to)
	}
	return p.connect(ctx, "tcp", to.String())
}

// resolve returns at least one address.
func (p *Proxy) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}, nil
	}
	if host == localhost {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	addresses, err := p.lookup(ctx, "ip", host)
	if err != nil || len(addresses) == 0 {
		// The resolver's own message would tell the guest the name server's address.
		return nil, fmt.Errorf("the name %s could not be resolved", host)
	}
	return addresses, nil
}
