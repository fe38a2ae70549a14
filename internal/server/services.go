package server

import (
	"errors"

	"glovebox/internal/agent"
	"glovebox/internal/datasource"
	"glovebox/internal/engine"
	"glovebox/internal/ingest"
	"glovebox/internal/report"
	"glovebox/internal/store"
	"glovebox/internal/toolchain"
	"glovebox/internal/workspace"
)

// Services are what every front door works with, the command line included.
type Services struct {
	Tools       *toolchain.Toolchain
	Store       *store.Store
	Engine      *engine.Engine
	Importer    *ingest.Importer
	Datasources *datasource.Service
	Reports     *report.Builder
	Agent       *agent.Agent
	Workspaces  *workspace.Service
}

// Open starts the services. Runtimes are installed when they are first used.
func Open(o Options) (*Services, error) {
	o.Store.Logger, o.Engine.Logger, o.Datasources.Logger = o.Logger, o.Logger, o.Logger
	s := &Services{Tools: toolchain.New(o.Toolchain)}
	var err error
	if s.Store, err = store.Open(o.Store); err != nil {
		return nil, err
	}
	if s.Engine, err = engine.New(s.Tools, s.Store, o.Engine); err != nil {
		return nil, errors.Join(err, s.Store.Close())
	}
	if s.Datasources, err = datasource.New(s.Engine, s.Store, o.Datasources); err != nil {
		return nil, errors.Join(err, s.Engine.Close(), s.Store.Close())
	}
	s.Importer = ingest.New(s.Engine, s.Store)
	s.Importer.Locale = o.FileLocale
	s.Reports = report.New(s.Engine, s.Store, s.Tools, o.Reports)
	forTools := agent.Services{Engine: s.Engine, Store: s.Store, Reports: s.Reports}
	s.Agent = agent.New(forTools, o.Agent)
	s.Workspaces = &workspace.Service{Services: forTools, Agent: s.Agent, Datasources: s.Datasources, Importer: s.Importer}
	return s, nil
}

// Close ends every sandbox, and releases the data directory.
func (s *Services) Close() error {
	s.Datasources.Close()
	s.Reports.Close()
	return errors.Join(s.Engine.Close(), s.Store.Close())
}
