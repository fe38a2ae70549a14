package egress

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// rule is one entry of the allow-list. It has either a name or a network.
type rule struct {
	name    string // "example.com", "*.example.com" or "*"
	network netip.Prefix
	port    uint16 // zero is any
}

func parseRule(entry string) (rule, error) {
	if strings.Contains(entry, "://") {
		return rule{}, errors.New("give the host alone, without a scheme")
	}
	var r rule
	host := entry
	if before, after, err := net.SplitHostPort(entry); err == nil {
		if r.port, err = parsePort(after); err != nil {
			return rule{}, err
		}
		host = before
	}
	host = canonicalHost(host)
	if address, err := netip.ParseAddr(host); err == nil {
		address = address.Unmap().WithZone("")
		r.network = netip.PrefixFrom(address, address.BitLen())
		return r, nil
	}
	if network, err := netip.ParsePrefix(host); err == nil {
		r.network = network.Masked()
		return r, nil
	}
	if host != "*" && !isName(strings.TrimPrefix(host, "*.")) {
		return rule{}, errors.New("want a name, *.name, *, an address or a CIDR range, with an optional :port")
	}
	r.name = host
	return r, nil
}

func (r rule) coversPort(port uint16) bool { return r.port == 0 || r.port == port }

func (r rule) coversName(name string) bool {
	if suffix, wildcard := strings.CutPrefix(r.name, "*"); wildcard {
		return strings.HasSuffix(name, suffix)
	}
	return r.name == name
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("the port must be a number from 1 to 65535")
	}
	return uint16(port), nil
}

func canonicalHost(host string) string {
	return strings.ToLower(strings.TrimSuffix(strings.Trim(host, "[]"), "."))
}

// isName reports whether host is a DNS name. A last label that starts with a
// digit is not one: C resolvers read "2130706433" and "0x7f.1" as addresses.
func isName(host string) bool {
	labels := strings.Split(host, ".")
	for _, label := range labels {
		if label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	first := labels[len(labels)-1][0]
	return len(host) <= 253 && (first < '0' || first > '9')
}
