package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"glovebox/internal/server"
)

type serveCommand struct {
	Listen []string `help:"An address to serve on; may be repeated (default: 127.0.0.1:9385 and 127.0.0.1:5300)." placeholder:"ADDR"`
}

func (*serveCommand) Help() string {
	return `An address that other machines can reach needs an API key. SIGTERM or Ctrl-C lets requests in progress finish; a second one doesn't.

Examples:

	glovebox serve
	GLOVEBOX_API_KEY=$(openssl rand -hex 24) glovebox serve --listen 0.0.0.0:9385
	glovebox serve --config glovebox.toml`
}

func (c *serveCommand) Run(ctx context.Context, g *globals) error {
	cfg, err := g.config()
	if err != nil {
		return err
	}
	cfg.ListenOn(c.Listen)
	options, err := cfg.ServerOptions()
	if err != nil {
		return err
	}
	options.Toolchain.Progress = progressLog{options.Logger}
	limitGarbage(options.Engine.Limits.ServerMemoryMB)
	running, err := server.Start(options)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case err = <-running.Failed():
	}
	secondSignal, stop := signal.NotifyContext(context.WithoutCancel(ctx), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return errors.Join(err, running.Shutdown(secondSignal))
}

// limitGarbage has Go collect sooner as the server nears its budget. Left alone, the
// heap grows to twice what is in use.
func limitGarbage(budgetMB int) {
	const otherMB = 160 // connections, sessions and caches
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(budgetMB+otherMB) << 20)
	}
}

// progressLog keeps an install's progress in the log's format.
type progressLog struct{ log *slog.Logger }

func (p progressLog) Write(text []byte) (int, error) {
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" {
			p.log.Info("installing", "step", line)
		}
	}
	return len(text), nil
}
