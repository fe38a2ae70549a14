package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"glovebox/internal/engine/process"
	"glovebox/internal/engine/snapshot"
	"glovebox/internal/guest"
	"glovebox/internal/store"
)

const (
	// longestAwake is how long an idle session stays awake to keep a variable that can't be saved.
	longestAwake = 24 * time.Hour
	// roomPatience is how long a session waits for others to become idle, so that they can make room.
	roomPatience = 10 * time.Second
)

// Sleep saves the session, and gives its memory back.
func (s *Session) Sleep(ctx context.Context) error {
	return s.use(ctx, func(ctx context.Context, r *resident) error {
		err := r.inTurn(ctx, func() error { return r.sleep(ctx, true) })
		s.info = r.info()
		return err
	})
}

// sleep needs the turn. Unless it is forced, it leaves awake a session that would lose a variable.
func (r *resident) sleep(ctx context.Context, force bool) error {
	if !r.awake.Load() {
		return nil
	}
	r.commands.stop(ctx, errSuspended) // first, or what they write during the save would be lost
	if err := r.files.Acquire(ctx, maxUsers); err != nil {
		return context.Cause(ctx)
	}
	defer r.files.Release(maxUsers)
	r.saving.Lock()
	defer r.saving.Unlock()
	if err := r.saveNow(ctx); err != nil || r.lossy.Load() && !force {
		return err
	}
	r.leaveBox()
	return nil
}

func (r *resident) leaveBox() {
	r.awake.Store(false)
	r.box.Empty()
	r.watches.remove(func(string, *watch) bool { return true })
	r.versions, r.holders, r.checkpoints = nil, nil, nil
	r.engine.sessions.markAsleep(r)
}

// wake gives a sleeping session a jail, its files, and a process for language. It needs
// the turn. Each language's variables are loaded only when that is first used.
func (r *resident) wake(ctx context.Context, language *guest.Language) (err error) {
	if r.awake.Load() {
		return r.box.Unthrottle()
	}
	defer func() {
		if err != nil {
			r.leaveBox()
		}
	}()
	if err := r.makeRoom(ctx, sessionOverhead); err != nil {
		return err
	}
	var body sessionBody
	if !r.isNew {
		r.recordMu.Lock()
		body = r.body
		r.recordMu.Unlock()
	}
	r.untold, r.holders = body.Untold, map[string]*process.Process{}
	state, err := r.loadState(ctx, body.State)
	if errors.Is(err, store.ErrDamagedChunk) {
		state, r.untold.RolledBack = &snapshot.State{}, true
		r.box.Warn("the session's stored state is damaged, so it has started again with no variables or files")
	} else if err != nil {
		return err
	}
	if _, err := r.box.Process(ctx, language.Session); err != nil {
		return err
	}
	// Its cost is known only now, and a whole burst may have been let in meanwhile.
	if err := r.makeRoom(ctx, r.box.Memory()+state.FileBytes()); err != nil {
		return err
	}
	if len(state.Files)+len(state.Omitted) > 0 {
		if err := r.box.RestoreFiles(ctx, state.Files, state.Omitted, r.chunks); err != nil {
			return err
		}
	}
	r.box.RestoreGrants(ctx, state.Grants)
	r.versions = momentOf(state).versions
	for _, stored := range body.Checkpoints {
		r.checkpoints = append(r.checkpoints, &checkpoint{Checkpoint: stored.Checkpoint, stored: stored.State})
	}
	r.isNew = false
	r.awake.Store(true)
	return nil
}

func (r *resident) loadState(ctx context.Context, blob snapshot.Blob) (*snapshot.State, error) {
	state, err := snapshot.Decode(ctx, r.chunks, blob)
	if err == nil {
		stored := map[string]bool{}
		blob.AddChunks(stored)
		state.AddChunks(stored)
		r.chunks.Expect(stored)
	}
	return state, err
}

