// Package librechat speaks the protocol of LibreChat's code interpreter.
//
// The protocol has no sessions in Glovebox's sense. Each call is a run of its own,
// and names again all the stored files that it needs.
package librechat

import (
	"net/http"
	"sync"

	"glovebox/internal/engine"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

// Name is the door's name, and that of the key which owns what holders of tokens store.
const Name = "librechat"

// Door returns the protocol's routes.
func Door(e *engine.Engine, st *store.Store) httpkit.Door {
	h := &handlers{engine: e, store: st}
	return httpkit.Door{
		Name:      Name,
		KeyHeader: "X-API-Key",
		Fail:      refuse,
		Routes: []httpkit.Route{
			{Pattern: "POST /librechat/exec", Handle: h.exec},
			{Pattern: "POST /librechat/exec/programmatic", Handle: h.programmatic, Run: tokenOf},
			{Pattern: "POST /librechat/exec/programmatic/cancel", Handle: h.cancel},
			{Pattern: "POST /librechat/upload", Handle: h.upload},
			{Pattern: "POST /librechat/upload/batch", Handle: h.uploadBatch},
			{Pattern: "GET /librechat/download/{batch}/{file}", Handle: h.download},
			{Pattern: "GET /librechat/sessions/{batch}/objects/{file}", Handle: h.describe},
			{Pattern: "GET /librechat/files/{batch}", Handle: h.list},
			{Pattern: "DELETE /librechat/files/{batch}/{file}", Handle: h.delete},
		},
	}
}

type handlers struct {
	engine  *engine.Engine
	store   *store.Store
	waiters sync.Map // from waiter to *engine.Background
}

// refuse words a 429 so that the client tells the model when to try again.
func refuse(w http.ResponseWriter, p *httpkit.Problem) {
	status, body := p.Status, map[string]any{"error": p.Detail, "message": p.Detail}
	switch status {
	case http.StatusUnprocessableEntity:
		status = http.StatusBadRequest
	case http.StatusTooManyRequests:
		body["error"], body["retry_after_seconds"] = "rate_limited", 1
	case http.StatusNotImplemented: // the client tells the model not to try again
		body["error"] = "capability_mismatch"
	}
	_ = httpkit.WriteJSON(w, status, body) // the client has gone
}
