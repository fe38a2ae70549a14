// Package workspace keeps chats. A workspace is a stored record that names a session,
// frames and files, with a turn stored beside it for each question. No process holds
// one, so each request opens it anew, on any replica.
package workspace

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"glovebox/internal/agent"
	"glovebox/internal/agent/queue"
	"glovebox/internal/datasource"
	"glovebox/internal/fault"
	"glovebox/internal/ingest"
	"glovebox/internal/store"
)

const (
	maxTitleRunes     = 200
	maxVariablesBytes = 1 << 20
)

// Service opens workspaces. It is safe for concurrent use.
type Service struct {
	agent.Services
	Agent       *agent.Agent
	Datasources *datasource.Service
	Importer    *ingest.Importer

	questions queue.ByKey[address]
	// inProgress has a key for each *question that this process is answering, or that waits here.
	inProgress sync.Map
}

type address struct {
	owner store.Owner
	id    string
}

// Request is a caller's use of a workspace. All but Caller and ID may be left out.
type Request struct {
	Caller store.Caller
	Grant  datasource.Grant
	ID     string
	// Data is fixed when a workspace is made. Afterwards it can only be repeated.
	Data datasource.Request
	// Frames and Unnamed are stored frames to add, as for agent.Workspace.Give.
	Frames  map[string]string
	Unnamed []string
	Title   string
}

// NewID returns an id for a caller that has none of its own.
func NewID() string { return store.NewID("ws_") }

// Put makes the workspace unless it exists, and then adds r's frames and title.
func (s *Service) Put(ctx context.Context, r Request) (record store.Workspace, created bool, err error) {
	if utf8.RuneCountInString(r.Title) > maxTitleRunes {
		return record, false, fault.Invalid.Errorf("title: it is longer than %d characters", maxTitleRunes)
	}
	if record, created, err = s.ensure(ctx, r); err != nil || created {
		return record, created, err
	}
	w, err := s.open(ctx, r, record, noDatasource)
	if err != nil {
		return record, false, err
	}
	if r.Title != "" && r.Title != record.Title {
		err = w.Update(ctx, func(record *store.Workspace) error {
			record.Title = r.Title
			return nil
		})
	}
	return w.Record(), false, err
}

// Join is Open, and makes the workspace unless it exists.
func (s *Service) Join(ctx context.Context, r Request) (*agent.Workspace, error) {
	record, _, err := s.ensure(ctx, r)
	if err != nil {
		return nil, err
	}
	return s.open(ctx, r, record, everyDatasource)
}

func (s *Service) ensure(ctx context.Context, r Request) (record store.Workspace, created bool, err error) {
	if err := store.CheckWorkspaceID(r.ID); err != nil {
		return record, false, err
	}
	if record, err = s.Store.Workspace(ctx, r.Caller, r.ID); fault.KindOf(err) != fault.NotFound {
		return record, false, err
	}
	draft, err := s.Draft(ctx, r)
	if err != nil {
		return record, false, err
	}
	if record, err = s.create(ctx, r, draft, 0); !errors.Is(err, store.ErrChanged) {
		return record, err == nil, err
	}
	record, err = s.Store.Workspace(ctx, r.Caller, r.ID) // another request was quicker
	return record, false, err
}

// Draft returns a workspace for the tools that is only in memory, unless Keep stores it.
func (s *Service) Draft(ctx context.Context, r Request) (*agent.Workspace, error) {
	views, err := s.views(r, everyDatasource)
	if err != nil {
		return nil, err
	}
	w, err := s.OpenWorkspace(ctx, store.Workspace{}, views...)
	if err != nil {
		return nil, err
	}
	return w, w.Give(ctx, r.Frames, r.Unnamed)
}

// Keep stores a draft under a new id. Nobody asked for it, and many MCP hosts leave without
// a word, so it lasts only as long as an unused session may.
func (s *Service) Keep(ctx context.Context, r Request, draft *agent.Workspace) (id string, err error) {
	r.ID = NewID()
	_, err = s.create(ctx, r, draft, s.Engine.Limits().MaxIdleTimeout)
	return r.ID, err
}

func (s *Service) create(ctx context.Context, r Request, draft *agent.Workspace, idle time.Duration) (record store.Workspace, err error) {
	record = draft.Record()
	record.ID, record.Owner, record.Scope = r.ID, r.Caller.Owner, draft.Caller().Scope
	record.Title, record.IdleMS = r.Title, idle.Milliseconds()
	record.Datasource, record.Role = r.Data.Datasource, cmp.Or(r.Grant.Role, r.Data.Role)
	if len(r.Data.Variables) > 0 {
		if record.Role == "" { // whoever sent them expects rows to be filtered
			return record, fault.Invalid.Errorf("variables are for a role, and there is none: give role too")
		}
		if record.Variables, err = json.Marshal(r.Data.Variables); err != nil {
			return record, err
		}
		if len(record.Variables) > maxVariablesBytes {
			return record, fault.TooLarge.Errorf("variables: they are larger than the limit of %d MiB", maxVariablesBytes>>20)
		}
	}
	if record, err = s.Store.CreateWorkspace(ctx, record); err != nil {
		return record, err
	}
	return record, s.Store.NoteMade(ctx, record, draft.Made()...)
}

