package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/jail"
	"glovebox/internal/store"
)

// SessionOptions describe a session. Zero values are the operator's defaults.
type SessionOptions struct {
	Sandbox
	// IdleTimeout is how long it lasts without a call, awake or asleep.
	IdleTimeout time.Duration
	// Label is the creator's to choose, so that it can tell its sessions from others.
	Label string
	Terms Terms
}

// SessionInfo describes a session to its owner.
type SessionInfo struct {
	ID string
	SessionOptions
	Awake             bool
	MemoryUsedBytes   int64 // as last measured, and only where it is awake
	Busy              bool
	Created, LastUsed time.Time
}

// Session is one caller's handle on a session: a box that keeps its variables, files
// and frames between calls. The session itself may be awake in this process, as a
// resident, or only in the store. Any method but Info, Interrupt and Delete wakes it.
type Session struct {
	engine *Engine
	caller store.Caller
	info   SessionInfo // as it was when the handle was made
}

// CreateSession starts a session, with a process for its language.
func (e *Engine) CreateSession(ctx context.Context, c store.Caller, o SessionOptions) (*Session, error) {
	if err := e.checkSandbox(&o.Sandbox); err != nil {
		return nil, err
	}
	o.IdleTimeout = cmp.Or(o.IdleTimeout, e.limits.IdleTimeout)
	if o.IdleTimeout < 0 || o.IdleTimeout > e.limits.MaxIdleTimeout {
		return nil, fault.Invalid.Errorf("idle_timeout_ms is %d, and must be between 1 and this server's ceiling of %d",
			o.IdleTimeout.Milliseconds(), e.limits.MaxIdleTimeout.Milliseconds())
	}
	record := e.store.NewSession(c.Owner)
	record.Lineage.Scope = c.Scope
	r, err := e.newResident(record, sessionBody{Settings: settingsOf(o), Terms: o.Terms, LastUsed: record.Created})
	if err != nil {
		return nil, err
	}
	defer r.unpin()
	if err := r.create(ctx); err != nil {
		r.drop(err)
		return nil, err
	}
	return &Session{e, c, r.info()}, nil
}

// Session returns one of the caller's sessions, and doesn't wake it.
func (e *Engine) Session(ctx context.Context, c store.Caller, id string) (*Session, error) {
	if r := e.sessions.find(id); r != nil && r.reachableBy(c) {
		return &Session{e, c, r.info()}, nil
	} else if r != nil { // its record may not have its role yet
		return nil, store.SessionGone(id)
	}
	record, err := e.store.Session(ctx, c, id)
	if err != nil {
		return nil, err
	}
	info, err := e.describeRecord(ctx, record)
	if err != nil {
		return nil, err
	}
	return &Session{e, c, info}, nil
}

var errPageFull = errors.New("the page is full")

// Sessions visits a page of the caller's sessions, the oldest first, and returns the next page's cursor.
func (e *Engine) Sessions(ctx context.Context, c store.Caller, page store.Page, visit func(SessionInfo) error) (string, error) {
	// A resident is ahead of its record, and may have none yet.
	residents := map[string]SessionInfo{}
	for _, r := range e.sessions.all() {
		if r.id > page.Cursor && r.reachableBy(c) {
			residents[r.id] = r.info()
		}
	}
	var visited int
	var last string
	emit := func(info SessionInfo) error {
		if page.Limit > 0 && visited == page.Limit {
			return errPageFull
		}
		visited, last = visited+1, info.ID
		return visit(info)
	}
	waiting := slices.Sorted(maps.Keys(residents))
	emitResidents := func(upTo string) (err error) {
		for ; err == nil && len(waiting) > 0 && waiting[0] <= upTo; waiting = waiting[1:] {
			err = emit(residents[waiting[0]])
		}
		return err
	}
	err := e.store.Sessions(ctx, c, page.Cursor, func(record store.Session) error {
		if err := emitResidents(record.ID); err != nil || last == record.ID {
			return err
		}
		if r := e.sessions.find(record.ID); r != nil && !r.reachableBy(c) {
			return nil
		}
		info, err := e.describeRecord(ctx, record)
		if err != nil {
			return err
		}
		return emit(info)
	})
	if err == nil {
		err = emitResidents("~")
	}
	if errors.Is(err, errPageFull) {
		return last, nil
	}
	return "", err
}

// ID returns the session's id.
func (s *Session) ID() string { return s.info.ID }

// Info describes the session as it was when it was looked up, created, put to sleep or rolled back.
func (s *Session) Info() SessionInfo { return s.info }

