// Package asktable speaks the protocol of AskTable's Python executor and JSX compiler.
package asktable

import (
	"net/http"

	"glovebox/internal/engine"
	"glovebox/internal/httpkit"
	"glovebox/internal/report"
)

// Door returns the protocol's routes.
func Door(e *engine.Engine, reports *report.Builder) httpkit.Door {
	x := &executors{engine: e}
	return httpkit.Door{
		Name: "asktable",
		Fail: fail,
		Routes: []httpkit.Route{
			{Pattern: "POST /jsx", Handle: compileJSX(reports)},
			{Pattern: "POST /python/executor", Handle: x.create},
			{Pattern: "POST /python/executor/{id}/code", Handle: x.execute, Session: httpkit.SessionInPath},
			{Pattern: "DELETE /python/executor/{id}", Handle: x.delete, Session: httpkit.SessionInPath},
		},
	}
}

// fail gives every refusal an `error`, because the client doesn't look at the status.
func fail(w http.ResponseWriter, p *httpkit.Problem) {
	_ = httpkit.WriteJSON(w, p.Status, map[string]string{"error": p.Detail}) // a client that can't be written to can be told nothing
}