// whenIdle ends a session that has expired, and puts any other to sleep.
func (r *resident) whenIdle() {
	if !r.engine.sessions.pinIdle(r) {
		r.lookAgain(time.Second) // in case its user is the engine itself, which doesn't set the timer
		return
	}
	defer r.release()
	idle := time.Since(r.info().LastUsed)
	if idle >= r.settings.IdleTimeout {
		(&Session{r.engine, store.Caller{Owner: r.owner}, SessionInfo{ID: r.id}}).Close()
		return
	}
	var err error
	if draining := r.engine.sessions.isDraining(); draining || idle >= r.engine.limits.SleepAfter {
		err = r.inTurn(r.life, func() error { return r.sleep(r.life, draining || idle >= longestAwake) })
	}
	if err != nil && idle >= longestAwake && r.life.Err() == nil {
		r.engine.log.Warn("a session that could not be saved for a day has lost its last changes", "error", err)
		r.drop(errTakenOver)
	}
	r.lookAgain(min(r.settings.IdleTimeout-idle, max(longestAwake-idle, time.Minute), max(r.engine.limits.SleepAfter, idle)))
	r.throttle()
}

func (r *resident) lookAgain(delay time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() == nil {
		r.idleTimer.Reset(delay)
	}
}

// makeRoom charges r for more memory, and puts other sessions to sleep if there is none.
// A call that only might allocate asks for no bytes, and is refused only if
// idle sessions are in the way and can't be saved.
func (r *resident) makeRoom(ctx context.Context, bytes int64) error {
	tried := map[*resident]bool{r: true}
	for deadline, unsaved := time.Now().Add(roomPatience), false; ; {
		rivals, full := r.engine.sessions.grow(r, bytes)
		if rivals == nil {
			return full
		}
		found, err := r.engine.evictOne(ctx, rivals, tried)
		unsaved = unsaved || err != nil
		switch {
		case found:
		case bytes == 0 && !unsaved:
			return nil
		case unsaved || time.Now().After(deadline):
			return full
		default:
			select {
			case <-time.After(20 * time.Millisecond):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
}

// evictOne puts one idle session to sleep: the longest idle of those that lose nothing
// by it, or else of the rest. It passes over those in skip, to which it adds one that fails.
func (e *Engine) evictOne(ctx context.Context, among func(store.Owner) bool, skip map[*resident]bool) (found bool, err error) {
	type candidate struct {
		*resident
		lossy    int
		lastUsed time.Time
	}
	var candidates []candidate
	for _, r := range e.sessions.all() {
		if r.awake.Load() && among(r.owner) && !skip[r] {
			c := candidate{resident: r, lastUsed: r.info().LastUsed}
			if r.lossy.Load() {
				c.lossy = 1
			}
			candidates = append(candidates, c)
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Or(a.lossy-b.lossy, a.lastUsed.Compare(b.lastUsed)) })
	for _, c := range candidates {
		if !e.sessions.pinIdle(c.resident) {
			continue
		}
		// Waiting for its turn while holding our own could deadlock, if a call of its has just come.
		if found = c.tryTurn(); found {
			// Only its save may show that it would lose something. It then goes to the back.
			if err = c.sleep(c.life, c.lossy == 1); err != nil {
				skip[c.resident] = true
			}
			c.endTurn()
			c.throttle()
		}
		if c.release(); found {
			return true, cmp.Or(err, context.Cause(ctx))
		}
	}
	return false, nil
}

// relieveMemory puts sessions to sleep, in the background, until the rest are within their limit.
func (e *Engine) relieveMemory() {
	if !e.sessions.overBudget() || !e.relieving.TryLock() {
		return
	}
	go func() {
		defer e.relieving.Unlock()
		for skip, found := map[*resident]bool{}, true; found && e.sessions.overBudget(); {
			found, _ = e.evictOne(context.Background(), anyOwner, skip) // its next Execution has the failure
		}
	}()
}

// DrainSessions has each session sleep as soon as it is idle, from now on, so that other replicas can take it.
func (e *Engine) DrainSessions() {
	e.sessions.mu.Lock()
	e.sessions.draining = true
	e.sessions.mu.Unlock()
	for _, r := range e.sessions.all() {
		r.lookAgain(0)
	}
}

// SleepSessions puts every session to sleep, and reports those that could not be saved.
func (e *Engine) SleepSessions(ctx context.Context) error {
	var all errgroup.Group
	all.SetLimit(savesAtOnce())
	for _, r := range e.sessions.all() {
		all.Go(func() error {
			pinned, arrived, err := e.sessions.pin(ctx, store.Caller{Owner: r.owner}, r.id)
			if arrived != nil {
				return arrived(nil, nil) // it has gone to sleep by itself
			} else if err != nil {
				return err
			}
			defer pinned.release()
			return pinned.inTurn(ctx, func() error { return pinned.sleep(ctx, true) })
		})
	}
	return all.Wait()
}