// Open returns a workspace for the tools. Unless it has a datasource of its own, they see all that its role can use.
func (s *Service) Open(ctx context.Context, r Request) (*agent.Workspace, error) {
	return s.find(ctx, r, everyDatasource)
}

func (s *Service) find(ctx context.Context, r Request, sees reach) (*agent.Workspace, error) {
	record, err := s.Store.Workspace(ctx, r.Caller, r.ID)
	if err != nil {
		return nil, err
	}
	return s.open(ctx, r, record, sees)
}

func (s *Service) open(ctx context.Context, r Request, record store.Workspace, sees reach) (w *agent.Workspace, err error) {
	if r.Data, err = s.agree(r, record); err != nil {
		return nil, err
	}
	views, err := s.views(r, sees)
	if err != nil {
		return nil, err
	}
	if w, err = s.OpenWorkspace(ctx, record, views...); err != nil {
		return nil, err
	}
	// Use that changes nothing must still put off the end.
	if lifetime := record.Expires().Sub(record.Updated); record.IdleMS != 0 && time.Since(record.Updated) > min(time.Hour, lifetime/10) {
		if err := w.Update(ctx, func(*store.Workspace) error { return nil }); err != nil {
			return nil, err
		}
	}
	return w, w.Give(ctx, r.Frames, r.Unnamed)
}

// agree returns the workspace's own role and variables, unless r or its key asks for others. A
// narrower role is refused too: the frames, variables and answers hold what the first could see.
func (s *Service) agree(r Request, record store.Workspace) (datasource.Request, error) {
	data := datasource.Request{
		Datasource: cmp.Or(record.Datasource, r.Data.Datasource), Role: cmp.Or(r.Data.Role, record.Role), Variables: map[string]any{},
	}
	if record.Variables != nil {
		decoder := json.NewDecoder(bytes.NewReader(record.Variables))
		decoder.UseNumber() // a large id must stay exact
		if err := decoder.Decode(&data.Variables); err != nil {
			return data, err
		}
	}
	maps.Copy(data.Variables, r.Data.Variables)
	caller, err := s.Datasources.Caller(r.Caller.Owner, r.Grant, data)
	switch {
	case data.Role != record.Role || record.Role == "" && len(data.Variables) > 0 || err == nil && caller.Scope != record.Scope:
		return data, fault.Forbidden.Errorf("the workspace %.100q was made under another role, or other variables, and those can't change: "+
			"leave them out, or use another workspace", record.ID)
	case err != nil:
		return data, err
	case r.Data.Datasource != "" && !strings.EqualFold(r.Data.Datasource, data.Datasource):
		return data, fault.Invalid.Errorf("the workspace %.100q is for the datasource %s: leave datasource out, or use another workspace", record.ID, data.Datasource)
	}
	return data, nil
}

// reach says which datasources a use of a workspace sees.
type reach int

const (
	noDatasource    reach = iota
	namedDatasource       // or none, if neither the workspace nor the request names one
	everyDatasource       // that the role can use, if neither names one
)

func (s *Service) views(r Request, sees reach) (views []*datasource.View, err error) {
	var names []string
	if sees == noDatasource {
		r.Data.Datasource = ""
	} else if sees == everyDatasource && r.Data.Datasource == "" {
		g := r.Grant
		g.Role = cmp.Or(g.Role, r.Data.Role)
		for _, info := range s.Datasources.List(g) {
			if g.Role != "" || !info.NeedsRole {
				names = append(names, info.Name)
			}
		}
	}
	if len(names) == 0 {
		names = []string{r.Data.Datasource}
	}
	for _, r.Data.Datasource = range names {
		view, err := s.Datasources.Open(r.Caller.Owner, r.Grant, r.Data)
		if err != nil {
			return nil, err
		}
		views = append(views, view)
	}
	return views, nil
}

// SessionID is how a replica finds where a workspace's requests go. Before work that may run code,
// it starts the session, so that two replicas don't both take the work. The request itself meets any failure.
func (s *Service) SessionID(ctx context.Context, r Request, start bool) string {
	record, err := s.Store.Workspace(ctx, r.Caller, r.ID)
	if err != nil || !start {
		return record.Session
	}
	if _, err := s.Engine.Session(ctx, r.Caller, record.Session); fault.KindOf(err) != fault.NotFound {
		return record.Session
	}
	w, err := s.open(ctx, r, record, noDatasource)
	if err != nil {
		return ""
	}
	_, _ = w.Session(ctx)
	return w.SessionID()
}
