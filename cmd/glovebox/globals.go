package main

import (
	"encoding/json"
	"errors"
	"log/slog"
	"os"

	"glovebox/internal/config"
	"glovebox/internal/httpkit"
	"glovebox/internal/server"
	"glovebox/internal/store"
)

// localUser owns what is made from the command line.
var localUser = store.Caller{Owner: store.Owner{Key: httpkit.LocalOwner}}

// globals are the flags of every command.
type globals struct {
	Config string `help:"The configuration file (default: $$GLOVEBOX_CONFIG, or ~/.config/glovebox/config.toml)." placeholder:"FILE"`
}

func (g *globals) config() (*config.Config, error) { return config.Load(g.Config) }

// scratchServices keep their data in a temporary directory.
type scratchServices struct {
	*server.Services

	dir string
}

// scratch is for a command that does one job, and so has nothing to leave in
// the user's data directory or bucket.
func (g *globals) scratch(cfg *config.Config) (*scratchServices, error) {
	options, err := cfg.Options()
	if err != nil {
		return nil, err
	}
	return openScratch(cfg, options)
}

func openScratch(cfg *config.Config, options server.Options) (*scratchServices, error) {
	dir, err := os.MkdirTemp("", "glovebox-")
	if err != nil {
		return nil, err
	}
	options.Store = store.Options{Dir: dir}
	if cfg.Log.Level != "debug" {
		options.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	}
	services, err := server.Open(options)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &scratchServices{Services: services, dir: dir}, nil
}

func (s *scratchServices) Close() error {
	return errors.Join(s.Services.Close(), os.RemoveAll(s.dir))
}

func printJSON(v any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}
