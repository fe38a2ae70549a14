// Package mcp offers the sandbox and the agents' tools to other people's agents:
// by the Model Context Protocol, over stdio and HTTP, and as plain functions.
package mcp

import (
	"fmt"
	"log/slog"
	"os"
	"sync"

	"glovebox/internal/agent"
	"glovebox/internal/engine"
	"glovebox/internal/toolchain"
	"glovebox/internal/workspace"
)

// Options are the operator's choices.
type Options struct {
	// Policy is the sandbox tool's. Zero is Strict, and it is never looser than the engine's.
	Policy engine.Policy
	// AllowDirs are the folders that load_file may read.
	AllowDirs []string
	// OutDir, if set, gets a copy of each chart, file and report.
	OutDir string

	// Engine is what the engine was given, so that descriptions can say what is blocked.
	Engine  engine.Options
	Version string
	Logger  *slog.Logger
}

// Server has the tools. It keeps no workspace, so any replica can take a client's next call.
type Server struct {
	workspaces *workspace.Service
	toolchain  *toolchain.Toolchain
	options    Options
	folders    folders
	shared     []agent.Tool // all but sandbox, whose description changes
	// calls has a context.CancelFunc for each call in progress over HTTP, by its callKey.
	calls sync.Map
}

// New installs and starts nothing, so that a handshake never waits.
func New(workspaces *workspace.Service, tools *toolchain.Toolchain, o Options) (*Server, error) {
	if o.Policy != engine.Standard || o.Engine.Policy == engine.Strict {
		o.Policy = engine.Strict
	}
	allowed, err := newFolders(o.AllowDirs, o.Logger)
	if err != nil {
		return nil, err
	}
	if o.OutDir != "" {
		if err := os.MkdirAll(o.OutDir, 0o750); err != nil {
			return nil, fmt.Errorf("the folder for charts and reports: %w", err)
		}
	}
	s := &Server{workspaces: workspaces, toolchain: tools, options: o, folders: allowed}
	s.shared = []agent.Tool{
		agent.ExecutePython(), s.loadFile(), agent.ShowTable(), agent.SearchMetadata(), agent.ExecuteSQL(), agent.CreateReport(),
	}
	s.shared = append(s.shared, workspaces.ShellTools()...)
	return s, nil
}

func (s *Server) tools() []agent.Tool { return append([]agent.Tool{s.sandbox()}, s.shared...) }
