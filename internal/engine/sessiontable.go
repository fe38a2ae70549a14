package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"glovebox/internal/engine/admission"
	"glovebox/internal/engine/pool"
	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// sessionOverhead stands for a jail's kernel objects, which no cgroup of its own counts.
const sessionOverhead = 1 << 20

// sessionTable holds the residents, and counts those that are awake and the memory that they really use.
type sessionTable struct {
	limits Limits
	budget int64
	// retired returns the memory of templates that have been replaced, and that sessions keep alive.
	retired  func() int64
	cleanUps sync.WaitGroup

	mu   sync.Mutex
	byID map[string]*resident
	// inTransit are the sessions that are being taken or given back. Each channel is closed when that is over.
	inTransit map[string]chan struct{}
	awake     admission.Tally
	memory    int64
	draining  bool // sessions sleep as soon as they are idle
	closed    bool
}

func newSessionTable(limits Limits, hostMemory int64, retired func() int64) *sessionTable {
	return &sessionTable{
		limits: limits, budget: cmp.Or(int64(limits.SessionMemoryMB)<<20, hostMemory/10*7), retired: retired,
		byID: map[string]*resident{}, inTransit: map[string]chan struct{}{}, awake: admission.NewTally(),
	}
}

func (t *sessionTable) load() (awake int, memory int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.awake.Total, t.used()
}

func (t *sessionTable) used() int64 { return t.memory + t.retired() }

func (t *sessionTable) all() []*resident {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.byID))
}

// find returns a resident, whoever's it is, or nil.
func (t *sessionTable) find(id string) *resident {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byID[id]
}

// addNew takes in a session that is being created, unless its owner has enough awake.
func (t *sessionTable) addNew(r *resident) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return pool.ErrClosed
	}
	if _, err := t.checkCount(r.owner); err != nil {
		return err
	}
	t.byID[r.id] = r
	t.setCharge(r, sessionOverhead)
	return nil
}

// pin returns a resident with one more user. If there is none, the caller is to take
// the session from the store, and say how that went with arrived.
func (t *sessionTable) pin(ctx context.Context, c store.Caller, id string) (_ *resident, arrived func(*resident, error) error, _ error) {
	t.mu.Lock()
	for over := t.inTransit[id]; over != nil; over = t.inTransit[id] {
		t.mu.Unlock()
		select {
		case <-over:
		case <-ctx.Done():
			return nil, nil, context.Cause(ctx)
		}
		t.mu.Lock()
	}
	defer t.mu.Unlock()
	switch r := t.byID[id]; {
	case t.closed:
		return nil, nil, pool.ErrClosed
	case r == nil:
	case !r.reachableBy(c):
		return nil, nil, store.SessionGone(id)
	case r.users >= maxUsers:
		return nil, nil, fault.Busy.Errorf("this session has its limit of %d calls waiting", maxUsers)
	default:
		r.users++
		return r, nil, nil
	}
	t.inTransit[id] = make(chan struct{})
	return nil, func(r *resident, err error) error {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.endTransit(id)
		if err == nil && t.closed {
			return pool.ErrClosed
		} else if r != nil {
			t.byID[id] = r
		}
		return err
	}, nil
}

func (t *sessionTable) endTransit(id string) {
	if over := t.inTransit[id]; over != nil {
		close(over)
		delete(t.inTransit, id)
	}
}

// pinIdle pins r if nobody is using it.
func (t *sessionTable) pinIdle(r *resident) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	idle := r.users == 0 && t.byID[r.id] == r && t.inTransit[r.id] == nil
	if idle {
		r.users++
	}
	return idle
}

// unpin reports whether that was the last user of a session that is asleep, which the caller is to give back.
func (t *sessionTable) unpin(r *resident) (last bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r.users--
	if last = r.users == 0 && !r.awake.Load() && t.byID[r.id] == r; last {
		t.inTransit[r.id] = make(chan struct{})
	}
	return last
}

// remove forgets r, and runs cleanUp in the background.
func (t *sessionTable) remove(r *resident, cleanUp func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID[r.id] == r {
		t.setCharge(r, 0)
		delete(t.byID, r.id)
		t.endTransit(r.id)
	}
	if t.closed { // nobody waits any more
		go cleanUp()
	} else {
		t.cleanUps.Go(cleanUp)
	}
}

// close drops every resident, and waits until all that they had is freed.
func (t *sessionTable) close() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	for _, r := range t.all() {
		r.drop(pool.ErrClosed)
		<-r.gone
	}
	t.cleanUps.Wait()
}

// idleDelay is how long after its last use a session is looked at, to sleep or to expire.
func (t *sessionTable) idleDelay(idleTimeout time.Duration) time.Duration {
	if t.isDraining() {
		return 0
	}
	return min(t.limits.SleepAfter, idleTimeout)
}

func (t *sessionTable) isDraining() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.draining
}

// setCharge also counts r as awake, or with zero as asleep.
func (t *sessionTable) setCharge(r *resident, bytes int64) {
	switch {
	case r.charged == 0 && bytes != 0:
		t.awake.Add(r.owner, 1)
	case r.charged != 0 && bytes == 0:
		t.awake.Add(r.owner, -1)
	}
	t.memory += bytes - r.charged
	r.charged = bytes
}

// charge records what an awake session has been measured to use.
func (t *sessionTable) charge(r *resident, bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.charged != 0 {
		t.setCharge(r, bytes+sessionOverhead)
	}
}

func (t *sessionTable) markAsleep(r *resident) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.setCharge(r, 0)
}

func (t *sessionTable) chargeOf(r *resident) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return r.charged
}

// checkCount refuses one more awake session for o, and says whose would have to sleep first.
func (t *sessionTable) checkCount(o store.Owner) (rivals func(store.Owner) bool, _ error) {
	const advice = "delete a session, or put one to sleep"
	switch {
	case t.awake.Tenants[o] >= t.limits.TenantSessions:
		return func(other store.Owner) bool { return other == o },
			fault.Busy.Errorf("this tenant has its limit of %d sessions awake: %s", t.limits.TenantSessions, advice)
	case t.awake.Keys[o.Key] >= t.limits.KeySessions:
		return func(other store.Owner) bool { return other.Key == o.Key },
			fault.Busy.Errorf("this key has its limit of %d sessions awake: %s", t.limits.KeySessions, advice)
	case t.awake.Total >= t.limits.Sessions:
		return anyOwner, fault.Busy.Errorf("the server has its limit of %d sessions awake: %s", t.limits.Sessions, advice)
	}
	return nil, nil
}

func anyOwner(store.Owner) bool { return true }

// grow charges r for more memory, and counts it as awake. If there is no room, it says
// whose sessions could make some by sleeping; nobody's, if rivals is nil.
func (t *sessionTable) grow(r *resident, bytes int64) (rivals func(store.Owner) bool, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID[r.id] != r {
		return nil, store.SessionGone(r.id)
	}
	if r.charged == 0 {
		if rivals, err := t.checkCount(r.owner); err != nil {
			return rivals, err
		}
	}
	if t.used()+bytes <= t.budget {
		t.setCharge(r, r.charged+bytes)
		return nil, nil
	}
	if bytes == 0 || r.charged+bytes <= t.budget {
		rivals = anyOwner
	}
	return rivals, fault.Busy.Errorf("sessions are using %d MiB of memory, and the limit for all is %d MiB (limits.session_memory): "+
		"delete a session, or try again when others are idle", t.used()>>20, t.budget>>20)
}

func (t *sessionTable) overBudget() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.used() > t.budget
}
