// Package api is Glovebox's own HTTP API, under /v1.
package api

import (
	"net/http"
	"slices"

	"glovebox/internal/agent"
	"glovebox/internal/datasource"
	"glovebox/internal/engine"
	"glovebox/internal/httpkit"
	"glovebox/internal/ingest"
	"glovebox/internal/report"
	"glovebox/internal/store"
	"glovebox/internal/toolchain"
	"glovebox/internal/workspace"
)

// API holds what the routes work with.
type API struct {
	Engine      *engine.Engine
	Store       *store.Store
	Importer    *ingest.Importer
	Datasources *datasource.Service
	Reports     *report.Builder
	Agent       *agent.Agent
	Workspaces  *workspace.Service
	Tools       *toolchain.Toolchain
	// Settings are the options that the engine was given, for /v1/info.
	Settings engine.Options
	Version  string
	// TellPeers repeats a request on the other replicas, if there are any.
	TellPeers func(r *http.Request) error
	// ToolRoutes serve MCP's tools as plain functions.
	ToolRoutes []httpkit.Route
}

// Door returns the API's routes.
func (a *API) Door() httpkit.Door {
	routes := slices.Concat(
		a.runRoutes(),
		a.backgroundRoutes(),
		a.sessionRoutes(),
		a.sessionStateRoutes(),
		a.sessionFileRoutes(),
		a.frameRoutes(),
		a.assetRoutes(),
		a.reportRoutes(),
		a.datasourceRoutes(),
		a.workspaceRoutes(),
		a.agentRoutes(),
		a.ToolRoutes,
		a.tenantRoutes(),
		a.infoRoutes(),
	)
	return httpkit.Door{Name: "api", Routes: append(routes, openAPIRoute(a.Version, routes))}
}

// callerOf returns the caller as the engine and the store know it.
func callerOf(r *http.Request) store.Caller { return httpkit.CallerOf(r.Context()).Caller }

func noContent(w http.ResponseWriter, err error) error {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
