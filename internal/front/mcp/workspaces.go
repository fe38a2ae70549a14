package mcp

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"glovebox/internal/agent"
	"glovebox/internal/datasource"
	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

// A workspace is one conversation's, kept between its HTTP requests.
type workspace struct {
	*agent.Workspace
	id       string
	protocol *sdk.Server // nil for plain function calls
	life     context.Context
	end      context.CancelFunc

	used   time.Time
	expiry *time.Timer
}

// workspaces are light: the Python session in one sleeps and expires by itself, and is
// started again when needed. So they last as long as any session may.
type workspaces struct {
	limits engine.Limits

	mu   sync.Mutex
	byID map[string]*workspace
}

// newHTTPWorkspace takes the role, variables and frames from the query, since a
// URL is all that every MCP host lets its user set.
func (s *Server) newHTTPWorkspace(r *http.Request) (*workspace, error) {
	query, caller := r.URL.Query(), httpkit.CallerOf(r.Context())
	variables, err := datasource.ParseVariables(query["var"])
	if err != nil {
		return nil, err
	}
	frames := map[string]string{}
	for _, pair := range query["frame"] {
		name, id, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fault.Invalid.Errorf("write a frame as NAME=ID, not %.80q", pair)
		}
		frames[name] = id
	}
	inner, err := s.newWorkspace(r.Context(), caller.Owner, datasource.Grant(caller.Grant),
		datasource.Request{Role: query.Get("role"), Variables: variables}, frames)
	if err != nil {
		return nil, err
	}
	w := &workspace{Workspace: inner, id: store.NewID("ws_")}
	if replica := s.options.Engine.Replica; replica != "" {
		w.id += "." + replica // so that the others can pass its requests here
	}
	w.life, w.end = context.WithCancel(context.Background())
	return w, nil
}

func (w *workspace) close() {
	w.end()
	if w.protocol != nil {
		for session := range w.protocol.Sessions() {
			_ = session.Close() // its client may be long gone
		}
	}
	w.Close()
}

// add makes room by ending an old workspace, since many hosts leave without a
// word: the owner's own if it has one, and never another key's.
func (all *workspaces) add(w *workspace) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	var owners, keys []*workspace
	for _, other := range all.byID {
		if other.Caller().Key == w.Caller().Key {
			keys = append(keys, other)
		}
		if other.Caller().Owner == w.Caller().Owner {
			owners = append(owners, other)
		}
	}
	if len(owners) >= all.limits.TenantSessions || len(keys) >= all.limits.KeySessions || len(all.byID) >= all.limits.Sessions {
		if len(keys) == 0 {
			return fault.Busy.Errorf("the server has its limit of %d workspaces (limits.sessions)", all.limits.Sessions)
		}
		if len(owners) == 0 {
			owners = keys
		}
		oldest := slices.MinFunc(owners, func(a, b *workspace) int { return a.used.Compare(b.used) })
		delete(all.byID, oldest.id)
		oldest.expiry.Reset(0)
	}
	if all.byID == nil {
		all.byID = map[string]*workspace{}
	}
	all.byID[w.id] = w
	w.used, w.expiry = time.Now(), time.AfterFunc(all.limits.MaxIdleTimeout, func() { all.remove(w) })
	return nil
}

func (all *workspaces) find(c store.Caller, id string) (*workspace, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	w := all.byID[id]
	if w == nil || !c.Reaches(w.Caller().Owner, w.Caller().Scope) {
		return nil, fault.NotFound.Errorf("no such workspace: it may have expired, so start another")
	}
	w.used = time.Now()
	w.expiry.Reset(all.limits.MaxIdleTimeout)
	return w, nil
}

func (all *workspaces) remove(w *workspace) {
	all.mu.Lock()
	delete(all.byID, w.id)
	w.expiry.Stop()
	all.mu.Unlock()
	w.close()
}

func (all *workspaces) removeIf(matches func(*workspace) bool) {
	all.mu.Lock()
	var found []*workspace
	for _, w := range all.byID {
		if matches(w) {
			found = append(found, w)
		}
	}
	all.mu.Unlock()
	for _, w := range found {
		all.remove(w)
	}
}

func (all *workspaces) close() { all.removeIf(func(*workspace) bool { return true }) }

// InUse reports whether any workspace has been used too lately for its session to have gone to sleep.
func (s *Server) InUse() bool {
	all := &s.workspaces
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, w := range all.byID {
		if time.Since(w.used) < all.limits.SleepAfter {
			return true
		}
	}
	return false
}

// EndWorkspaces is for an owner who is being removed.
func (s *Server) EndWorkspaces(o store.Owner) {
	s.workspaces.removeIf(func(w *workspace) bool { return w.Caller().Owner == o })
}
