package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"glovebox/internal/fault"
)

const (
	workspacesDir       = "workspaces/"
	maxWorkspaceIDBytes = 200
	// workspaceDigits of an id's hash name its objects, so that any text can be an id.
	workspaceDigits = 32
)

// Workspace is the stored record of a chat. It names things that are stored by
// themselves, and any of those may have been deleted since.
type Workspace struct {
	ID      string    `json:"id"`
	Owner   Owner     `json:"owner"`
	Scope   Scope     `json:"scope,omitempty"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
	// IdleMS, unless zero, is how long it lasts without a change.
	IdleMS int64 `json:"idle_ms,omitempty"`

	Title      string          `json:"title,omitempty"`
	Datasource string          `json:"datasource,omitempty"`
	Role       string          `json:"role,omitempty"`
	Variables  json.RawMessage `json:"variables,omitempty"`

	Session string `json:"session,omitempty"`
	// SessionReplaced says that an earlier session has ended, and that no model has been told.
	SessionReplaced bool `json:"session_replaced,omitempty"`

	Frames []FrameName     `json:"frames,omitempty"`
	Files  []WorkspaceFile `json:"files,omitempty"`
	// Given holds the ids of the frames that callers have brought, by the name that they asked for or else by id.
	Given map[string]string `json:"given,omitempty"`

	version Version
}

// FrameName is a frame's name in a workspace.
type FrameName struct {
	Name string `json:"name"`
	ID   string `json:"id"`
	// Made marks a result of SQL or code, whose name a later one may take.
	Made bool `json:"made,omitempty"`
	// Predates names a file's table that has been replaced or deleted since this result was made.
	Predates string `json:"predates,omitempty"`
	// File and Table say which table of which file it is, so that a new version can take its place.
	File  string `json:"file,omitempty"`
	Table string `json:"table,omitempty"`
}

// WorkspaceFile is a file of a workspace's work directory.
type WorkspaceFile struct {
	Path     string    `json:"path"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
	// Asset holds its present content, and Upload what was uploaded, if anything was.
	Asset  string `json:"asset"`
	Upload string `json:"upload,omitempty"`
	// Pending says that the session has yet to be given this version.
	Pending bool `json:"pending,omitempty"`
}

// IsStored is false for a workspace that is only in memory.
func (w Workspace) IsStored() bool { return w.version != Absent }

// Expires is zero for a workspace that lasts until it is deleted.
func (w Workspace) Expires() time.Time {
	if w.IdleMS == 0 {
		return time.Time{}
	}
	return w.Updated.Add(time.Duration(w.IdleMS) * time.Millisecond)
}

// Clone returns a copy that can be edited.
func (w Workspace) Clone() Workspace {
	w.Frames, w.Files, w.Given = slices.Clone(w.Frames), slices.Clone(w.Files), maps.Clone(w.Given)
	return w
}

// CheckWorkspaceID allows any text that can stand in a URL's path and in a log.
func CheckWorkspaceID(id string) error {
	if id == "" || id == "." || id == ".." || len(id) > maxWorkspaceIDBytes || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) {
		return fault.Invalid.Errorf("%.60q can't be a workspace's id: use 1 to %d bytes of text with no control characters", id, maxWorkspaceIDBytes)
	}
	return nil
}

func workspaceGone(id string) error {
	return fault.NotFound.Errorf("there is no workspace %.100q: it may have expired, or been deleted", id)
}

func workspaceKey(o Owner, id string) string {
	return o.prefix() + workspacesDir + digest(id, workspaceDigits)
}

func (w Workspace) key() string { return workspaceKey(w.Owner, w.ID) }

// Workspace returns the record of one of c's workspaces.
func (s *Store) Workspace(ctx context.Context, c Caller, id string) (Workspace, error) {
	w, err := s.readWorkspace(ctx, workspaceKey(c.Owner, id))
	if errors.Is(err, fs.ErrNotExist) || err == nil && (!c.Reaches(w.Owner, w.Scope) || s.workspaceExpired(w)) {
		return Workspace{}, workspaceGone(id)
	}
	return w, err
}

// ReloadWorkspace reads w again. One that has been made under the same id since is another, and is not found.
func (s *Store) ReloadWorkspace(ctx context.Context, w Workspace) (Workspace, error) {
	found, err := s.Workspace(ctx, Caller{Owner: w.Owner}, w.ID)
	if err == nil && !found.Created.Equal(w.Created) {
		return Workspace{}, workspaceGone(w.ID)
	}
	return found, err
}

