package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// admission decides who runs next. A free place goes to the key that is running
// least, and within it to the tenant that is; a full queue sheds from whoever
// holds most of it. So nobody can crowd out anybody else.
type admission struct {
	limits Limits

	mu      sync.Mutex
	running tally
	queued  tally
	queue   []*ticket // in order of arrival
}

type ticket struct {
	owner   store.Owner
	verdict chan error
}

// tally counts something in all, by key and by tenant.
type tally struct {
	total   int
	keys    map[string]int
	tenants map[store.Owner]int
}

func newTally() tally { return tally{keys: map[string]int{}, tenants: map[store.Owner]int{}} }

func (t *tally) add(o store.Owner, n int) {
	t.total += n
	if t.keys[o.Key] += n; t.keys[o.Key] == 0 {
		delete(t.keys, o.Key)
	}
	if t.tenants[o] += n; t.tenants[o] == 0 {
		delete(t.tenants, o)
	}
}

// lead is how many more a has than b: as keys if those differ, and otherwise as tenants.
func (t *tally) lead(a, b store.Owner) int {
	if a.Key != b.Key {
		return t.keys[a.Key] - t.keys[b.Key]
	}
	return t.tenants[a] - t.tenants[b]
}

func newAdmission(limits Limits) *admission {
	return &admission{limits: limits, running: newTally(), queued: newTally()}
}

func (a *admission) load() (running, queued int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.running.total, a.queued.total
}

// rank is 0 for a tenant with one run at most, and 1 for one with several. The
// second kind waits behind the first for a sandbox, and otherwise keeps its order.
func (a *admission) rank(o store.Owner) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return min(max(a.running.tenants[o]-1, 0), 1)
}

func (a *admission) hasRoom(o store.Owner) bool {
	return a.running.total < a.limits.Concurrency &&
		a.running.keys[o.Key] < a.limits.KeyConcurrency &&
		a.running.tenants[o] < a.limits.TenantConcurrency
}

// enter waits for a place, which the caller gives up with leave.
func (a *admission) enter(ctx context.Context, o store.Owner) error {
	t, err := a.join(o)
	if t == nil {
		return err
	}
	patience := time.NewTimer(a.limits.QueueTimeout)
	defer patience.Stop()
	select {
	case err := <-t.verdict:
		return err
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-patience.C:
		err = fault.Busy.Errorf("no sandbox came free within the queue's timeout of %s", a.limits.QueueTimeout)
	}
	a.mu.Lock()
	if i := slices.Index(a.queue, t); i >= 0 {
		a.decide(i, err)
	}
	a.mu.Unlock()
	if <-t.verdict == nil {
		a.leave(o)
	}
	return err
}

// join returns a ticket only if the caller has to wait.
func (a *admission) join(o store.Owner) (*ticket, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.hasRoom(o) {
		a.running.add(o, 1)
		return nil, nil
	}
	if len(a.queue) >= a.limits.Queue {
		full := fault.Busy.Errorf("the queue is full: %d runs are waiting, which is its limit", len(a.queue))
		victim := -1
		for i, t := range a.queue {
			if a.queued.lead(t.owner, o) > 1 && (victim < 0 || a.queued.lead(t.owner, a.queue[victim].owner) >= 0) {
				victim = i
			}
		}
		if victim < 0 {
			return nil, full
		}
		a.decide(victim, full)
	}
	t := &ticket{o, make(chan error, 1)}
	a.queue = append(a.queue, t)
	a.queued.add(o, 1)
	return t, nil
}

func (a *admission) leave(o store.Owner) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.running.add(o, -1)
	next := -1
	for i, t := range a.queue {
		if a.hasRoom(t.owner) && (next < 0 || a.running.lead(t.owner, a.queue[next].owner) < 0) {
			next = i
		}
	}
	if next >= 0 {
		a.running.add(a.queue[next].owner, 1)
		a.decide(next, nil)
	}
}

func (a *admission) decide(i int, verdict error) {
	t := a.queue[i]
	a.queue = slices.Delete(a.queue, i, i+1)
	a.queued.add(t.owner, -1)
	t.verdict <- verdict
}
