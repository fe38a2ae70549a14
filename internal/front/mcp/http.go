package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"glovebox/internal/agent"
	"glovebox/internal/budget"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

// The SDK serves each request by itself, and the door hands out the ids of MCP's sessions. An id
// holds all that is remembered of the handshake, so a connection outlasts a restart. With
// no workspace in the URL, the id is that of a workspace which was made for the connection.
const (
	sessionHeader = "Mcp-Session-Id"
	// imagesSuffix ends the id of a host that dropsImages.
	imagesSuffix = ".images"
	// firstSessionless is the revision of the protocol that has no sessions, and so needs a workspace in the URL.
	firstSessionless = "2026-07-28"
)

// parseTime is long enough for the SDK to parse the largest body.
const parseTime = 2 * time.Second

// message is what the door itself reads of a JSON-RPC message.
type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Name       string              `json:"name"`
		RequestID  json.RawMessage     `json:"requestId"`
		ClientInfo *sdk.Implementation `json:"clientInfo"`
	} `json:"params"`
}

// callKey is how a client names a call that it cancels.
type callKey struct {
	owner            store.Owner
	session, request string
}

type serverKey struct{}

// Door serves MCP over streamable HTTP.
func (s *Server) Door(limits httpkit.Limits) httpkit.Door {
	transport := sdk.NewStreamableHTTPHandler(func(r *http.Request) *sdk.Server {
		server, _ := r.Context().Value(serverKey{}).(*sdk.Server)
		return server
	}, &sdk.StreamableHTTPOptions{
		Stateless: true, MaxRequestBodyBytes: limits.BodyBytes,
		// The gate has checked Host and Origin, and knows the names that a proxy may use.
		DisableLocalhostProtection: true,
	})
	session := func(r *http.Request) string {
		var m message
		httpkit.PeekJSON(r, &m)
		request, err := requestOf(r)
		if err == nil && request.ID != "" && m.Method == "tools/call" {
			_, _ = s.workspaces.Join(r.Context(), request) // with no handshake, a call may come first; it meets any failure itself
		}
		return s.sessionOf(r, cmp.Or(request.ID, connectionOf(r)), m.Params.Name)
	}
	return httpkit.Door{Name: "mcp", Routes: []httpkit.Route{
		{Pattern: "POST /mcp", Session: session, Handle: func(w http.ResponseWriter, r *http.Request) error { return s.post(w, r, transport) }},
		{Pattern: "DELETE /mcp", Session: session, LetsSleep: true, Handle: s.disconnect},
		{Pattern: "GET /mcp", Handle: s.refuseStream},
	}}
}

func connectionOf(r *http.Request) string {
	return strings.TrimSuffix(r.Header.Get(sessionHeader), imagesSuffix)
}

func (s *Server) post(w http.ResponseWriter, r *http.Request, transport http.Handler) error {
	// The SDK reads the body whole, so its memory is claimed first.
	body, err := httpkit.PeekBody(r)
	if err == nil {
		err = httpkit.AdmitJSON(r, body, new(any))
	}
	if err != nil {
		return err
	}
	// A call can take minutes, and others must not wait that long for the room that parsing took.
	size := int64(len(body))
	defer time.AfterFunc(parseTime, func() { _ = budget.Hold(r.Context(), size) }).Stop()
	var m message
	_ = json.Unmarshal(body, &m) // the SDK explains a bad one
	c, err := s.connect(w, r, m)
	if err != nil {
		return err
	}

	var cancel context.CancelFunc
	c.life, cancel = context.WithCancel(r.Context())
	defer cancel()
	key := callKey{httpkit.CallerOf(r.Context()).Owner, r.Header.Get(sessionHeader), string(m.ID)}
	switch {
	case key.session == "":
	case m.Method == "tools/call":
		s.calls.Store(key, cancel)
		defer s.calls.Delete(key)
	case m.Method == "notifications/cancelled":
		key.request = string(m.Params.RequestID)
		found, _ := s.calls.Load(key)
		if stop, ok := found.(context.CancelFunc); ok {
			stop()
		}
	}
	transport.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), serverKey{}, s.newProtocolServer(c))))
	return nil
}

// connect finds or makes a request's workspace, so that a refusal has a status of its own.
func (s *Server) connect(w http.ResponseWriter, r *http.Request, m message) (c connection, err error) {
	request, err := requestOf(r)
	if err != nil {
		return c, err
	}
	ctx, greets, id := r.Context(), m.Method == "initialize", store.NewID("connection_")
	var opened *agent.Workspace
	if request.ID == "" {
		c.revisions = slices.DeleteFunc(sdk.SupportedProtocolVersions(), func(revision string) bool { return revision >= firstSessionless })
	}
	switch {
	case r.URL.Query().Has("workspace"):
		opened, err = s.workspaces.Join(ctx, request)
	case connectionOf(r) != "" && !greets:
		if request.ID, err = s.ownWorkspace(r); err == nil {
			opened, err = s.workspaces.Open(ctx, request)
		}
	default:
		var draft *agent.Workspace
		if draft, err = s.workspaces.Draft(ctx, request); err == nil && greets {
			id, err = s.workspaces.Keep(ctx, request, draft)
		}
	}
	if err != nil {
		return c, err
	}
	if dropsImages(m.Params.ClientInfo) {
		id += imagesSuffix
	}
	if greets {
		w.Header().Set(sessionHeader, id)
	}
	c.dropsImages = strings.HasSuffix(r.Header.Get(sessionHeader), imagesSuffix)
	c.open = func(context.Context) (*agent.Workspace, error) {
		if opened == nil {
			return nil, fault.Invalid.Errorf("this call has no workspace: add ?workspace=ID to the URL, or send the %s that initialize gave", sessionHeader)
		}
		return opened, nil
	}
	return c, nil
}

// ownWorkspace returns the id of the workspace that was made for a request's connection.
func (s *Server) ownWorkspace(r *http.Request) (string, error) {
	record, err := s.workspaces.Store.Workspace(r.Context(), httpkit.CallerOf(r.Context()).Caller, connectionOf(r))
	if err == nil && record.Expires().IsZero() {
		err = fault.NotFound.Errorf("that workspace is not an MCP session: name it in the URL, as in /mcp?workspace=ID")
	}
	return record.ID, err
}

func (s *Server) refuseStream(w http.ResponseWriter, r *http.Request) error {
	if connectionOf(r) != "" && !r.URL.Query().Has("workspace") {
		if _, err := s.ownWorkspace(r); err != nil {
			return err
		}
	}
	w.Header().Set("Allow", "POST, DELETE")
	return httpkit.Refuse(http.StatusMethodNotAllowed, "this is an MCP endpoint, which sends nothing unasked: POST to it")
}

// disconnect leaves alone a workspace that the URL names, which is there to be rejoined.
func (s *Server) disconnect(w http.ResponseWriter, r *http.Request) error {
	if !r.URL.Query().Has("workspace") {
		id, err := s.ownWorkspace(r)
		if err == nil {
			err = s.workspaces.Delete(r.Context(), httpkit.CallerOf(r.Context()).Caller, id, false)
		}
		if err != nil {
			return err
		}
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