func (s *Store) workspaceExpired(w Workspace) bool {
	return w.IdleMS != 0 && !s.now().Before(w.Expires())
}

func (s *Store) readWorkspace(ctx context.Context, key string) (w Workspace, err error) {
	text, version, err := s.backend.Read(ctx, key)
	if err != nil {
		return w, err
	}
	if json.Unmarshal(text, &w) != nil || w.key() != key {
		return w, fmt.Errorf("%w: %s", errDamaged, key)
	}
	w.version = version
	return w, nil
}

// CreateWorkspace stores w, and fails with ErrChanged if its id is taken.
func (s *Store) CreateWorkspace(ctx context.Context, w Workspace) (_ Workspace, err error) {
	if err := CheckWorkspaceID(w.ID); err != nil {
		return w, err
	}
	began := earliest(requestOf(ctx).Began, time.Now())
	w.Created = s.now().UTC()
	w.Updated = w.Created
	// One that expires is a connection's, whose tools work without storage.
	if w.IdleMS == 0 {
		finish, full := s.reserveJSON(ctx, w.Owner, w.key(), w)
		if full != nil {
			return w, full
		}
		defer func() { finish(err == nil) }()
	}
	if old, err := s.readWorkspace(ctx, w.key()); err == nil && s.workspaceExpired(old) {
		if err := s.DeleteWorkspace(ctx, old); err != nil {
			return w, err
		}
	}
	if err := s.backend.Put(ctx, Upload{Key: w.indexKey()}); err != nil {
		return w, ExplainFull(err)
	}
	if w.version, err = s.replace(ctx, w.key(), w, Absent); err != nil {
		return w, err // the sweep removes the entry
	}
	if err = s.checkNotDeleted(ctx, w.Owner, began); fault.KindOf(err) == fault.Forbidden {
		return w, errors.Join(err, s.backend.Delete(ctx, w.key(), w.indexKey()))
	}
	if w.isUnused() {
		s.makeWayFor(ctx, w)
	}
	return w, err
}

func (s *Store) reserveJSON(ctx context.Context, o Owner, key string, value any) (finish func(stored bool), err error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return s.reserve(ctx, o, key, int64(len(text)))
}

// UpdateWorkspace stores what edit makes of the latest record, and calls it again if another
// change came first. Like a session's record, it takes no notice of quotas: deleting must always work.
func (s *Store) UpdateWorkspace(ctx context.Context, w Workspace, edit func(*Workspace) error) (Workspace, error) {
	for {
		next, err := s.ReloadWorkspace(ctx, w)
		if err == nil {
			err = edit(&next)
		}
		if err != nil {
			return w, err
		}
		next.Updated = s.now().UTC()
		if next.version, err = s.replace(ctx, next.key(), next, next.version); err == nil {
			return next, nil
		} else if !errors.Is(err, ErrChanged) {
			return w, err
		}
		select {
		case <-time.After(rand.N(20 * time.Millisecond)):
		case <-ctx.Done():
			return w, context.Cause(ctx)
		}
	}
}

// DeleteWorkspace removes w with its turns, its uploads and the frames that were read from those.
func (s *Store) DeleteWorkspace(ctx context.Context, w Workspace) error {
	defer s.ledger.invalidate(w.Owner)
	// These go first, so that a failure leaves the record by which to try again.
	if err := s.DeleteEach(ctx, Caller{Owner: w.Owner}, w.uploads()); err != nil {
		return err
	}
	if err := s.backend.Delete(ctx, w.key(), w.indexKey()); err != nil {
		return err
	}
	return s.backend.DeleteAll(ctx, w.turnsPrefix())
}

// uploads returns the ids of w's uploaded files and of their tables, which are copies of the same data.
func (w Workspace) uploads() (ids []string) {
	for _, file := range w.Files {
		ids = append(ids, file.Upload)
		for _, frame := range w.Frames {
			if frame.File == file.Path {
				ids = append(ids, frame.ID)
			}
		}
	}
	return ids
}

// instance names w among all that have had its id. It sorts newest first, as in the index of other records.
func (w Workspace) instance() string {
	return header{ID: path.Base(w.key()), Created: w.Created}.cursor()
}
