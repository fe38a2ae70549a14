package config

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/server"
	"glovebox/internal/server/cluster"
)

// Log is the section [log].
type Log struct {
	Level  string `toml:"level"`
	Format string `toml:"format"`
}

func (l Log) logger(to *os.File) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(l.Level)); err != nil {
		return nil, fmt.Errorf("log.level is %q: use debug, info, warn or error", l.Level)
	}
	options := &slog.HandlerOptions{Level: level}
	switch {
	case l.Format == "text", l.Format == "auto" && isTerminal(to):
		return slog.New(slog.NewTextHandler(to, options)), nil
	case l.Format == "json", l.Format == "auto":
		return slog.New(slog.NewJSONHandler(to, options)), nil
	}
	return nil, fmt.Errorf("log.format is %q: use auto, text or json", l.Format)
}

func isTerminal(file *os.File) bool {
	_, err := unix.IoctlGetTermios(int(file.Fd()), unix.TCGETS)
	return err == nil
}

// Shutdown is the section [shutdown]. server.Drain explains the fields.
type Shutdown struct {
	Delay    Duration `toml:"delay"`
	Sessions Duration `toml:"sessions"`
	Timeout  Duration `toml:"timeout"`
}

func defaultShutdown() Shutdown { return Shutdown{Timeout: Duration{10 * time.Minute}} }

func (s Shutdown) drain() server.Drain {
	return server.Drain{Delay: s.Delay.Duration, Sessions: s.Sessions.Duration, Timeout: s.Timeout.Duration}
}

// Cluster is the section [cluster]. cluster.Options explains the fields.
type Cluster struct {
	Replica string            `toml:"replica"`
	Listen  string            `toml:"listen"`
	PeerURL string            `toml:"peer_url"`
	Peers   map[string]string `toml:"peers"`
}

func (c Cluster) options(getenv func(string) string) cluster.Options {
	return cluster.Options{
		Replica: c.Replica, Listen: c.Listen, PeerURL: c.PeerURL, Peers: c.Peers,
		Secret: strings.TrimSpace(getenv("GLOVEBOX_CLUSTER_SECRET")),
	}
}
