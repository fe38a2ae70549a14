package egress

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// refusal is the policy's "no", in words for the code's author and the operator.
type refusal string

func (r refusal) Error() string { return string(r) }

// policy is the allow-list. Its methods are pure: they resolve and dial nothing.
type policy []rule

func parsePolicy(entries []string) (policy, error) {
	var p policy
	for _, entry := range entries {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		r, err := parseRule(entry)
		if err != nil {
			return nil, fmt.Errorf("GLOVEBOX_ALLOW_HOSTS: bad entry %q: %w", entry, err)
		}
		p = append(p, r)
	}
	return p, nil
}

// checkHost judges a destination as the code spelled it. It comes before any
// lookup, because a DNS query for an unlisted name would itself carry data out.
func (p policy) checkHost(host string, port uint16) error {
	address, err := netip.ParseAddr(host)
	switch {
	case err == nil && (p.listsAddress(address, port) || p.listsExactly("*", port)):
		return nil
	case isName(host) && p.lists(port, func(r rule) bool { return r.coversName(host) }):
		return nil
	}
	return refusal(fmt.Sprintf("Glovebox refused the connection to %.253q port %d: "+
		"the operator has not listed it in GLOVEBOX_ALLOW_HOSTS", host, port))
}

// checkAddress judges an address that an accepted host resolved to. Whoever
// controls a name chooses its addresses, so a name never opens a private range.
func (p policy) checkAddress(host string, address netip.Addr, port uint16) error {
	switch {
	case isPublic(address), p.listsAddress(address, port):
		return nil
	case host == localhost && address.IsLoopback() && p.listsExactly(localhost, port):
		return nil
	}
	return refusal(fmt.Sprintf("Glovebox refused the connection to %.253q port %d: it is a loopback, private or "+
		"link-local address, and the operator has not listed that address in GLOVEBOX_ALLOW_HOSTS", host, port))
}

const localhost = "localhost"

func (p policy) lists(port uint16, matches func(rule) bool) bool {
	return slices.ContainsFunc(p, func(r rule) bool { return r.coversPort(port) && matches(r) })
}

func (p policy) listsExactly(name string, port uint16) bool {
	return p.lists(port, func(r rule) bool { return r.name == name })
}

func (p policy) listsAddress(address netip.Addr, port uint16) bool {
	return p.lists(port, func(r rule) bool { return r.network.Contains(address.Unmap()) })
}

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")

	// notPublic holds what netip counts as global unicast but is not the internet.
	notPublic = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),    // carrier-grade NAT, overlay networks
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host agent
		netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
		netip.MustParsePrefix("198.18.0.0/15"),    // benchmarking
		netip.MustParsePrefix("240.0.0.0/4"),      // reserved; some clusters number pods from it
		netip.MustParsePrefix("2001::/32"),        // Teredo wraps an IPv4 address
		netip.MustParsePrefix("2002::/16"),        // and so does 6to4
	}
)

func isPublic(address netip.Addr) bool {
	address = address.Unmap()
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	if !address.IsGlobalUnicast() || address.IsPrivate() || address.Is6() && !globalIPv6.Contains(address) {
		return false
	}
	return !slices.ContainsFunc(notPublic, func(network netip.Prefix) bool { return network.Contains(address) })
}
