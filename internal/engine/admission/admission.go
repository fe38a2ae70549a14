// Package admission decides who runs next. A free place goes to the key that is
// running least, and within it to the tenant that is; a full queue sheds from
// whoever holds most of it. So nobody can crowd out anybody else.
package admission

import (
	"cmp"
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
	queued  Tally     // those that came by Enter
	waiting []*ticket // in order of arrival
}

// Urgency orders the runs of owners that are running equally much.
type Urgency int

// The urgencies.
const (
	Patient  Urgency = iota // no client is waiting for it
	hurried                 // it came by Enter
	Resuming                // it has begun, and gave its place up for a while
)

type ticket struct {
	owner   store.Owner
	urgency Urgency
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
	return q.running.Total, len(q.waiting)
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
	return q.Await(ctx, o, hurried)
}

// Await is Enter for runs whose number is bounded elsewhere. They are never shed, and wait until ctx ends.
func (q *Queue) Await(ctx context.Context, o store.Owner, urgency Urgency) error {
	t, err := q.join(o, urgency)
	if t == nil {
		return err
	}
	var patience <-chan time.Time
	if urgency == hurried {
		patience = time.After(q.limits.QueueTimeout)
	}
	select {
	case err := <-t.verdict:
		return err
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-patience:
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

// Seize takes a place at once, even past the limits.
func (q *Queue) Seize(o store.Owner) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running.Add(o, 1)
}

// join returns a ticket only if the caller has to wait.
func (q *Queue) join(o store.Owner, urgency Urgency) (*ticket, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.hasRoom(o) {
		q.running.Add(o, 1)
		return nil, nil
	}
	if urgency == hurried && q.queued.Total >= q.limits.Queue {
		full := fault.Busy.Errorf("the queue is full: %d runs are waiting, which is its limit", q.queued.Total)
		victim := -1
		for i, t := range q.waiting {
			if t.urgency == hurried && q.queued.lead(t.owner, o) > 1 && (victim < 0 || q.queued.lead(t.owner, q.waiting[victim].owner) >= 0) {
				victim = i
			}
		}
		if victim < 0 {
			return nil, full
		}
		q.decide(victim, full)
	}
	t := &ticket{o, urgency, make(chan error, 1)}
	q.waiting = append(q.waiting, t)
	if urgency == hurried {
		q.queued.Add(o, 1)
	}
	return t, nil
}

// Leave gives up a place.
func (q *Queue) Leave(o store.Owner) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running.Add(o, -1)
	next := -1
	for i, t := range q.waiting {
		if q.hasRoom(t.owner) && (next < 0 || q.goesBefore(t, q.waiting[next])) {
			next = i
		}
	}
	if next >= 0 {
		q.running.Add(q.waiting[next].owner, 1)
		q.decide(next, nil)
	}
}

func (q *Queue) goesBefore(a, b *ticket) bool {
	return cmp.Or(q.running.lead(a.owner, b.owner), int(b.urgency-a.urgency)) < 0
}

func (q *Queue) decide(i int, verdict error) {
	t := q.waiting[i]
	q.waiting = slices.Delete(q.waiting, i, i+1)
	if t.urgency == hurried {
		q.queued.Add(t.owner, -1)
	}
	t.verdict <- verdict
}
