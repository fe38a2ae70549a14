package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"glovebox/internal/engine/box"
	"glovebox/internal/engine/process"
	"glovebox/internal/guest"
	"glovebox/internal/store"
)

const (
	// throttleAfter is how long after a call a session's background threads lose their CPU.
	throttleAfter = 200 * time.Millisecond
	// maxUsers bounds the calls that one session has in progress or waiting.
	maxUsers = 256
)

// resident is a session that this process holds. It is awake while its box has a jail.
// Once it is asleep and nobody is using it, it goes back to being only a record.
//
// Its locks are taken in this order: turn, files, saving, recordMu, mu, and the table's.
type resident struct {
	engine   *Engine
	id       string
	owner    store.Owner
	created  time.Time
	settings SessionOptions
	box      *box.Box
	chunks   *store.Chunks
	lease    *store.Lease
	awake    atomic.Bool
	lossy    atomic.Bool // as of its last save, sleep would lose a variable

	life context.Context // ends when this process stops holding it
	end  context.CancelCauseFunc
	gone chan struct{} // closed once all that it had is freed

	// turn is held by whoever uses the box's processes. Waiters get it in order.
	turn chan struct{}
	// files is shared by work on single files, and held whole to undo or to sleep.
	files *semaphore.Weighted
	// saving is held by whoever writes variables or chunks.
	saving sync.Mutex

	// These need the turn. The maps are by the name of the interpreter's language.
	versions    map[string]*version
	holders     map[string]*process.Process // the process that has each of those in its memory
	checkpoints []*checkpoint
	toPark      []*version
	untold      untold
	isNew       bool // it has never been awake, and has nothing stored

	runningIn atomic.Pointer[guest.Language] // the interpreter of the running cell
	commands  commands
	watches   watches
	amending  sync.Mutex // is held while the terms are edited

	recordMu sync.Mutex
	record   store.Session
	body     sessionBody

	mu                                  sync.Mutex
	lastUsed, throttleDue               time.Time
	running                             *process.Run // nil between cells
	changes                             changes
	lapses                              int           // of the lease, when the record was last written
	saveCost                            time.Duration // how long the last save held the turn
	saveFailure                         error
	terms                               Terms
	termsTimer                          *time.Timer // nil if they never had a time
	idleTimer, throttleTimer, saveTimer *time.Timer

	// The table's lock guards these.
	users   int
	charged int64 // the bytes that it counts for; zero while it is asleep
}

