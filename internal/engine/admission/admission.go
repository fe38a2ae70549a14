// Package admission decides who runs next. A free place goes to the key that is
// running least, and within it to the tenant that is; a full queue sheds from
// whoever holds most of it. So nobody can crowd out anybody else.
package admission

import (
	"context"
	"slices"
	"sync"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// Limits bound the runs in progress, and those that wait.
type Limits struct {
	Concurrency, KeyConcurrency, TenantConcurrency int

	Queue        int
	QueueTimeout time.Duration
}

// Queue admits runs. It is safe for concurrent use.
type Queue struct {
	limits Limits

	mu      sync.Mutex
	running Tally
	queued  Tally
	waiting []*ticket // in order of arrival
}

type ticket struct {
	owner   store.Owner
	verdict chan error
}

// New returns an empty queue.
func New(limits Limits) *Queue {
	return &Queue{limits: limits, running: NewTally(), queued: NewTally()}
}

// Load returns how many runs have a place, and how many wait for one.
func (q *Queue) Load() (running, queued int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.running.Total, q.queued.Total
}

// Rank is 0 for a tenant with one run at most, and 1 for one with several. The
// second kind waits behind the first for a sandbox, and otherwise keeps its order.
func (q *Queue) Rank(o store.Owner) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return min(max(q.running.Tenants[o]-1, 0), 1)
}

func (q *Queue) hasRoom(o store.Owner) bool {
	return q.running.Total < q.limits.Concurrency &&
		q.running.Keys[o.Key] < q.limits.KeyConcurrency &&
		q.running.Tenants[o] < q.limits.TenantConcurrency
}

// Enter waits for a place, which the caller gives up with Leave.
func (q *Queue) Enter(ctx context.Context, o store.Owner) error {
	t, err := q.join(o)
	if t == nil {
		return err
	}
	patience := time.NewTimer(q.limits.QueueTimeout)
	defer patience.Stop()
	select {
	case err := <-t.verdict:
		return err
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-patience.C:
		err = fault.Busy.Errorf("no sandbox came free within the queue's timeout of %s", q.limits.QueueTimeout)
	}
	q.mu.Lock()
	if i := slices.Index(q.waiting, t); i >= 0 {
		q.decide(i, err)
	}
	q.mu.Unlock()
	if <-t.verdict == nil {
		q.Leave(o)
	}
	return err
}

// join returns a ticket only if the caller has to wait.
func (q *Queue) join(o store.Owner) (*ticket, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.hasRoom(o) {
		q.running.Add(o, 1)
		return nil, nil
	}
	if len(q.waiting) >= q.limits.Queue {
		full := fault.Busy.Errorf("the queue is full: %d runs are waiting, which is its limit", len(q.waiting))
		victim := -1
		for i, t := range q.waiting {
			if q.queued.lead(t.owner, o) > 1 && (victim < 0 || q.queued.lead(t.owner, q.waiting[victim].owner) >= 0) {
				victim = i
			}
		}
		if victim < 0 {
			return nil, full
		}
		q.decide(victim, full)
	}
	t := &ticket{o, make(chan error, 1)}
	q.waiting = append(q.waiting, t)
	q.queued.Add(o, 1)
	return t, nil
}

// Leave gives up a place.
func (q *Queue) Leave(o store.Owner) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running.Add(o, -1)
	next := -1
	for i, t := range q.waiting {
		if q.hasRoom(t.owner) && (next < 0 || q.running.lead(t.owner, q.waiting[next].owner) < 0) {
			next = i
		}
	}
	if next >= 0 {
		q.running.Add(q.waiting[next].owner, 1)
		q.decide(next, nil)
	}
}

func (q *Queue) decide(i int, verdict error) {
	t := q.waiting[i]
	q.waiting = slices.Delete(q.waiting, i, i+1)
	q.queued.Add(t.owner, -1)
	t.verdict <- verdict
}
