// Package e2b speaks E2B's protocols, on one port: the control plane, which takes a key,
// and the code interpreter and envd, which take a sandbox's token. A sandbox is a session.
package e2b

import (
	"net/http"
	"sync/atomic"

	"glovebox/internal/engine"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

const name = "e2b"

type door struct {
	engine *engine.Engine
	store  *store.Store
	keys   []httpkit.Key

	watching atomic.Int64 // the streams of changes that are open
}

// Doors returns the routes, in one door for each of the three ways in which E2B words a refusal.
func Doors(e *engine.Engine, st *store.Store, keys []httpkit.Key) []httpkit.Door {
	d := &door{engine: e, store: st, keys: keys}
	var plain []httpkit.Route
	for _, routes := range [][]httpkit.Route{d.controlRoutes(), d.interpreterRoutes(), d.fileRoutes(), unsupportedRoutes()} {
		plain = append(plain, routes...)
	}
	return []httpkit.Door{
		{Name: name, KeyHeader: "X-API-Key", Fail: refuse, Routes: plain},
		{Name: name, Fail: refuseCall, Routes: append(d.filesystemCalls(), d.processCalls()...)},
		{Name: name, Fail: refuseStream, Routes: []httpkit.Route{
			d.inside("POST /process.Process/Start", d.startProcess),
			d.inside("POST /process.Process/Connect", d.connectProcess),
			d.inside("POST /filesystem.Filesystem/WatchDir", d.watchDir),
		}},
	}
}

func (d *door) controlRoutes() []httpkit.Route {
	return []httpkit.Route{
		{Pattern: "POST /sandboxes", Handle: d.create},
		{Pattern: "POST /v2/sandboxes", Handle: d.create},
		{Pattern: "GET /v2/sandboxes", Handle: d.listSandboxes},
		{Pattern: "GET /snapshots", Handle: d.listSnapshots},
		{Pattern: "DELETE /templates/{id}", Handle: d.deleteSnapshot},
		lettingSleep(d.control("GET /sandboxes/{id}", d.describe)),
		lettingSleep(d.control("DELETE /sandboxes/{id}", d.kill)),
		d.control("POST /sandboxes/{id}/connect", d.connect),
		d.control("POST /v2/sandboxes/{id}/connect", d.connect),
		d.control("POST /sandboxes/{id}/timeout", d.setTimeout),
		d.control("POST /sandboxes/{id}/pause", d.pause),
		d.control("PUT /sandboxes/{id}/paused-retention", d.setRetention),
		d.control("POST /sandboxes/{id}/fork", d.fork),
		d.control("POST /sandboxes/{id}/snapshots", d.createSnapshot),
	}
}

// A handler serves a request for one sandbox.
type handler func(http.ResponseWriter, *http.Request, *sandbox) error

// control returns a route whose path names a sandbox.
func (d *door) control(pattern string, handle handler) httpkit.Route {
	return httpkit.Route{
		Pattern: pattern,
		Session: func(r *http.Request) string { return sessionID(r.PathValue("id")) },
		Handle: func(w http.ResponseWriter, r *http.Request) error {
			s, err := d.find(r.Context(), r.PathValue("id"))
			if err != nil {
				return err
			}
			return handle(w, r, s)
		},
	}
}

// inside returns a route that E2B serves from within a sandbox, which has to be running.
func (d *door) inside(pattern string, handle handler) httpkit.Route {
	return httpkit.Route{
		Pattern:    pattern,
		Credential: d.byToken(accessToken),
		Session:    func(r *http.Request) string { return sessionID(r.Header.Get(sandboxHeader)) },
		Handle: func(w http.ResponseWriter, r *http.Request) error {
			s, err := d.findRunning(r.Context(), r.Header.Get(sandboxHeader))
			if err != nil {
				return err
			}
			return handle(w, r, s)
		},
	}
}

func lettingSleep(route httpkit.Route) httpkit.Route {
	route.LetsSleep = true
	return route
}

func unsupportedRoutes() (routes []httpkit.Route) {
	const noTemplates = "Glovebox builds no templates: add packages with `glovebox packages add`, or start from a snapshot of a sandbox"
	for why, patterns := range map[string][]string{
		noTemplates: {"/templates", "/templates/", "/v2/templates", "/v2/templates/", "/v3/templates", "/default-templates"},
		"Glovebox has no volumes: start from a snapshot that has the files":      {"/volumes", "/volumes/"},
		"Glovebox keeps no secrets: pass them as environment variables":          {"/secrets", "/secrets/"},
		"Glovebox keeps no metrics or logs of a sandbox":                         {"GET /sandboxes/{any}/metrics", "GET /v2/sandboxes/{any}/logs", "GET /sandboxes/{any}/logs"},
		"a sandbox's network is fixed: it has the operator's hosts, or has none": {"PUT /sandboxes/{any}/network"},
	} {
		for _, pattern := range patterns {
			routes = append(routes, httpkit.Route{Pattern: pattern, Handle: func(http.ResponseWriter, *http.Request) error { return unsupported("%s", why) }})
		}
	}
	return routes
}

// unsupported is a 400, which every one of the SDKs' calls reports with its message.
func unsupported(format string, args ...any) error {
	return httpkit.Refuse(http.StatusBadRequest, format, args...)
}

type failure struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func failureOf(p *httpkit.Problem) failure {
	if p.Status == http.StatusUnprocessableEntity {
		return failure{http.StatusBadRequest, p.Detail}
	}
	return failure{p.Status, p.Detail}
}

func refuse(w http.ResponseWriter, p *httpkit.Problem) {
	f := failureOf(p)
	_ = httpkit.WriteJSON(w, f.Code, f) // the client has gone
}

func noContent(w http.ResponseWriter, err error) error {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
