package engine

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"glovebox/internal/engine/admission"
	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// sessionTable holds the sessions, and admits them and their calls by the memory really in use.
type sessionTable struct {
	limits Limits
	budget int64
	// retired returns the memory of templates that have been replaced, and that sessions keep alive.
	retired func() int64

	mu     sync.Mutex
	byID   map[string]*Session
	count  admission.Tally // includes those being created
	memory int64
}

// sessionOverhead stands for a jail's kernel objects, which no cgroup of its own counts.
const sessionOverhead = 1 << 20

const advice = "delete a session, or wait for an idle one to expire"

func newSessionTable(limits Limits, hostMemory int64, retired func() int64) *sessionTable {
	return &sessionTable{
		limits: limits, budget: cmp.Or(int64(limits.SessionMemoryMB)<<20, hostMemory/10*7), retired: retired,
		byID: map[string]*Session{}, count: admission.NewTally(),
	}
}

func (t *sessionTable) load() (sessions int, memory int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.byID), t.used()
}

func (t *sessionTable) used() int64 { return t.memory + t.retired() }

func (t *sessionTable) all() []*Session {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.byID))
}

// reserve makes room for s, which remove gives back.
func (t *sessionTable) reserve(s *Session) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	o := s.owner()
	switch {
	case t.count.Tenants[o] >= t.limits.TenantSessions:
		return fault.Busy.Errorf("this tenant has its limit of %d sessions: %s", t.limits.TenantSessions, advice)
	case t.count.Keys[o.Key] >= t.limits.KeySessions:
		return fault.Busy.Errorf("this key has its limit of %d sessions: %s", t.limits.KeySessions, advice)
	case t.count.Total >= t.limits.Sessions:
		return fault.Busy.Errorf("the server has its limit of %d sessions: %s", t.limits.Sessions, advice)
	case t.used()+sessionOverhead > t.budget:
		return t.full()
	}
	t.count.Add(o, 1)
	s.charged = sessionOverhead
	t.memory += s.charged
	return nil
}

func (t *sessionTable) full() error {
	return fault.Busy.Errorf("sessions are using %d MiB of memory, and the limit for all is %d MiB: %s", t.used()>>20, t.budget>>20, advice)
}

// grow charges s for more memory, if there is room. Its next measure corrects the figure.
// Every call asks, since any may allocate: none starts while sessions are past their limit.
func (t *sessionTable) grow(s *Session, bytes int64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.charged == 0 { // it has been closed
		return nil
	}
	if t.used()+bytes > t.budget {
		return t.full()
	}
	t.memory += bytes
	s.charged += bytes
	return nil
}

// chargedReader charges a session for an upload as it arrives, since its disk is memory.
type chargedReader struct {
	source  io.Reader
	session *Session
}

func (c chargedReader) Read(p []byte) (int, error) {
	n, err := c.source.Read(p)
	if full := c.session.engine.sessions.grow(c.session, int64(n)); full != nil {
		return 0, full
	}
	return n, err
}

func (t *sessionTable) publish(s *Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byID[s.id] = s
}

func (t *sessionTable) charge(s *Session, bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.charged != 0 {
		t.memory += bytes + sessionOverhead - s.charged
		s.charged = bytes + sessionOverhead
	}
}

func (t *sessionTable) chargeOf(s *Session) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return s.charged
}

func (t *sessionTable) remove(s *Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byID, s.id)
	t.count.Add(s.owner(), -1)
	t.memory -= s.charged
	s.charged = 0
}

// Session returns one of the caller's sessions. If the caller has a scope, so from
// now on does the session.
func (e *Engine) Session(c store.Caller, id string) (*Session, error) {
	e.sessions.mu.Lock()
	s := e.sessions.byID[id]
	e.sessions.mu.Unlock()
	if s == nil || !s.reachableBy(c) || !s.box.Restrict(store.Lineage{Scope: c.Scope}) {
		return nil, sessionGone(id)
	}
	return s, nil
}

func sessionGone(id string) error {
	return fault.NotFound.Errorf("there is no session %.100q: it may have expired, or been deleted", id)
}

// Sessions returns the caller's sessions, the oldest first.
func (e *Engine) Sessions(c store.Caller) []*Session {
	own := slices.DeleteFunc(e.sessions.all(), func(s *Session) bool { return !s.reachableBy(c) })
	slices.SortFunc(own, func(a, b *Session) int { return a.created.Compare(b.created) })
	return own
}

// CloseSessions ends all of an owner's sessions.
func (e *Engine) CloseSessions(o store.Owner) {
	for _, s := range e.Sessions(store.Caller{Owner: o}) {
		s.Close()
	}
}

func newSessionID(replica string) string {
	if replica == "" {
		return store.NewID("ses_")
	}
	return store.NewID("ses_") + "." + replica
}

// SessionReplica returns the Options.Replica of the engine that made a session.
func SessionReplica(id string) string {
	_, replica, _ := strings.Cut(id, ".")
	return replica
}
