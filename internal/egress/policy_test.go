package egress

import (
	"net/netip"
	"strings"
	"testing"
)

func TestDecision(t *testing.T) {
	const public = "203.0.113.7"
	tests := []struct {
		list, host, resolved string
		port                 uint16
		allowed              bool
	}{
		{"", "example.com", public, 443, false},
		{"example.com", "example.com", public, 443, true},
		{"Example.COM.", "EXAMPLE.com.", public, 8080, true},
		{"example.com", "api.example.com", public, 443, false},
		{"example.com", "example.com.evil.test", public, 443, false},
		{"example.com", public, public, 443, false},
		{"*.example.com", "a.b.example.com", public, 443, true},
		{"*.example.com", "example.com", public, 443, false},
		{"*.example.com", "badexample.com", public, 443, false},
		{"*.example.com", "evil.test/.example.com", public, 443, false},
		{"example.com:443", "example.com", public, 443, true},
		{"example.com:443", "example.com", public, 22, false},
		{"*:443", "example.com", public, 80, false},
		{"*", public, public, 443, true},
		{"*", "example.com", "2001:db8::1", 443, true},
		{"*", "example.com", "64:ff9b::cb00:7107", 443, true},
		{"*", "2130706433", public, 80, false},
		{"*", "localhost", "127.0.0.1", 80, false},
		{"*", "127.0.0.1", "127.0.0.1", 80, false},
		{"localhost", "localhost", "::1", 80, true},
		{"localhost", "127.0.0.1", "127.0.0.1", 80, false},
		{"127.0.0.1:81", "127.0.0.1", "127.0.0.1", 81, true},
		{"127.0.0.1:81", "127.0.0.1", "127.0.0.1", 82, false},
		{"127.0.0.1", "127.0.0.2", "127.0.0.2", 80, false},
		{"[::1]:81", "[::1]", "::1", 81, true},
		{"db.internal", "db.internal", "10.1.2.3", 80, false},
		{"db.internal 10.0.0.0/8", "db.internal", "::ffff:10.1.2.3", 80, true},
		{"db.internal 10.0.0.0/8:81", "db.internal", "10.1.2.3", 80, false},
		{"10.0.0.0/8", "unlisted.internal", "10.1.2.3", 80, false},
	}
	for _, test := range tests {
		p, err := parsePolicy(strings.Fields(test.list))
		if err != nil {
			t.Fatal(err)
		}
		host := canonicalHost(test.host)
		if err = p.checkHost(host, test.port); err == nil {
			err = p.checkAddress(host, netip.MustParseAddr(test.resolved), test.port)
		}
		if (err == nil) != test.allowed {
			t.Errorf("%+v: got %v", test, err)
		}
		if err != nil && !strings.Contains(err.Error(), "GLOVEBOX_ALLOW_HOSTS") {
			t.Errorf("%+v: the refusal does not name the setting: %v", test, err)
		}
	}
}

func TestNoNameOpensAnInternalAddress(t *testing.T) {
	p := policy{{name: "*"}, {name: "example.com"}}
	for address := range strings.FieldsSeq(`0.0.0.0 0.1.2.3 127.0.0.1 127.9.9.9 10.0.0.1 172.16.0.1 192.168.1.1
		169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
		:: ::1 fe80::1 fe80::1%eth0 fec0::1 fd00:ec2::254 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1
		64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1`) {
		if p.checkAddress("example.com", netip.MustParseAddr(address), 80) == nil {
			t.Errorf("%s was allowed", address)
		}
	}
}

func TestBadEntriesAreNamed(t *testing.T) {
	for _, entry := range []string{"https://example.com", "example.com/path", "a.*.com", "*example.com", "example.com:0", "example.com:http", "10.0.0.0/33", "10.0.0", ":80"} {
		if _, err := New([]string{entry}); err == nil || !strings.Contains(err.Error(), entry) {
			t.Errorf("%q: got %v", entry, err)
		}
	}
}
