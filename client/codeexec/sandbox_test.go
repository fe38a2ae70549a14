package codeexec

import "testing"

func TestEndpoint(t *testing.T) {
	for host, want := range map[string]string{
		"":                     "http://127.0.0.1:9385/run",
		"sandbox":              "http://sandbox:9385/run",
		"sandbox:80":           "http://sandbox:80/run",
		"::1":                  "http://[::1]:9385/run",
		"https://sandbox/box/": "https://sandbox/box/run",
	} {
		t.Setenv("SANDBOX_HOST", host)
		if got := new(Component).endpoint(); got != want {
			t.Errorf("%q gave %s", host, got)
		}
	}
}
