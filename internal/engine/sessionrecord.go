package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"glovebox/internal/engine/snapshot"
	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// sessionBody is the engine's part of a session's record. Later releases must read it.
type sessionBody struct {
	Settings    sessionSettings    `json:"settings"`
	Terms       Terms              `json:"terms,omitzero"`
	LastUsed    time.Time          `json:"last_used"`
	Saved       time.Time          `json:"saved,omitzero"` // when State was taken
	State       snapshot.Blob      `json:"state,omitempty"`
	Checkpoints []storedCheckpoint `json:"checkpoints,omitempty"`
	// Unsaved says that the session has changed since. If its holder dies, that is lost.
	Unsaved bool   `json:"unsaved,omitempty"`
	Untold  untold `json:"untold,omitzero"`
}

type sessionSettings struct {
	Language       Language `json:"language"`
	Policy         Policy   `json:"policy"`
	MemoryMB       int      `json:"memory_mb"`
	AllowedImports []string `json:"allowed_imports"`
	Imports        []string `json:"imports,omitempty"`
	FramesVariable string   `json:"frames_variable,omitempty"`
	IdleTimeoutMS  int64    `json:"idle_timeout_ms"`
	Label          string   `json:"label,omitempty"`
	Home           bool     `json:"home,omitempty"`
	Offline        bool     `json:"offline,omitempty"`
	install        []string // needed only at creation
}

func settingsOf(o SessionOptions) sessionSettings {
	return sessionSettings{o.Language, o.Policy, o.MemoryMB, o.AllowedImports, o.Imports, o.FramesVariable, o.IdleTimeout.Milliseconds(), o.Label, o.Home, o.Offline, o.Install}
}

func (s sessionSettings) options() SessionOptions {
	return SessionOptions{
		Sandbox: Sandbox{
			Language: s.Language, Policy: s.Policy, MemoryMB: s.MemoryMB, AllowedImports: s.AllowedImports,
			Install: s.install, Imports: s.Imports, FramesVariable: s.FramesVariable, Home: s.Home, Offline: s.Offline,
		},
		IdleTimeout: time.Duration(s.IdleTimeoutMS) * time.Millisecond, Label: s.Label,
	}
}

type storedCheckpoint struct {
	Checkpoint
	State snapshot.Blob `json:"state"`
}

// untold is what the session's next Execution has to say.
type untold struct {
	Lost     []string `json:"lost,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Restarted names the languages whose variables have gone, and RolledBack says that a crash has undone calls.
	Restarted  []string `json:"restarted,omitempty"`
	RolledBack bool     `json:"rolled_back,omitempty"`
}

// addNew appends those of more that list lacks, up to a bound. It never writes to list's own array.
func addNew(list []string, more ...string) []string {
	const most = 1000
	list = slices.Clip(list)
	for _, text := range more {
		if len(list) < most && !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}

func decodeBody(record store.Session) (body sessionBody, err error) {
	if err := json.Unmarshal(record.Body, &body); err != nil {
		return body, fmt.Errorf("the record of the session %s: %w", record.ID, err)
	}
	_, err = body.Settings.Language.lookup()
	return body, err
}

func (e *Engine) describeRecord(ctx context.Context, record store.Session) (SessionInfo, error) {
	body, err := decodeBody(record)
	if err != nil {
		return SessionInfo{}, err
	}
	awake, err := e.heldElsewhere(ctx, record)
	options := body.Settings.options()
	options.Terms = body.Terms
	return SessionInfo{ID: record.ID, SessionOptions: options, Awake: awake, Created: record.Created, LastUsed: body.LastUsed}, err
}

var errTakenOver = fault.Unavailable.Errorf("this server has lost its hold on the session, which another may have taken: try again")

// writeRecord stores the record as edit leaves it. If another process has changed
// or deleted it, the session is not ours any more.
func (r *resident) writeRecord(ctx context.Context, edit func(*store.Session, *sessionBody)) error {
	r.recordMu.Lock()
	defer r.recordMu.Unlock()
	if err := context.Cause(r.life); err != nil {
		return err
	}
	_, lapses := r.lease.Check()
	record, body := r.record, r.body
	r.mu.Lock()
	body.LastUsed = r.lastUsed.UTC()
	r.mu.Unlock()
	edit(&record, &body)
	record.Lineage, record.Expires = r.box.Lineage(), body.Terms.expiry(body.LastUsed, r.settings.IdleTimeout)
	var err error
	if record.Body, err = json.Marshal(body); err != nil {
		return err
	}
	// A write that is given up may still arrive, so none is.
	switch err := r.engine.store.PutSession(context.WithoutCancel(ctx), &record); {
	case errors.Is(err, store.ErrChanged):
		r.drop(errTakenOver)
		return errTakenOver
	case err != nil:
		return err
	}
	r.record, r.body = record, body
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lapses = lapses
	return nil
}

// changes tracks what has happened to a session since it was saved.
type changes struct {
	count, inProgress int
	since             time.Time // of the first that is unsaved; zero if none is
	// marker is the write that says so in the record, or nil while that says the opposite.
	marker *pendingWrite
}

type pendingWrite struct {
	done chan struct{}
	err  error
}

func (w *pendingWrite) wait(ctx context.Context) error {
	select {
	case <-w.done:
		return w.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// markUnsaved has the record say that the session is ahead of it, and schedules a save.
func (r *resident) markUnsaved() *pendingWrite {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := &r.changes
	if c.count++; c.since.IsZero() {
		c.since = time.Now()
		r.saveTimer.Reset(saveAfter)
	}
	if c.marker == nil {
		w := &pendingWrite{done: make(chan struct{})}
		c.marker = w
		go func() {
			defer close(w.done)
			w.err = r.writeRecord(r.life, func(_ *store.Session, body *sessionBody) { body.Unsaved = true })
			if w.err != nil { // Executions say so until a save succeeds
				r.noteSave(w.err)
			}
		}()
	}
	return c.marker
}

// change runs work that may change the session. The record is marked meanwhile, and
// before change returns, so that no acknowledged change can be lost in silence.
func (r *resident) change(ctx context.Context, work func() error) error {
	r.addInProgress(1)
	defer r.addInProgress(-1)
	marker := r.markUnsaved()
	err := work()
	r.markUnsaved() // for a save that began meanwhile
	// Any other failure to write is a warning: the work has been done.
	if errors.Is(marker.wait(ctx), errTakenOver) {
		return errTakenOver
	}
	return err
}

func (r *resident) addInProgress(n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.changes.inProgress += n
}

// surelyHeld reports whether no other process can have taken the session since its record was written.
func (r *resident) surelyHeld() bool {
	valid, lapses := r.lease.Check()
	r.mu.Lock()
	defer r.mu.Unlock()
	return valid && lapses == r.lapses
}

// checkLease makes sure that no other replica has the session. A server that has no
// replicas goes on while its bucket is down.
func (r *resident) checkLease(ctx context.Context) error {
	if r.engine.options.Replica == "" || r.surelyHeld() {
		return nil
	}
	if valid, _ := r.lease.Check(); !valid {
		return fault.Unavailable.Errorf("this replica can't reach the bucket, and so can't be sure that the session is its own: try again")
	}
	return r.writeRecord(ctx, func(*store.Session, *sessionBody) {})
}
