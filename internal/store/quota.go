package store

import (
	"context"
	"fmt"
	"sync"
	"time"

	"glovebox/internal/fault"
)

// Quota bounds the bytes stored under one API key. Zero is no bound.
type Quota struct {
	KeyBytes    int64 // by all of its tenants together
	TenantBytes int64 // by each of them
}

func (s *Store) quotaOf(o Owner) Quota {
	if quota, named := s.options.KeyQuotas[o.Key]; named {
		return quota
	}
	return s.options.Quota
}

const (
	// recountAfter is how long other processes' writes can go unnoticed.
	recountAfter = 30 * time.Second
	// recountToRefuse is how old a count may be that a write is refused on.
	recountToRefuse = time.Second
)

// ledger tracks the bytes under each prefix that has a quota. The stored
// objects are the only truth, so no counter can drift after a crash: the ledger
// adds this process's writes to a recent count of them.
type ledger struct {
	backend  Backend
	mu       sync.Mutex
	accounts map[string]*account
}

type account struct {
	users int // guarded by the ledger's lock

	mu       sync.Mutex
	counted  time.Time
	stored   int64
	reserved int64 // by writes under way
	shrunk   bool  // something was deleted since the count
}

func newLedger(backend Backend) *ledger {
	return &ledger{backend: backend, accounts: map[string]*account{}}
}

// reserve sets size bytes aside for o. The caller settles once it knows whether they were stored.
func (l *ledger) reserve(ctx context.Context, o Owner, quota Quota, size int64) (settle func(stored bool), err error) {
	settleTenant, err := l.reserveUnder(ctx, o.prefix(), "tenant", quota.TenantBytes, size)
	if err != nil {
		return nil, err
	}
	settleKey, err := l.reserveUnder(ctx, o.keyPrefix(), "API key", quota.KeyBytes, size)
	if err != nil {
		settleTenant(false)
		return nil, err
	}
	return func(stored bool) { settleTenant(stored); settleKey(stored) }, nil
}

func (l *ledger) reserveUnder(ctx context.Context, prefix, holder string, limit, size int64) (func(bool), error) {
	if limit <= 0 {
		return func(bool) {}, nil
	}
	a := l.acquire(prefix)
	a.mu.Lock()
	fits := func() bool { return a.stored+a.reserved+size <= limit }
	var err error
	if age := time.Since(a.counted); age > recountAfter || !fits() && (a.shrunk || age > recountToRefuse) {
		err = a.recount(ctx, l.backend, prefix)
	}
	if err == nil && !fits() {
		err = fault.StorageFull.Errorf("storing %s would pass this %s's storage quota of %s, of which %s is in use: "+
			"delete frames, files or reports", inUnits(size), holder, inUnits(limit), inUnits(a.stored+a.reserved))
	}
	if err != nil {
		a.mu.Unlock()
		l.release(a)
		return nil, err
	}
	a.reserved += size
	a.mu.Unlock()
	return func(stored bool) {
		defer l.release(a)
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.reserved -= size; stored {
			a.stored += size
		}
	}, nil
}

func (a *account) recount(ctx context.Context, backend Backend, prefix string) error {
	var total int64
	err := backend.Walk(ctx, prefix, func(e Entry) error {
		total += e.Size
		return nil
	})
	if err == nil {
		a.stored, a.counted, a.shrunk = total, time.Now(), false
	}
	return err
}

func (l *ledger) acquire(prefix string) *account {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.accounts[prefix] == nil {
		l.accounts[prefix] = &account{}
	}
	l.accounts[prefix].users++
	return l.accounts[prefix]
}

func (l *ledger) release(a *account) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a.users--
}

// forget notes that o has deleted something, so that the room can be used at once.
func (l *ledger) forget(o Owner) {
	for _, prefix := range []string{o.prefix(), o.keyPrefix()} {
		l.mu.Lock()
		a := l.accounts[prefix]
		l.mu.Unlock()
		if a != nil {
			a.mu.Lock()
			a.shrunk = true
			a.mu.Unlock()
		}
	}
}

// prune drops the accounts that are not in use, as callers can invent tenants without end.
func (l *ledger) prune() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for prefix, a := range l.accounts {
		if a.users == 0 {
			delete(l.accounts, prefix)
		}
	}
}

func inUnits(bytes int64) string {
	switch {
	case bytes >= 1<<30:
		return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
	case bytes >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
	}
	return fmt.Sprintf("%d bytes", bytes)
}
