package server

import (
	"glovebox/internal/front/api"
	"glovebox/internal/front/mcp"
	"glovebox/internal/httpkit"
)

// NewMCP returns the tools for other people's agents.
func (s *Services) NewMCP(o Options) (*mcp.Server, error) {
	o.MCP.Engine, o.MCP.Version, o.MCP.Logger = o.Engine, Version(), o.Logger
	return mcp.New(s.Workspaces, s.Tools, o.MCP)
}

// ServeContent answers signed URLs at address, and nothing else. It is for a
// process that has no server, yet hands out URLs.
func (s *Services) ServeContent(address string, o Options) (stop func(), err error) {
	e, err := listen(address)
	if err != nil {
		return nil, err
	}
	if o.PublicURL == nil {
		s.Store.SetPublicURL(e.url())
	}
	gate := httpkit.Gate{Sites: httpkit.Sites{PublicURL: o.PublicURL}, Limits: o.HTTP, Logger: o.Logger}
	e.mount(gate.Handler((&api.API{Store: s.Store, Reports: s.Reports}).ContentDoor()), o.HTTP.StallTimeout, o.Logger)
	go func() {
		if err := e.serve(); err != nil {
			o.Logger.Error("charts and reports have no URLs any more", "error", err)
		}
	}()
	return func() {
		e.close()
		<-e.accepting
	}, nil
}
