package server

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"glovebox/internal/agent"
	"glovebox/internal/datasource"
	"glovebox/internal/engine"
	"glovebox/internal/front/librechat"
	"glovebox/internal/front/mcp"
	"glovebox/internal/front/ragflow"
	"glovebox/internal/httpkit"
	"glovebox/internal/report"
	"glovebox/internal/server/cluster"
	"glovebox/internal/store"
	"glovebox/internal/toolchain"
)

// Options configure a Server, and the Services behind it.
type Options struct {
	Listeners []Listener
	Keys      []httpkit.Key
	// PublicURL, if set, is what signed URLs begin with.
	PublicURL *url.URL
	HTTP      httpkit.Limits
	Drain     Drain
	Cluster   cluster.Options
	Logger    *slog.Logger

	// FileLocale is for the files that are imported without one.
	FileLocale string

	Toolchain   toolchain.Options
	Store       store.Options
	Engine      engine.Options
	Datasources datasource.Options
	Agent       agent.Options
	Reports     report.Options
	MCP         mcp.Options
	RAGFlow     ragflow.Options
	LibreChat   librechat.Tokens
}

// Listener is an address, and what is served there.
type Listener struct {
	Address string
	// Routes are names of doors. None means all. Health is always served.
	Routes []string
	// Open asks for no key. It is for clients that can't send one.
	Open bool
	// Hosts are the Host headers that it accepts; see httpkit.Sites.
	Hosts []string
}

// Drain is the timetable of a graceful shutdown.
type Drain struct {
	// Delay is how long to go on serving after /readyz has begun to fail, so that
	// load balancers can take notice.
	Delay time.Duration
	// Sessions is how long a replica then waits for its sessions to end, while
	// other replicas still send it their requests.
	Sessions time.Duration
	// Timeout is how long requests in progress may take to finish.
	Timeout time.Duration
}

var (
	compatibleRoutes = []string{"ragflow", "asktable", "dify", librechat.Name}
	allRoutes        = append([]string{"api", "mcp", "e2b"}, compatibleRoutes...)
)

func (l Listener) serves(route string) bool {
	return len(l.Routes) == 0 || slices.Contains(l.Routes, route)
}

// asksForKey reports whether callers can prove who they are, unless the listener is open.
func (o Options) asksForKey(l Listener) bool {
	return len(o.Keys) > 0 || o.LibreChat.Enabled() && slices.Equal(l.Routes, []string{librechat.Name})
}

// check refuses a listener that would let strangers in by mistake.
func (l Listener) check(haveKeys bool) error {
	host, _, err := net.SplitHostPort(l.Address)
	if err != nil {
		return errors.New("an address is HOST:PORT, such as 127.0.0.1:9385")
	}
	for _, route := range l.Routes {
		if !slices.Contains(allRoutes, route) {
			return fmt.Errorf("unknown route %q: the routes are %s", route, strings.Join(allRoutes, ", "))
		}
	}
	switch {
	case l.Open && (l.serves("api") || l.serves("mcp") || l.serves("e2b")):
		return fmt.Errorf("an open listener asks for no key, so its routes must be chosen from %s", strings.Join(compatibleRoutes, ", "))
	case !l.Open && !haveKeys && !httpkit.IsLoopback(host):
		return errors.New("other machines could reach this address, so it needs an API key: set GLOVEBOX_API_KEY, " +
			"or configure an open listener for the compatible protocols alone")
	}
	return nil
}
