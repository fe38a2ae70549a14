package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"glovebox/internal/engine"
	"glovebox/internal/server"
	"glovebox/internal/toolchain"
)

// Options checks the settings, and gives each package its share.
func (c *Config) Options() (o server.Options, err error) {
	if err := c.check(); err != nil {
		return o, err
	}
	o = server.Options{
		HTTP: c.Limits.http(),
		Toolchain: toolchain.Options{
			CacheDir: c.CacheDir, Python: c.Python, Node: c.Node, Progress: os.Stderr,
			OnDemand: c.Packages.onDemand(), PyodideURL: c.Packages.PyodideURL,
		},
		Engine: engine.Options{
			Limits: c.Limits.engine(), Policy: engine.Policy(c.Policy),
			PoolSize: cmp.Or(c.PoolSize, -1), PreloadMB: cmp.Or(c.PreloadMB, -1), Cgroups: c.Cgroups, AllowHosts: c.AllowHosts,
		},
		Agent:      c.LLM.options(c.getenv),
		Reports:    c.Reports.options(),
		RAGFlow:    c.RAGFlow.options(),
		FileLocale: c.Files.Locale,
	}
	if o.Logger, err = c.Log.logger(os.Stderr); err != nil {
		return o, err
	}
	if len(c.strayVariables) > 0 {
		o.Logger.Warn("these variables are no settings, and have no effect; docs/configuration.md lists those that are", "names", c.strayVariables)
	}
	if o.MCP, err = c.mcp(); err != nil {
		return o, err
	}
	if o.Store, err = c.store(); err != nil {
		return o, err
	}
	if c.PublicURL != "" {
		if o.PublicURL, err = parsePublicURL(c.PublicURL); err != nil {
			return o, err
		}
		o.Store.PublicURL = o.PublicURL.String()
	}
	return o, nil
}

func (c *Config) check() error {
	switch {
	case c.Policy != string(engine.Standard) && c.Policy != string(engine.Strict):
		return fmt.Errorf("policy is %q: use standard or strict", c.Policy)
	case c.PreloadMB < 0:
		return errors.New("preload_mb can't be negative")
	case c.PoolSize < 0:
		return errors.New("pool_size can't be negative")
	}
	return errors.Join(c.Limits.check(), c.Files.check(), c.LLM.check(), c.Reports.check(), c.RAGFlow.check(c.Limits), c.Packages.onDemand().Validate())
}
