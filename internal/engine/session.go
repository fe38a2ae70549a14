package engine

import (
	"cmp"
	"context"
	"io"
	"os"
	"sync"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// restAfter is how long after a call a session's background threads lose their CPU.
const restAfter = 200 * time.Millisecond

// SessionOptions describe a session. Zero values are the operator's defaults.
type SessionOptions struct {
	Sandbox
	IdleTimeout time.Duration
}

// SessionInfo describes a session to its owner.
type SessionInfo struct {
	ID              string    `json:"id"`
	Language        Language  `json:"language"`
	Policy          Policy    `json:"policy"`
	AllowedImports  []string  `json:"allowed_imports,omitzero"`
	MemoryMB        int       `json:"memory_mb"`
	MemoryUsedBytes int64     `json:"memory_used_bytes" doc:"As of the end of the last call."`
	IdleTimeoutMS   int64     `json:"idle_timeout_ms"`
	Busy            bool      `json:"busy"`
	CreatedAt       time.Time `json:"created_at"`
	LastUsedAt      time.Time `json:"last_used_at"`
	// Dialect is the one that the session was created with.
	Dialect string `json:"-"`
}

// Session is a sandbox that keeps its variables, files and frames between calls.
type Session struct {
	id          string
	engine      *Engine
	workspace   *workspace
	idleTimeout time.Duration
	created     time.Time
	charged     int64 // the table's

	life context.Context
	end  context.CancelCauseFunc
	// turn is held by whoever uses the workspace's sandbox. Waiters get it in order.
	turn chan struct{}
	lost bool // the variables are gone, and the caller has not been told; needs the turn

	mu        sync.Mutex
	users     int
	lastUsed  time.Time
	interrupt func() // stops the running cell, if there is one
	expiry    *time.Timer
	rest      *time.Timer
	closing   sync.Once
}

// CreateSession starts a session.
func (e *Engine) CreateSession(ctx context.Context, c store.Caller, o SessionOptions) (*Session, error) {
	if err := e.settleSandbox(&o.Sandbox); err != nil {
		return nil, err
	}
	o.IdleTimeout = cmp.Or(o.IdleTimeout, e.limits.IdleTimeout)
	if o.IdleTimeout < 0 || o.IdleTimeout > e.limits.MaxIdleTimeout {
		return nil, fault.Invalid.Errorf("idle_timeout_ms is %d, and must be between 1 and this server's ceiling of %d",
			o.IdleTimeout.Milliseconds(), e.limits.MaxIdleTimeout.Milliseconds())
	}
	w := e.newWorkspace(c, o.Sandbox, true)
	s := &Session{
		id: newSessionID(e.options.Replica), engine: e, workspace: w, idleTimeout: o.IdleTimeout,
		created: time.Now(), turn: make(chan struct{}, 1),
	}
	if err := e.sessions.reserve(s); err != nil {
		return nil, err
	}
	err := w.receive(ctx, &Request{Sandbox: o.Sandbox})
	if err == nil {
		_, err = w.open(ctx, kindFor(o.Language, "", true, o.Policy == Strict))
	}
	if err == nil {
		// Its cost is known only now, and a whole burst may have been reserved meanwhile.
		if err = e.sessions.grow(s, w.box.jail.Memory()); err != nil {
			w.close()
		}
	}
	if err != nil {
		e.sessions.remove(s)
		return nil, err
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.mu.Lock()
	s.lastUsed = time.Now()
	s.expiry, s.rest = time.AfterFunc(o.IdleTimeout, s.expire), time.AfterFunc(restAfter, s.putToRest)
	e.sessions.publish(s)
	s.mu.Unlock()
	if e.life.Err() != nil {
		s.Close()
		return nil, errClosed
	}
	return s, nil
}

// ID returns the session's id.
func (s *Session) ID() string { return s.id }

func (s *Session) reachableBy(c store.Caller) bool {
	own := s.workspace.caller()
	return c.Reaches(own.Owner, own.Scope)
}

// Info describes the session.
func (s *Session) Info() SessionInfo {
	settings, used := s.workspace.settings, s.engine.sessions.chargeOf(s)
	s.mu.Lock()
	defer s.mu.Unlock()
	return SessionInfo{
		ID: s.id, Language: settings.Language, Policy: settings.Policy, AllowedImports: settings.AllowedImports,
		MemoryMB: settings.MemoryMB, MemoryUsedBytes: used, IdleTimeoutMS: s.idleTimeout.Milliseconds(),
		Busy: s.interrupt != nil, CreatedAt: s.created.UTC(), LastUsedAt: s.lastUsed.UTC(), Dialect: settings.Dialect,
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
			s.expiry.Reset(s.idleTimeout)
			s.rest.Reset(restAfter)
		}
	}, nil
}

func (s *Session) expire() {
	s.mu.Lock()
	idle := s.users == 0 && time.Since(s.lastUsed) >= s.idleTimeout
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
	if err := s.workspace.box.jail.Rest(); err != nil && s.engine.life.Err() == nil {
		s.engine.log.Warn("an idle session could not be throttled", "error", err)
	}
}

// measure needs the turn.
func (s *Session) measure() {
	j := s.workspace.box.jail
	s.engine.sessions.charge(s, j.Memory()+j.Disk.Granted())
}

// Interrupt stops the running cell, if there is one. The variables are kept
// unless the interpreter has to be killed.
func (s *Session) Interrupt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.interrupt != nil {
		s.interrupt()
	}
}

// PutFile writes a file in the work directory, and returns its size.
func (s *Session) PutFile(ctx context.Context, name string, content io.Reader) (int64, error) {
	done, err := s.use()
	if err != nil {
		return 0, err
	}
	defer done()
	size, err := s.workspace.putFile(ctx, name, chargedReader{content, s})
	return size, cmp.Or(context.Cause(s.life), err)
}

// OpenFile opens a regular file of the work directory.
func (s *Session) OpenFile(name string) (*os.File, error) {
	done, err := s.use()
	if err != nil {
		return nil, err
	}
	defer done()
	return s.workspace.openFile(name)
}

// DeleteFile removes a file of the work directory.
func (s *Session) DeleteFile(name string) error {
	done, err := s.use()
	if err != nil {
		return err
	}
	defer done()
	return s.workspace.removeFile(name)
}

// Close ends the session. What it has stored stays.
func (s *Session) Close() {
	s.closing.Do(func() {
		s.mu.Lock()
		s.end(sessionGone(s.id))
		s.expiry.Stop()
		s.rest.Stop()
		s.mu.Unlock()
		s.engine.sessions.remove(s)
		s.turn <- struct{}{} // for good
		s.workspace.close()
	})
}
