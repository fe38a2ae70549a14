package engine

import (
	"cmp"
	"context"
	"io"
	"os"
	"sync"
	"time"

	"glovebox/internal/engine/box"
	"glovebox/internal/engine/pool"
	"glovebox/internal/engine/process"
	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/store"
)

// restAfter is how long after a call a session's background threads lose their CPU.
const restAfter = 200 * time.Millisecond

// SessionOptions describe a session. Zero values are the operator's defaults.
type SessionOptions struct {
	Sandbox
	IdleTimeout time.Duration
	// Label is the creator's to choose, so that it can tell its sessions from others.
	Label string
}

// SessionInfo describes a session to its owner.
type SessionInfo struct {
	ID string
	SessionOptions
	MemoryUsedBytes   int64 // as last measured
	Busy              bool
	Created, LastUsed time.Time
}

// Session is a box that keeps its variables, files and frames between calls.
type Session struct {
	id       string
	engine   *Engine
	settings SessionOptions
	box      *box.Box
	created  time.Time
	charged  int64 // the bytes that it counts for in the sessionTable, whose lock guards this

	life context.Context // ends with the session
	end  context.CancelCauseFunc
	// turn is held by whoever uses the box's processes. Waiters get it in order.
	turn chan struct{}

	mu       sync.Mutex
	users    int // calls in progress or waiting, which keep it from expiring
	lastUsed time.Time
	running  *process.Run // nil between cells
	expiry   *time.Timer
	rest     *time.Timer
	closing  sync.Once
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
	s := &Session{
		id: newSessionID(e.options.Replica), engine: e, settings: o, box: e.newBox(c, o.Sandbox),
		created: time.Now(), turn: make(chan struct{}, 1),
	}
	if err := e.sessions.reserve(s); err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		s.box.Close()
		e.sessions.remove(s)
		return nil, err
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.mu.Lock()
	s.lastUsed = time.Now()
	s.expiry, s.rest = time.AfterFunc(o.IdleTimeout, s.expire), time.AfterFunc(restAfter, s.putToRest)
	e.sessions.publish(s)
	s.mu.Unlock()
	if e.pools.Closed() {
		s.Close()
		return nil, pool.ErrClosed
	}
	return s, nil
}

func (s *Session) start(ctx context.Context) error {
	if err := s.engine.install(ctx, s.box, s.settings.Sandbox); err != nil {
		return err
	}
	if _, err := s.box.Process(ctx, guest.Lookup(string(s.settings.Language)).Session); err != nil {
		return err
	}
	// Its cost is known only now, and a whole burst may have been reserved meanwhile.
	return s.engine.sessions.grow(s, s.box.Memory())
}

// ID returns the session's id.
func (s *Session) ID() string { return s.id }

func (s *Session) owner() store.Owner { return s.box.Caller().Owner }

func (s *Session) reachableBy(c store.Caller) bool {
	own := s.box.Caller()
	return c.Reaches(own.Owner, own.Scope)
}

// Info describes the session.
func (s *Session) Info() SessionInfo {
	used := s.engine.sessions.chargeOf(s)
	s.mu.Lock()
	defer s.mu.Unlock()
	return SessionInfo{
		ID: s.id, SessionOptions: s.settings, MemoryUsedBytes: used, Busy: s.running != nil,
		Created: s.created.UTC(), LastUsed: s.lastUsed.UTC(),
	}
}

// use keeps the session from expiring until done is called.
func (s *Session) use() (done func(), err error) {
	const maxUsers = 256
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := context.Cause(s.life); err != nil {
		return nil, err
	}
	if s.users >= maxUsers {
		return nil, fault.Busy.Errorf("this session has its limit of %d calls waiting", maxUsers)
	}
	s.users++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.users--
		s.lastUsed = time.Now()
		if s.life.Err() == nil {
			s.expiry.Reset(s.settings.IdleTimeout)
			s.rest.Reset(restAfter)
		}
	}, nil
}

func (s *Session) expire() {
	s.mu.Lock()
	idle := s.users == 0 && time.Since(s.lastUsed) >= s.settings.IdleTimeout
	if idle {
		s.end(sessionGone(s.id))
	}
	s.mu.Unlock()
	if idle {
		s.Close()
	}
}

func (s *Session) putToRest() {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	default:
		return // the call that has the turn sets the timer again
	}
	if s.life.Err() != nil {
		return
	}
	s.measure()
	if err := s.box.Rest(); err != nil && !s.engine.pools.Closed() {
		s.engine.log.Warn("an idle session could not be throttled", "error", err)
	}
}

// measure needs the turn.
func (s *Session) measure() { s.engine.sessions.charge(s, s.box.Memory()) }

func (s *Session) setRunning(r *process.Run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = r
}

// Interrupt stops the running cell, if there is one. The variables are kept
// unless the interpreter has to be killed.
func (s *Session) Interrupt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running != nil {
		s.running.Interrupt()
	}
}

// PutFile writes a file in the work directory, and returns its size.
func (s *Session) PutFile(ctx context.Context, name string, content io.Reader) (int64, error) {
	done, err := s.use()
	if err != nil {
		return 0, err
	}
	defer done()
	size, err := s.box.PutFile(ctx, name, chargedReader{content, s})
	return size, cmp.Or(context.Cause(s.life), err)
}

// OpenFile opens a regular file of the work directory.
func (s *Session) OpenFile(name string) (*os.File, error) {
	done, err := s.use()
	if err != nil {
		return nil, err
	}
	defer done()
	return s.box.OpenFile(name)
}

// DeleteFile removes a file of the work directory.
func (s *Session) DeleteFile(name string) error {
	done, err := s.use()
	if err != nil {
		return err
	}
	defer done()
	return s.box.RemoveFile(name)
}

// Close ends the session. What it has stored stays.
func (s *Session) Close() {
	s.closing.Do(func() {
		s.mu.Lock()
		s.end(sessionGone(s.id))
		s.expiry.Stop()
		s.rest.Stop()
		if s.running != nil {
			s.running.Kill() // there are no variables left to give it a grace for
		}
		s.mu.Unlock()
		s.engine.sessions.remove(s)
		s.turn <- struct{}{} // for good
		s.box.Close()
	})
}