// newResident returns one that is pinned, and not in the table yet.
func (e *Engine) newResident(record store.Session, body sessionBody) (*resident, error) {
	lease, err := e.store.Lease()
	if err != nil {
		return nil, err
	}
	record.Holder = store.Holder{ID: lease.ID, Replica: e.options.Replica}
	r := &resident{
		engine: e, id: record.ID, owner: record.Owner, created: record.Created, settings: body.Settings.options(),
		chunks: e.store.Chunks(record.Owner, record.ID), lease: lease, record: record, body: body, lastUsed: body.LastUsed,
		gone: make(chan struct{}), turn: make(chan struct{}, 1), files: semaphore.NewWeighted(maxUsers), users: 1,
	}
	r.box = e.newBox(store.Caller{Owner: record.Owner}, r.settings.Sandbox)
	r.box.Restrict(record.Lineage)
	r.life, r.end = context.WithCancelCause(context.Background())
	_, r.lapses = lease.Check()
	stopped := func(f func()) *time.Timer {
		timer := time.AfterFunc(time.Hour, f)
		timer.Stop()
		return timer
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idleTimer, r.throttleTimer, r.saveTimer = stopped(r.whenIdle), stopped(r.throttle), stopped(r.saveInBackground)
	r.setTerms(body.Terms, time.Now())
	return r, nil
}

// create starts a new session, and stores its record.
func (r *resident) create(ctx context.Context) error {
	if err := r.engine.sessions.addNew(r); err != nil {
		return err
	}
	// Other replicas find a session by its record. One server alone lets the first call wait for that.
	written := r.markUnsaved()
	r.isNew = true
	return r.inTurn(ctx, func() error {
		if err := r.engine.install(ctx, r.box, r.settings.Sandbox); err != nil {
			return err
		}
		if err := r.wake(ctx, r.language()); err != nil || r.engine.options.Replica == "" {
			return err
		}
		return written.wait(ctx)
	})
}

func (r *resident) language() *guest.Language { return guest.Lookup(string(r.settings.Language)) }

func (r *resident) reachableBy(c store.Caller) bool { return c.Reaches(r.owner, r.box.Lineage().Scope) }

func (r *resident) info() SessionInfo {
	used := r.engine.sessions.chargeOf(r)
	r.mu.Lock()
	defer r.mu.Unlock()
	options := r.settings
	options.Terms = r.terms
	return SessionInfo{
		ID: r.id, SessionOptions: options, Awake: r.awake.Load(), MemoryUsedBytes: used, Busy: r.running != nil,
		Created: r.created, LastUsed: r.lastUsed.UTC(),
	}
}

func (r *resident) takeTurn(ctx context.Context) error {
	select {
	case r.turn <- struct{}{}:
		if r.life.Err() == nil {
			return nil
		}
		r.endTurn()
	case <-r.life.Done():
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return context.Cause(r.life)
}

func (r *resident) tryTurn() bool {
	select {
	case r.turn <- struct{}{}:
		return true
	default:
		return false
	}
}

func (r *resident) endTurn() { <-r.turn }

func (r *resident) inTurn(ctx context.Context, work func() error) error {
	if err := r.takeTurn(ctx); err != nil {
		return err
	}
	defer r.throttleLater()
	defer r.parkAndEndTurn()
	return work()
}

// unpin ends a caller's use of the session, from when it counts as idle.
func (r *resident) unpin() {
	r.mu.Lock()
	r.lastUsed = time.Now()
	if r.life.Err() == nil {
		r.idleTimer.Reset(r.engine.sessions.idleDelay(r.settings.IdleTimeout))
	}
	// Only a turn puts the throttle off, or a watch's steady calls would keep the CPU for the session's threads.
	if !r.lastUsed.Before(r.throttleDue) {
		r.setThrottle()
	}
	r.mu.Unlock()
	r.release()
}

// release is unpin for the engine's own work on a session, which is no use of it.
func (r *resident) release() {
	if last := r.engine.sessions.unpin(r); last {
		r.giveBack()
	}
}

func (r *resident) throttleLater() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.setThrottle()
}

// setThrottle needs mu.
func (r *resident) setThrottle() {
	if r.life.Err() == nil {
		r.throttleDue = time.Now().Add(throttleAfter)
		r.throttleTimer.Reset(throttleAfter)
	}
}

func (r *resident) throttle() {
	if !r.tryTurn() {
		return // whoever has the turn sets the timer again
	}
	defer r.endTurn()
	if r.life.Err() != nil || !r.awake.Load() || !r.saving.TryLock() {
		return // and so does a save
	}
	defer r.saving.Unlock()
	r.measure()
	if err := r.throttleBox(); err != nil && !r.engine.pools.Closed() {
		r.engine.log.Warn("an idle session could not be throttled", "error", err)
	}
	r.engine.relieveMemory()
}

// measure needs the turn.
func (r *resident) measure() { r.engine.sessions.charge(r, r.box.Memory()+r.watches.memory()) }

func (r *resident) setRunning(run *process.Run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running = run
}

func (r *resident) interrupt() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running != nil {
		r.running.Interrupt()
	}
}

// drop stops holding the session, and saves nothing. Its calls end with cause, and
// r.gone is closed once they have. It may be called again, and with any lock but mu.
func (r *resident) drop(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() != nil {
		return
	}
	r.end(cause)
	for _, timer := range []*time.Timer{r.idleTimer, r.throttleTimer, r.saveTimer} {
		timer.Stop()
	}
	r.setTerms(r.terms, time.Now()) // which now only stops their timer
	if r.running != nil {
		r.running.Kill() // there are no variables left to give it a grace for
	}
	r.engine.sessions.remove(r, func() {
		defer close(r.gone)
		r.turn <- struct{}{} // for good
		r.saving.Lock()
		defer r.saving.Unlock()
		r.recordMu.Lock() // a write that is under way must not follow a deletion
		defer r.recordMu.Unlock()
		r.box.Close()
		r.chunks.Mark()
		r.chunks.Forget(nil)
		r.lease.Release()
	})
}
