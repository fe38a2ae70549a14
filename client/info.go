package client

import (
	"context"
	"net/http"
)

// ServerInfo describes the server that answered.
type ServerInfo struct {
	Version   string    `json:"version"`
	Replica   string    `json:"replica"`
	Isolation Isolation `json:"isolation"`
	// Policy is the loosest that a run can have.
	Policy string `json:"policy"`
	// AllowHosts are the outside hosts that code may reach.
	AllowHosts []string           `json:"allow_hosts"`
	Runtimes   map[string]Runtime `json:"runtimes"`
	// Limits are by name, which ends in the unit, as timeout_ms does.
	Limits map[string]float64 `json:"limits"`
}

// Isolation is the layers that are in force.
type Isolation struct {
	Namespaces  []string `json:"namespaces"`
	PrivateRoot bool     `json:"private_root"`
	Seccomp     bool     `json:"seccomp"`
	GuestUID    int      `json:"guest_uid"`
	// Limits is "cgroup v1", "cgroup v2" or "fallback". Degraded says why the fallback is in use, and Remedy how to get cgroups.
	Limits   string `json:"limits"`
	Degraded string `json:"degraded"`
	Remedy   string `json:"remedy"`
}

// Runtime is an interpreter, with the versions of its packages.
type Runtime struct {
	Installed bool              `json:"installed"`
	Version   string            `json:"version"`
	Packages  map[string]string `json:"packages"`
}

// Info describes the server.
func (c *Client) Info(ctx context.Context) (*ServerInfo, error) {
	return call[ServerInfo](ctx, c, http.MethodGet, "/v1/info", nil)
}
