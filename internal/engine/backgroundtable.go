package engine

import (
	"container/list"
	"context"
	"maps"
	"slices"
	"sync"

	"glovebox/internal/engine/admission"
	"glovebox/internal/engine/pool"
	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// runOverhead is what a run counts for besides its text, which also bounds how many results are kept.
const runOverhead = 64 << 10

// runTable holds the background runs, and keeps each key and tenant to its share of them.
// Its lock is taken after a run's own.
type runTable struct {
	limits Limits

	mu         sync.Mutex
	byID       map[string]*Background
	unfinished admission.Tally
	bytes      admission.Tally
	waiting    int
	read       list.List // the finished runs whose end someone has had, the first read first
	stopping   bool      // nobody can answer a call any more
	closed     bool
	working    sync.WaitGroup
}

// account is what the table has counted of one run.
type account struct {
	bytes, roundBytes int64
	waiting           bool
	read              *list.Element
}

var errServerStopping = waitEnded{StatusInterrupted, 130, "Interrupted", "the server stopped before the run had finished"}

func newRunTable(limits Limits) *runTable {
	return &runTable{limits: limits, byID: map[string]*Background{}, unfinished: admission.NewTally(), bytes: admission.NewTally()}
}

func (t *runTable) find(id string) *Background {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byID[id]
}

func (t *runTable) all() []*Background {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.byID))
}

func (t *runTable) load() (unfinished, waiting int, bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.unfinished.Total, t.waiting, int64(t.bytes.Total)
}

// add takes in a run that is starting, whose input has that many bytes.
func (t *runTable) add(b *Background, inputBytes int64) error {
	if err := t.makeRoom(b.owner, 1); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	const full = "%s has its limit of %d runs in the background or waiting for tools (limits.%s): let one end, or cancel it"
	switch o, l := b.owner, t.limits; {
	case t.closed || t.stopping:
		return pool.ErrClosed
	case t.unfinished.Tenants[o] >= l.TenantRuns:
		return fault.Busy.Errorf(full, "this tenant", l.TenantRuns, "tenant_runs")
	case t.unfinished.Keys[o.Key] >= l.KeyRuns:
		return fault.Busy.Errorf(full, "this key", l.KeyRuns, "key_runs")
	case t.unfinished.Total >= l.Runs:
		return fault.Busy.Errorf(full, "the server", l.Runs, "runs")
	}
	t.byID[b.id] = b
	t.unfinished.Add(b.owner, 1)
	t.working.Add(1)
	t.addBytes(b, runOverhead+inputBytes)
	return nil
}

// makeRoom forgets results that have been read, until o is within that many shares. One that nobody has read is never given up.
func (t *runTable) makeRoom(o store.Owner, shares int) error {
	for {
		spare, full := t.spare(o, shares)
		if spare == nil {
			return full
		}
		spare.Forget()
	}
}

// spare returns an error if o has used its share, and then a run that it could do without, if there is one.
func (t *runTable) spare(o store.Owner, shares int) (*Background, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	holder, share, inTheWay := "the server's", shares*t.limits.KeptResultsMB<<20, anyOwner
	switch {
	case t.bytes.Tenants[o] >= share/2:
		holder, share, inTheWay = "this tenant's", share/2, func(other store.Owner) bool { return other == o }
	case t.bytes.Keys[o.Key] >= share/4*3:
		holder, share, inTheWay = "this key's", share/4*3, func(other store.Owner) bool { return other.Key == o.Key }
	case t.bytes.Total < share:
		return nil, nil
	}
	full := fault.Busy.Errorf("%s background runs and their unread results take all of their %d KiB (limits.results_size): "+
		"get or delete some of them", holder, share>>10)
	for entry := t.read.Front(); entry != nil; entry = entry.Next() {
		if b := entry.Value.(*Background); inTheWay(b.owner) {
			return b, full
		}
	}
	return nil, full
}

func (t *runTable) addBytes(b *Background, bytes int64) {
	if t.byID[b.id] == b {
		b.account.bytes += bytes
		t.bytes.Add(b.owner, int(bytes))
	}
}

func (t *runTable) charge(b *Background, bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.addBytes(b, bytes)
}

// beginWait counts a run as waiting, with calls of that size. Small ones are part of its overhead.
func (t *runTable) beginWait(b *Background, bytes int64) error {
	if bytes > runOverhead {
		if err := t.makeRoom(b.owner, 2); err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stopping {
		return errServerStopping
	}
	t.waiting++
	b.account.waiting, b.account.roundBytes = true, bytes
	t.addBytes(b, bytes)
	return nil
}

func (t *runTable) endWait(b *Background) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiting--
	b.account.waiting = false
	t.addBytes(b, -b.account.roundBytes)
}

// finish counts a run as ended, and as keeping that many bytes.
func (t *runTable) finish(b *Background, bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unfinished.Add(b.owner, -1)
	t.addBytes(b, runOverhead+bytes-b.account.bytes)
	t.working.Done()
}

func (t *runTable) markRead(b *Background) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if b.account.read == nil && t.byID[b.id] == b {
		b.account.read = t.read.PushBack(b)
	}
}

func (t *runTable) remove(b *Background) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.addBytes(b, -b.account.bytes)
	delete(t.byID, b.id)
	if b.account.read != nil {
		t.read.Remove(b.account.read)
	}
}

func (t *runTable) close() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	for _, b := range t.all() {
		b.Forget()
	}
	t.working.Wait()
}

// RunsPending reports whether a background run is in progress, or has a result that nobody has read.
func (e *Engine) RunsPending() bool {
	e.runs.mu.Lock()
	defer e.runs.mu.Unlock()
	return len(e.runs.byID) > e.runs.read.Len()
}

// FinishRuns is for a server that takes no more requests. It interrupts the runs that wait
// for tools, lets the others go on until ctx ends, and then interrupts those.
func (e *Engine) FinishRuns(ctx context.Context) {
	t := e.runs
	t.mu.Lock()
	t.stopping = true
	waiting := slices.DeleteFunc(slices.Collect(maps.Values(t.byID)), func(b *Background) bool { return !b.account.waiting })
	t.mu.Unlock()
	for _, b := range waiting {
		b.stop(errServerStopping)
	}
	defer context.AfterFunc(ctx, func() {
		for _, b := range t.all() {
			b.stop(errServerStopping)
		}
	})()
	t.working.Wait()
}

// DropRuns ends and forgets an owner's background runs, ahead of the removal of all that it has stored.
func (e *Engine) DropRuns(o store.Owner) {
	own := slices.DeleteFunc(e.runs.all(), func(b *Background) bool { return b.owner != o })
	for _, b := range own {
		b.Forget()
	}
	for _, b := range own {
		<-b.ended
	}
}
