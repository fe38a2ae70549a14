package config

import (
	"fmt"

	"glovebox/internal/engine"
	"glovebox/internal/front/mcp"
)

// MCP is [mcp]. mcp.Options explains the fields.
type MCP struct {
	Policy    string   `toml:"policy"`
	AllowDirs []string `toml:"allow_dirs"`
}

func (c *Config) mcp() (mcp.Options, error) {
	o := mcp.Options{Policy: engine.Policy(c.MCP.Policy)}
	if o.Policy != engine.Standard && o.Policy != engine.Strict {
		return o, fmt.Errorf("mcp.policy is %q: use standard or strict", c.MCP.Policy)
	}
	for _, dir := range c.MCP.AllowDirs {
		o.AllowDirs = append(o.AllowDirs, c.Path(ExpandHome(dir)))
	}
	return o, nil
}
