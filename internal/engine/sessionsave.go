package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"glovebox/internal/engine/admission"
	"glovebox/internal/engine/snapshot"
	"glovebox/internal/store"
)

const (
	// A session is saved once it has been idle for saveAfter. One that is never that idle is
	// saved every saveAtLatest, or less often if saving would take over a tenth of its time.
	saveAfter    = 2 * time.Second
	saveAtLatest = 5 * time.Second
	// saveAgain is the pause after a failure of the store.
	saveAgain = 15 * time.Second
)

func savesAtOnce() int { return 4 * runtime.GOMAXPROCS(0) }

// newSaveQueue shares the saves in the background among owners, as runs are shared.
func newSaveQueue() *admission.Queue {
	n := savesAtOnce()
	return admission.New(admission.Limits{Concurrency: n, KeyConcurrency: n * 3 / 4, TenantConcurrency: n / 4, Queue: math.MaxInt, QueueTimeout: time.Hour})
}

func (r *resident) saveInBackground() {
	r.mu.Lock()
	since := r.changes.since
	wait := min(time.Until(r.lastUsed.Add(saveAfter)), time.Until(since.Add(max(saveAtLatest, 10*r.saveCost))))
	r.mu.Unlock()
	if since.IsZero() {
		return
	}
	if wait <= 0 {
		wait = r.trySave()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.setThrottle(); r.life.Err() == nil && !r.changes.since.IsZero() {
		r.saveTimer.Reset(wait)
	}
}

// trySave returns when to try again, if anything is still unsaved.
func (r *resident) trySave() time.Duration {
	saves := r.engine.saves
	if saves.Enter(r.life, r.owner) != nil {
		return saveAgain
	}
	// A long cell must not keep a place from other sessions while this waits for it.
	patient, cancel := context.WithTimeout(r.life, time.Second)
	defer cancel()
	defer saves.Leave(r.owner)
	if r.takeTurn(patient) != nil {
		return saveAfter
	}
	endTurn := sync.OnceFunc(r.endTurn)
	defer endTurn()
	if !r.awake.Load() || !r.saving.TryLock() {
		return saveAfter
	}
	defer r.saving.Unlock()
	switch err := r.save(r.life, endTurn); {
	case errors.Is(err, errWriterFailed):
		return 0
	case err != nil:
		return saveAgain
	}
	return saveAfter
}

// saveNow needs the turn and saving, and keeps them.
func (r *resident) saveNow(ctx context.Context) error {
	r.forgetStale()
	for {
		if err := r.save(ctx, func() {}); !errors.Is(err, errWriterFailed) {
			return err
		}
	}
}

// A draft is all that a save needs from the session, taken in one turn.
type draft struct {
	taken       time.Time
	changes     int
	now         moment
	checkpoints []*checkpoint
	grants      snapshot.Grants
	untold      untold
}

// save makes the session durable. It needs the turn and saving. Where forks can write
// the variables, it calls endTurn as soon as they have been made, so that no call waits.
func (r *resident) save(ctx context.Context, endTurn func()) (err error) {
	defer func() { r.noteSave(err) }()
	if err := r.box.Unthrottle(); err != nil {
		return err
	}
	r.chunks.Mark()
	r.forgetDead()
	for _, c := range r.checkpoints {
		c.shrink()
	}
	r.untold.Warnings = addNew(r.untold.Warnings, r.box.TakeWarnings()...)
	r.mu.Lock()
	d := draft{taken: time.Now(), changes: r.changes.count}
	r.mu.Unlock()
	if d.now, err = r.capture(); err != nil {
		return err
	}
	d.checkpoints, d.grants, d.untold = slices.Clone(r.checkpoints), r.box.Grants(), r.untold

	writers := r.newWriters(append(d.now.unsaved(), r.unsavedInCheckpoints()...))
	if writers.needTurn {
		r.box.WithHeadroom(func() { err = writers.run(ctx) }, nil)
	}
	r.mu.Lock()
	r.saveCost = time.Since(d.taken)
	r.mu.Unlock()
	if endTurn(); !writers.needTurn {
		err = writers.run(ctx)
	}
	if err != nil {
		return err
	}
	return r.commit(ctx, d)
}

func (r *resident) noteSave(err error) {
	if errors.Is(err, errWriterFailed) || errors.Is(err, context.Canceled) || r.life.Err() != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && r.saveFailure == nil {
		r.engine.log.Warn("a session could not be saved", "error", err)
	}
	r.saveFailure = err
}

// commit stores the chunks of a draft, and then the record that makes them the session's state.
func (r *resident) commit(ctx context.Context, d draft) error {
	live := map[string]bool{}
	state := d.now.state()
	state.Grants = d.grants
	state.AddChunks(live)
	blob, err := state.Encode(r.chunks)
	if err != nil {
		return err
	}
	blob.AddChunks(live)
	var checkpoints []storedCheckpoint
	for _, c := range d.checkpoints {
		stored, err := c.encode(ctx, r, live)
		if err != nil {
			return err
		}
		checkpoints = append(checkpoints, storedCheckpoint{c.Checkpoint, stored})
	}
	r.lossy.Store(slices.ContainsFunc(slices.Collect(maps.Values(state.Variables)), func(v *snapshot.Variables) bool { return len(v.Lost) > 0 }))
	r.chunks.Forget(live)
	if err := r.chunks.Flush(ctx, live); err != nil {
		return err
	}

	var caughtUp bool
	hasCommands := len(r.commands.all()) > 0 // which go on writing
	err = r.writeRecord(ctx, func(_ *store.Session, body *sessionBody) {
		r.mu.Lock()
		defer r.mu.Unlock()
		// From here on, a change has to mark the record again.
		if caughtUp = r.changes.count == d.changes && r.changes.inProgress == 0; caughtUp {
			r.changes.marker = nil
		}
		body.Saved, body.State, body.Checkpoints, body.Untold = d.taken.UTC(), blob, checkpoints, d.untold
		body.Unsaved = !caughtUp || hasCommands
	})
	if err != nil {
		return err
	}
	r.mu.Lock()
	if r.changes.since = d.taken; r.changes.count == d.changes && caughtUp {
		r.changes.since = time.Time{}
	}
	r.mu.Unlock()
	if err := r.chunks.Prune(ctx, live, r.surelyHeld); err != nil && ctx.Err() == nil { // the next save tries again
		r.engine.log.Warn("a session's old chunks could not be removed", "error", err)
	}
	return nil
}

// Branch makes a new session, asleep, with a copy of this one's variables, files and frames.
func (s *Session) Branch(ctx context.Context) (*Session, error) {
	return s.BranchAs(ctx, BranchOptions{})
}

// BranchOptions say how a branch differs from its original.
type BranchOptions struct {
	Terms Terms // it has none of the original's
	// Offline takes the network away. Nothing gives it back.
	Offline bool
}

// BranchAs is Branch, with options.
func (s *Session) BranchAs(ctx context.Context, o BranchOptions) (branch *Session, err error) {
	err = s.use(ctx, func(ctx context.Context, r *resident) error {
		if err := r.takeTurn(ctx); err != nil {
			return err
		}
		if r.files.Acquire(ctx, maxUsers) != nil {
			r.endTurn()
			return context.Cause(ctx)
		}
		r.saving.Lock() // which also keeps the chunks from being pruned while they are copied
		defer r.saving.Unlock()
		var err error
		if r.awake.Load() {
			err = r.saveNow(ctx)
		}
		r.files.Release(maxUsers)
		if r.endTurn(); err != nil {
			return err
		}
		record, err := r.copy(ctx, o)
		if err != nil {
			return err
		}
		info, err := s.engine.describeRecord(ctx, record)
		branch = &Session{s.engine, s.caller, info}
		return err
	})
	return branch, err
}

// copy stores the session's saved state under a new id.
func (r *resident) copy(ctx context.Context, o BranchOptions) (record store.Session, err error) {
	st := r.engine.store
	r.recordMu.Lock()
	own := r.body
	r.recordMu.Unlock()
	record = st.NewSession(r.owner)
	record.Lineage, record.Expires = r.box.Lineage(), o.Terms.expiry(record.Created, r.settings.IdleTimeout)
	chunks := st.Chunks(r.owner, record.ID)
	defer func() {
		if chunks.Mark(); err != nil {
			chunks.Forget(nil)
			err = cmp.Or(err, st.DeleteSession(context.WithoutCancel(ctx), r.owner, record.ID))
		}
	}()
	state, err := r.loadState(ctx, own.State)
	if err != nil {
		return record, err
	}
	names := map[string]bool{}
	for i := range state.Files {
		state.Files[i].Version = "" // what the branch replaces, the original still has
	}
	state.AddChunks(names)
	var content []byte
	for name := range names {
		content, err = r.chunks.Read(ctx, name, content)
		if err == nil {
			_, err = chunks.Add(content)
		}
		if err != nil && !errors.Is(err, store.ErrDamagedChunk) { // the branch will name what it lacks
			return record, err
		}
	}
	blob, err := state.Encode(chunks)
	if err != nil {
		return record, err
	}
	blob.AddChunks(names)
	if err := chunks.Flush(ctx, names); err != nil {
		return record, err
	}
	own.Settings.Offline = own.Settings.Offline || o.Offline
	body := sessionBody{Settings: own.Settings, Terms: o.Terms, LastUsed: record.Created, Saved: own.Saved, State: blob, Untold: own.Untold}
	if record.Body, err = json.Marshal(body); err != nil {
		return record, err
	}
	err = st.PutSession(ctx, &record)
	return record, err
}
