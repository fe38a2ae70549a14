package store

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"
)

const (
	// recountAfter is the age at which a write has a count renewed.
	recountAfter = 30 * time.Second
	// recountPatience is how long that write waits. It is enough for most accounts,
	// and a large one goes by its last count meanwhile.
	recountPatience = 100 * time.Millisecond
	// recountToRefuse is how old a count may be that a write is refused on.
	recountToRefuse = time.Second
	// forgetAfter bounds the idle accounts, as callers can invent tenants without end.
	forgetAfter = 24 * time.Hour
)

// ledger tracks the bytes under each prefix that has a quota. The stored objects
// are the only truth, so no counter can drift after a crash: the ledger adds this
// process's writes and deletions to a recent count. Counts run in the background.
type ledger struct {
	backend      Backend
	inBackground func(func(context.Context))

	mu       sync.Mutex // guards accounts and all that is in them; never held across I/O
	accounts map[string]*account
}

type account struct {
	prefix   string
	used     time.Time
	stored   int64
	counted  time.Time        // zero before the first count
	tooHigh  bool             // stored may include what has been deleted
	writing  map[string]int64 // the bytes of writes under way, by their record's key
	counting *count           // the count under way, if any
}

// count is one walk over an account's objects. Whether a walk meets what is written
// meanwhile is a matter of luck, so it skips those writes, and they add themselves.
type count struct {
	skip  map[string]bool
	added int64
	done  chan struct{}
	err   error // set before done is closed
}

func newLedger(backend Backend, inBackground func(func(context.Context))) *ledger {
	return &ledger{backend: backend, inBackground: inBackground, accounts: map[string]*account{}}
}

// reserve returns the account in which it has set size bytes aside. If they
// would pass limit, it returns none, and the bytes that are in use.
func (l *ledger) reserve(ctx context.Context, prefix, key string, size, limit int64) (*account, int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[prefix]
	if a == nil {
		a = &account{prefix: prefix, writing: map[string]int64{}}
		l.accounts[prefix] = a
	}
	a.used = time.Now()

	var err error
	if a.counted.IsZero() {
		err = l.awaitCount(ctx, a, nil)
	} else if a.counting == nil && time.Since(a.counted) > recountAfter {
		err = l.awaitCount(ctx, a, time.After(recountPatience))
	}
	// Twice, since the first may be a count that began before the deletion.
	for try := 0; try < 2 && err == nil && a.inUse()+size > limit && (a.tooHigh || time.Since(a.counted) > recountToRefuse); try++ {
		err = l.awaitCount(ctx, a, nil)
	}
	if err != nil || a.inUse()+size > limit {
		return nil, a.inUse(), err
	}
	a.writing[key] = size
	if a.counting != nil {
		a.counting.skip[key] = true
	}
	return a, 0, nil
}

func (a *account) inUse() int64 {
	total := a.stored
	for _, size := range a.writing {
		total += size
	}
	return total
}

// finish ends a reservation.
func (l *ledger) finish(a *account, key string, stored bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if stored {
		a.stored += a.writing[key]
		if a.counting != nil {
			a.counting.added += a.writing[key]
		}
	}
	delete(a.writing, key)
}

// awaitCount starts a count unless one is under way, and waits for it or for
// patience to end. The caller holds the lock, which is released while it waits.
func (l *ledger) awaitCount(ctx context.Context, a *account, patience <-chan time.Time) error {
	c := a.counting
	if c == nil {
		c = &count{skip: map[string]bool{}, done: make(chan struct{})}
		for key := range a.writing {
			c.skip[key] = true
		}
		a.counting, a.tooHigh = c, false
		l.inBackground(func(ctx context.Context) { l.count(ctx, a, c) })
	}
	l.mu.Unlock()
	defer l.mu.Lock()
	select {
	case <-c.done:
		return c.err
	case <-patience:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l *ledger) count(ctx context.Context, a *account, c *count) {
	defer close(c.done)
	var total int64
	c.err = l.backend.Walk(ctx, a.prefix, "", func(e Entry) error {
		record, _, _ := strings.Cut(e.Key, ".")
		l.mu.Lock()
		defer l.mu.Unlock()
		if !c.skip[record] {
			total += e.Size
		}
		return nil
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	if a.counting = nil; c.err == nil {
		a.stored, a.counted = total+c.added, time.Now()
	}
}

// credit notes that o has deleted size bytes, so that the room can be used at once.
func (l *ledger) credit(o Owner, size int64) {
	l.update(o, func(a *account) {
		a.stored = max(0, a.stored-size)
		a.tooHigh = a.tooHigh || a.counting != nil
	})
}

// invalidate is credit for a size that is not known.
func (l *ledger) invalidate(o Owner) { l.update(o, func(a *account) { a.tooHigh = true }) }

func (l *ledger) update(o Owner, change func(*account)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, prefix := range []string{o.prefix(), o.keyPrefix()} {
		if a := l.accounts[prefix]; a != nil {
			change(a)
		}
	}
}

func (l *ledger) prune() {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.accounts, func(_ string, a *account) bool { return len(a.writing) == 0 && time.Since(a.used) > forgetAfter })
}
