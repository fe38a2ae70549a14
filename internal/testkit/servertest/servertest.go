// Package servertest starts real servers, with real jails, inside a test.
package servertest

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"glovebox/internal/config"
	"glovebox/internal/server"
)

// Server is a running server, and a client of its first listener.
type Server struct {
	*server.Server
	Client

	DataDir string
	log     *logBuffer
}

var shared struct {
	settings  string
	variables []string

	once   sync.Once
	dir    string
	server *Server
	err    error
}

// Configure gives the shared server settings, as for Start. Call it before Main. Each
// further server costs a second or two of CPU, to start templates of its own.
func Configure(settings string, variables ...string) {
	shared.settings, shared.variables = settings, variables
}

// Main is a TestMain that stops the shared server, once it has called each of after.
func Main(m *testing.M, after ...func()) {
	code := m.Run()
	for _, cleanUp := range after {
		cleanUp()
	}
	if err := closeShared(); err != nil {
		fmt.Fprintln(os.Stderr, "stopping the shared server:", err)
		code = 1
	}
	os.Exit(code)
}

func closeShared() error {
	if shared.server == nil {
		return nil
	}
	defer os.RemoveAll(shared.dir)
	return shared.server.Close()
}

// Shared returns the test binary's one server. Unless Configure says otherwise, it has
// the default settings and no keys.
func Shared(tb testing.TB) *Server {
	tb.Helper()
	shared.once.Do(func() {
		if shared.dir, shared.err = os.MkdirTemp("", "glovebox-test-"); shared.err == nil {
			shared.server, shared.err = start(shared.dir, shared.settings, shared.variables)
		}
	})
	if shared.err != nil {
		tb.Fatal(shared.err)
	}
	return shared.server
}

// Start returns a server of the test's own, from the text of a configuration
// file and variables of the form NAME=VALUE. Unless those say otherwise, it has
// a free port and an empty data directory.
func Start(tb testing.TB, settings string, variables ...string) *Server {
	tb.Helper()
	s, err := start(tb.TempDir(), settings, variables)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := s.Close(); err != nil {
			tb.Error(err)
		}
		if tb.Failed() {
			tb.Logf("the end of the server's log:\n%s", Tail(s.Log()))
		}
	})
	return s
}

func start(dir, settings string, variables []string) (*Server, error) {
	c, err := config.Parse(filepath.Join(dir, "glovebox.toml"), []byte(settings), environment(variables))
	if err != nil {
		return nil, err
	}
	if c.DataDir == "" {
		c.DataDir = filepath.Join(dir, "data")
	}
	if len(c.Listen) == 0 {
		c.Listen = []config.Listen{{Address: "127.0.0.1:0"}}
	}
	o, err := c.ServerOptions()
	if err != nil {
		return nil, err
	}
	log := &logBuffer{}
	// Most tests need one template, and warming them all would cost each seconds.
	o.Logger, o.Engine.Warm = slog.New(slog.NewJSONHandler(log, nil)), false
	running, err := server.Start(o)
	if err != nil {
		return nil, err
	}
	s := &Server{Server: running, DataDir: c.DataDir, log: log}
	s.URL = s.URLs()[0]
	return s, nil
}

var listening = regexp.MustCompile(`"msg":"listening","url":"([^"]+)"`)

// URLs returns where the listeners are, in their order.
func (s *Server) URLs() (urls []string) {
	for _, line := range listening.FindAllStringSubmatch(s.Log(), -1) {
		urls = append(urls, line[1])
	}
	return urls
}

// environment hides the developer's own settings, but for where the runtimes are.
func environment(variables []string) func(string) string {
	return func(name string) string {
		for _, variable := range variables {
			if value, ok := strings.CutPrefix(variable, name+"="); ok {
				return value
			}
		}
		runtimes := name == "GLOVEBOX_CACHE_DIR" || name == "GLOVEBOX_PYTHON" || name == "GLOVEBOX_NODE"
		if !runtimes && (strings.HasPrefix(name, "GLOVEBOX_") || strings.HasPrefix(name, "SANDBOX_")) {
			return ""
		}
		return os.Getenv(name)
	}
}

// Log returns what the server has logged, as lines of JSON.
func (s *Server) Log() string {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	return s.log.text.String()
}

// Tail returns as much of a log's end as a failure should print.
func Tail(log string) string { return log[max(0, len(log)-3000):] }

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}
