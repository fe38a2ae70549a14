// Package mcp offers the sandbox and the agents' tools to other people's agents:
// by the Model Context Protocol, over stdio and HTTP, and as plain functions.
package mcp

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"glovebox/internal/agent"
	"glovebox/internal/datasource"
	"glovebox/internal/engine"
	"glovebox/internal/ingest"
	"glovebox/internal/store"
	"glovebox/internal/toolchain"
)

// Services are what the tools are built on.
type Services struct {
	agent.Services
	Importer    *ingest.Importer
	Datasources *datasource.Service
	Tools       *toolchain.Toolchain
}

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

// Server has the tools, and the workspaces of the clients that use them over HTTP.
type Server struct {
	services   Services
	options    Options
	folders    folders
	shared     []agent.Tool // all but sandbox, whose description changes
	workspaces workspaces
}

// New installs and starts nothing, so that a handshake never waits.
func New(services Services, o Options) (*Server, error) {
	if o.Policy != engine.Standard || o.Engine.Policy == engine.Strict {
		o.Policy = engine.Strict
	}
	allowed, err := newFolders(o.AllowDirs)
	if err != nil {
		return nil, err
	}
	if o.OutDir != "" {
		if err := os.MkdirAll(o.OutDir, 0o750); err != nil {
			return nil, fmt.Errorf("the folder for charts and reports: %w", err)
		}
	}
	s := &Server{services: services, options: o, folders: allowed}
	s.workspaces.limits = services.Engine.Limits()
	s.shared = []agent.Tool{
		agent.ExecutePython(), s.loadFile(), agent.ShowTable(), agent.SearchMetadata(), agent.ExecuteSQL(), agent.CreateReport(),
	}
	s.shared = append(s.shared, services.ShellTools()...)
	return s, nil
}

// Close ends every workspace.
func (s *Server) Close() { s.workspaces.close() }

func (s *Server) tools() []agent.Tool { return append([]agent.Tool{s.sandbox()}, s.shared...) }

// newWorkspace has every datasource that the role can use.
func (s *Server) newWorkspace(ctx context.Context, o store.Owner, g datasource.Grant, r datasource.Request, frames map[string]string) (*agent.Workspace, error) {
	if _, err := s.services.Datasources.Caller(o, g, r); err != nil {
		return nil, err
	}
	if r.Role != "" {
		g.Role = r.Role
	}
	var names []string
	for _, info := range s.services.Datasources.List(g) {
		if g.Role != "" || !info.NeedsRole {
			names = append(names, info.Name)
		}
	}
	if len(names) == 0 {
		names = []string{""} // frames alone
	}
	options := agent.WorkspaceOptions{Frames: frames}
	for _, r.Datasource = range names {
		view, err := s.services.Datasources.Open(o, g, r)
		if err != nil {
			return nil, err
		}
		options.Views = append(options.Views, view)
	}
	return s.services.NewWorkspace(ctx, options)
}
