package server

import (
	"slices"

	"glovebox/internal/front/api"
	"glovebox/internal/front/asktable"
	"glovebox/internal/front/console"
	"glovebox/internal/front/dify"
	"glovebox/internal/front/e2b"
	"glovebox/internal/front/librechat"
	"glovebox/internal/front/ragflow"
	"glovebox/internal/httpkit"
)

// doors are the protocols, and what comes with them.
type doors struct {
	protocols []httpkit.Door
	health    httpkit.Door
	content   httpkit.Door
}

func (s *Server) newDoors() doors {
	native := &api.API{
		Engine: s.Engine, Store: s.Store, Tools: s.Tools, Importer: s.Importer, Datasources: s.Datasources, Reports: s.Reports, Agent: s.Agent,
		Settings: s.options.Engine, Version: Version(), TellPeers: s.cluster.Tell,
		Workspaces: s.Workspaces, ToolRoutes: s.mcp.FunctionRoutes(),
	}
	withConsole := native.Door()
	withConsole.Routes = append(withConsole.Routes, console.Routes(s.Tools)...)
	return doors{
		protocols: append([]httpkit.Door{
			withConsole,
			s.metrics.door(),
			s.mcp.Door(s.options.HTTP),
			ragflow.Door(s.Engine, s.options.RAGFlow),
			asktable.Door(s.Engine, s.Reports),
			dify.Door(s.Engine, s.Tools),
			librechat.Door(s.Engine, s.Store),
		}, e2b.Doors(s.Engine, s.Store, s.options.Keys)...),
		health:  s.healthDoor(),
		content: native.ContentDoor(),
	}
}

// on returns the doors that a listener serves.
func (d doors) on(l Listener) []httpkit.Door {
	chosen := slices.DeleteFunc(slices.Clone(d.protocols), func(door httpkit.Door) bool { return !l.serves(door.Name) })
	if l.serves("api") || l.serves("mcp") {
		chosen = append(chosen, d.content)
	}
	return append(chosen, d.health)
}

// Doors returns every door of the server.
func (s *Server) Doors() []httpkit.Door { return s.doors.on(Listener{}) }
