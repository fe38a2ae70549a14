package mcp

import (
	"context"
	"net/http"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"glovebox/internal/budget"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

const sessionHeader = "Mcp-Session-Id"

type workspaceKey struct{}

// parseTime is long enough for the SDK to parse the largest body.
const parseTime = 2 * time.Second

// Door serves MCP over streamable HTTP. Each MCP session is a workspace, so the
// door keeps to the revisions of the protocol that have sessions.
func (s *Server) Door(limits httpkit.Limits) httpkit.Door {
	transport := sdk.NewStreamableHTTPHandler(func(r *http.Request) *sdk.Server {
		w, _ := r.Context().Value(workspaceKey{}).(*workspace)
		return w.protocol
	}, &sdk.StreamableHTTPOptions{
		MaxRequestBodyBytes: limits.BodyBytes,
		// The gate has checked Host and Origin, and knows the names that a proxy may use.
		DisableLocalhostProtection: true,
	})
	serve := func(rw http.ResponseWriter, r *http.Request) error {
		// The SDK reads the body whole, so its memory is claimed first.
		body, err := httpkit.PeekBody(r)
		if err != nil {
			return err
		}
		// A call can take minutes, and others must not wait that long for the room that parsing took.
		defer time.AfterFunc(parseTime, func() { _ = budget.Hold(r.Context(), int64(len(body))) }).Stop()
		w, err := s.sessionOf(r)
		if err != nil {
			return err
		}
		if r.Method == http.MethodDelete {
			w.end() // or the SDK would wait for the calls in progress
		}
		transport.ServeHTTP(rw, r.WithContext(context.WithValue(r.Context(), workspaceKey{}, w)))
		for range w.protocol.Sessions() {
			return nil
		}
		s.workspaces.remove(w) // it was deleted, or its handshake failed
		return nil
	}
	door := httpkit.Door{Name: "mcp"}
	for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
		door.Routes = append(door.Routes, httpkit.Route{
			Pattern: method + " /mcp", Handle: serve,
			Session: func(r *http.Request) string { return r.Header.Get(sessionHeader) },
		})
	}
	return door
}

func (s *Server) sessionOf(r *http.Request) (*workspace, error) {
	if id := r.Header.Get(sessionHeader); id != "" {
		w, err := s.workspaces.find(httpkit.CallerOf(r.Context()).Caller, id)
		if err == nil && w.protocol == nil {
			err = fault.NotFound.Errorf("that workspace is not an MCP session")
		}
		return w, err
	}
	if r.Method != http.MethodPost {
		return nil, httpkit.Refuse(http.StatusBadRequest, "this is an MCP endpoint: POST an initialize request first, then send its %s", sessionHeader)
	}
	w, err := s.newHTTPWorkspace(r)
	if err != nil {
		return nil, err
	}
	w.protocol = s.newProtocolServer(w.life, w.Workspace, w.id)
	return w, s.workspaces.add(w)
}
