package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"glovebox/internal/config"
	"glovebox/internal/datasource"
	"glovebox/internal/engine"
	"glovebox/internal/server"
	"glovebox/internal/workspace"
)

type mcpCommand struct {
	AllowDir   []string `help:"A folder whose files the model may load; may be repeated." placeholder:"DIR" sep:"none"`
	OutDir     string   `help:"Where to save charts and reports, so that they outlast the process." placeholder:"DIR"`
	Datasource []string `help:"A database or file for SQL; may be repeated." placeholder:"NAME=URL" sep:"none"`
	Role       string   `help:"The role under which the model sees datasources." placeholder:"R"`
	Var        []string `help:"A variable for the role's row rules; may be repeated." placeholder:"K=V" sep:"none"`
	Workspace  string   `help:"A workspace to make or rejoin, whose variables and frames outlast the process." placeholder:"ID"`
	Policy     string   `help:"The sandbox tool's policy: strict (default) or standard." placeholder:"NAME"`
	Listen     string   `help:"Where the URLs of charts and reports are served." placeholder:"ADDR" default:"127.0.0.1:0"`
}

func (*mcpCommand) Help() string {
	return `An MCP host starts this command, and speaks to it on stdin and stdout. docs/mcp.md has settings to paste.

Examples:

	glovebox mcp
	glovebox mcp --allow-dir ~/data --out-dir ~/reports
	glovebox mcp --allow-dir ~/data --workspace budget
	glovebox mcp --datasource shop=sqlite:shop.db
	glovebox mcp --config glovebox.toml --role rep --var rep=3`
}

func (c *mcpCommand) Run(ctx context.Context, g *globals) (err error) {
	options, err := c.options(g)
	if err != nil {
		return err
	}
	variables, err := datasource.ParseVariables(c.Var)
	if err != nil {
		return err
	}
	services, err := server.Open(options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, services.Close()) }()
	tools, err := services.NewMCP(options)
	if err != nil {
		return err
	}
	stop, err := services.ServeContent(c.Listen, options)
	if err != nil {
		return err
	}
	defer stop()
	for _, info := range services.Datasources.List(datasource.Grant{}) {
		if info.NeedsRole && c.Role == "" {
			notef("the datasource %s is left out, since it needs --role", info.Name)
		}
	}

	request := workspace.Request{Caller: localUser, ID: c.Workspace, Data: datasource.Request{Role: c.Role, Variables: variables}}
	err = serveChecked(ctx, services, func(ctx context.Context) error { return tools.ServeStdio(ctx, os.Stdin, os.Stdout, request) })
	return errors.Join(err, services.Engine.SleepSessions(context.WithoutCancel(ctx)))
}

// checkPatience is less than a host waits for its handshake.
const checkPatience = 20 * time.Second

// serveChecked starts Python and checks the roles. It serves sooner if that
// means a first install or a long import, and stops if the check then fails.
func serveChecked(ctx context.Context, services *server.Services, serve func(context.Context) error) error {
	patience := checkPatience
	if !services.Tools.Installed("python") {
		patience = 0
	}
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	work, ctx := errgroup.WithContext(ctx)
	checked := make(chan struct{})
	work.Go(func() error {
		if err := services.Datasources.Check(ctx); err != nil && ctx.Err() == nil {
			return err
		}
		close(checked)
		// If this fails, so does the first call that needs Python, and the model passes on the remedy.
		_ = services.Engine.Prepare(ctx, engine.Python)
		return nil
	})
	work.Go(func() error {
		defer leave()
		select {
		case <-ctx.Done():
			return nil
		case <-checked:
		case <-time.After(patience):
		}
		return serve(ctx)
	})
	return work.Wait()
}

func (c *mcpCommand) options(g *globals) (o server.Options, err error) {
	cfg, err := g.config()
	if err != nil {
		return o, err
	}
	for _, flag := range c.Datasource {
		if _, err := cfg.AddDatasource(flag); err != nil {
			return o, err
		}
	}
	cfg.MCP.Policy = cmp.Or(c.Policy, cfg.MCP.Policy)
	if o, err = cfg.Options(); err != nil {
		return o, err
	}
	if len(c.AllowDir) > 0 {
		o.MCP.AllowDirs = nil
	}
	for _, dir := range c.AllowDir {
		o.MCP.AllowDirs = append(o.MCP.AllowDirs, config.ExpandHome(dir))
	}
	if c.OutDir != "" {
		if o.MCP.OutDir, err = filepath.Abs(config.ExpandHome(c.OutDir)); err != nil {
			return o, err
		}
	}
	o.Store.SweepInterval = time.Hour
	o.Datasources, err = cfg.DatasourceOptions()
	return o, err
}