// use keeps the session resident while work runs, and ends work's context if the session ends.
func (s *Session) use(ctx context.Context, work func(context.Context, *resident) error) error {
	r, err := s.engine.pin(ctx, s.caller, s.info.ID)
	if err != nil {
		return err
	}
	defer r.unpin()
	// If the caller has a role, so from now on does the session.
	if !r.box.Restrict(store.Lineage{Scope: s.caller.Scope}) {
		return store.SessionGone(r.id)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(r.life, func() { cancel(context.Cause(r.life)) })()
	if err := r.checkLease(ctx); err != nil {
		return err
	}
	if err := work(ctx, r); err != nil {
		return cmp.Or(context.Cause(r.life), err)
	}
	return r.checkLease(ctx) // another replica may have taken it during a long cell
}

// inTurn is use, with the session awake, once the calls before this one are over.
func (s *Session) inTurn(ctx context.Context, work func(context.Context, *resident) error) error {
	return s.use(ctx, func(ctx context.Context, r *resident) error {
		return r.inTurn(ctx, func() error {
			if err := r.wake(ctx, r.language()); err != nil {
				return err
			}
			return work(ctx, r)
		})
	})
}

// withFiles is use, with the session awake. It doesn't wait for a running cell, unless that is atomic.
func (s *Session) withFiles(ctx context.Context, work func(context.Context, *resident) error) error {
	return s.use(ctx, func(ctx context.Context, r *resident) error {
		for {
			if err := r.files.Acquire(ctx, 1); err != nil {
				return context.Cause(ctx)
			}
			if r.awake.Load() {
				defer r.files.Release(1)
				return work(ctx, r)
			}
			r.files.Release(1)
			if err := r.inTurn(ctx, func() error { return r.wake(ctx, r.language()) }); err != nil {
				return err
			}
		}
	})
}

// Interrupt stops the running cell, if there is one. The variables are kept
// unless the interpreter has to be killed.
func (s *Session) Interrupt() {
	if r := s.engine.sessions.find(s.info.ID); r != nil {
		r.interrupt()
	}
}

// PutFile writes a file in the work directory, and returns its size.
func (s *Session) PutFile(ctx context.Context, name string, content io.Reader) (size int64, err error) {
	err = s.withFiles(ctx, func(ctx context.Context, r *resident) error {
		return r.change(ctx, func() (err error) {
			size, err = r.box.PutFile(ctx, name, chargedReader{ctx, content, r})
			return err
		})
	})
	return size, err
}

// chargedReader charges a session for an upload as it arrives, since its disk is memory.
type chargedReader struct {
	ctx      context.Context
	source   io.Reader
	resident *resident
}

func (c chargedReader) Read(p []byte) (int, error) {
	n, err := c.source.Read(p)
	if full := c.resident.makeRoom(c.ctx, int64(n)); full != nil {
		return 0, full
	}
	return n, err
}

// OpenFile opens a regular file of the work directory.
func (s *Session) OpenFile(ctx context.Context, name string) (file *os.File, err error) {
	err = s.withFiles(ctx, func(_ context.Context, r *resident) (err error) {
		file, err = r.box.OpenFile(name)
		return err
	})
	return file, err
}

// DeleteFile removes a file of the work directory.
func (s *Session) DeleteFile(ctx context.Context, name string) error {
	return s.withFiles(ctx, func(ctx context.Context, r *resident) error {
		return r.change(ctx, func() error { return r.box.RemoveFile(name) })
	})
}

// Files lists the regular files of the work directory.
func (s *Session) Files(ctx context.Context) (files []jail.FileInfo, err error) {
	err = s.withFiles(ctx, func(_ context.Context, r *resident) error {
		files = r.box.Files()
		return nil
	})
	return files, err
}

// Delete ends the session, and removes its snapshots. Its frames, images and files stay.
func (s *Session) Delete(ctx context.Context) error {
	if r := s.engine.sessions.find(s.info.ID); r != nil {
		r.drop(store.SessionGone(r.id))
		<-r.gone
	}
	return s.engine.store.DeleteSession(context.WithoutCancel(ctx), s.caller.Owner, s.info.ID)
}

// Close is Delete for a caller that has nobody to tell of a failure. The session then expires.
func (s *Session) Close() {
	if err := s.Delete(context.Background()); err != nil {
		s.engine.log.Warn("a session could not be deleted", "error", err)
	}
}

// DropSessions ends those of an owner's sessions that are in this process, ahead of the removal of all that it has stored.
func (e *Engine) DropSessions(o store.Owner) {
	for _, r := range e.sessions.all() {
		if r.owner == o {
			r.drop(store.SessionGone(r.id))
			<-r.gone
		}
	}
}
