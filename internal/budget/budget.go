// Package budget bounds the memory that the server spends on requests and replies.
//
// Bytes that only pass through, or that have to wait, go in a Spool, which
// overflows to disk. Bytes that must be in memory at once, to be parsed or
// encoded, are first claimed with Hold, which waits for room. A request has one
// claim at a time and gives it up before it waits for another, so requests can't
// deadlock.
package budget

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// freeBytes is what a request may hold unclaimed, so that small ones never wait behind large ones.
const freeBytes = 256 << 10

// diskFactor is how many times the budget all spools together may have on disk.
const diskFactor = 32

// Budget is one server's. The nil Budget bounds nothing.
type Budget struct {
	claimable int64
	claims    *semaphore.Weighted
	claimed   atomic.Int64

	mostPages  int64
	pages      atomic.Int64 // that spools have in memory
	kept       atomic.Int64 // bytes, that small spools have in memory for long
	mostOnDisk int64
	onDisk     atomic.Int64
	newFile    func() (File, error)
}

// New returns a budget of that many bytes, a quarter of them for spools. Those
// overflow into the files that newFile makes.
func New(bytes int64, newFile func() (File, error)) *Budget {
	claimable := bytes - bytes/4
	return &Budget{
		claimable: claimable, claims: semaphore.NewWeighted(claimable),
		mostPages: bytes / 4 / pageSize, mostOnDisk: diskFactor * bytes, newFile: newFile,
	}
}

// Used returns the bytes that are claimed, or that spools have in memory.
func (b *Budget) Used() int64 { return b.claimed.Load() + b.pages.Load()*pageSize + b.kept.Load() }

// An account is one request's claim.
type account struct {
	budget *Budget

	mu     sync.Mutex
	held   int64
	closed bool
}

type accountKey struct{}

// Open returns a context for one request, and a function that ends its claim for good.
func (b *Budget) Open(ctx context.Context) (_ context.Context, end func()) {
	if b == nil {
		return ctx, func() {}
	}
	a := &account{budget: b}
	return context.WithValue(ctx, accountKey{}, a), func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.closed = true
		a.shrink(0)
	}
}

// Hold makes bytes the claim of ctx's request, in place of its last. It waits only
// if that is more. The largest claim leaves a quarter for others.
func Hold(ctx context.Context, bytes int64) error {
	a, ok := ctx.Value(accountKey{}).(*account)
	if !ok {
		return nil
	}
	if bytes <= freeBytes {
		bytes = 0
	}
	bytes = min(bytes, a.budget.claimable/4*3)
	a.mu.Lock()
	if bytes <= a.held {
		a.shrink(bytes)
		a.mu.Unlock()
		return nil
	}
	a.shrink(0)
	closed := a.closed
	a.mu.Unlock()

	if closed {
		return a.budget.waitForRoom(ctx, bytes)
	}
	if a.budget.claims.Acquire(ctx, bytes) != nil {
		return context.Cause(ctx)
	}
	a.budget.claimed.Add(bytes)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held += bytes
	if a.closed {
		a.shrink(0)
	}
	return nil
}

// waitForRoom is for work that has outlived its request, as MCP's calls do. Nobody
// would release its claim, so it only waits its turn, and not for ever: a later
// request of its client may hold what it waits for.
func (b *Budget) waitForRoom(ctx context.Context, bytes int64) error {
	patient, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if b.claims.Acquire(patient, bytes) == nil {
		b.claims.Release(bytes)
	}
	return context.Cause(ctx)
}

// Release ends the claim of ctx's request, once nothing refers to the memory.
func Release(ctx context.Context) {
	_ = Hold(ctx, 0) // never waits
}

func (a *account) shrink(to int64) {
	if freed := a.held - to; freed > 0 {
		a.budget.claimed.Add(-freed)
		a.budget.claims.Release(freed)
		a.held = to
	}
}
