package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"glovebox/internal/engine/snapshot"
	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/store"
)

const maxCheckpoints = 100

// Checkpoint is a point that a session can be rolled back to.
type Checkpoint struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created_at"`
}

// A moment is a session's files, and the version of each interpreter's variables.
type moment struct {
	files    []snapshot.File
	omitted  []string
	versions map[string]*version
}

func momentOf(state *snapshot.State) moment {
	m := moment{files: state.Files, omitted: state.Omitted, versions: map[string]*version{}}
	for name, variables := range state.Variables {
		if language := guest.LookupInstance(name); language != nil && variables != nil {
			m.versions[name] = &version{language: language, cells: variables.Cells}
			m.versions[name].saved.Store(variables)
		}
	}
	return m
}

// state is for a moment whose versions have all been saved.
func (m moment) state() *snapshot.State {
	state := &snapshot.State{Files: m.files, Omitted: m.omitted, Variables: map[string]*snapshot.Variables{}}
	for name, v := range m.versions {
		state.Variables[name] = v.saved.Load()
	}
	return state
}

func (m moment) unsaved() []*version {
	return slices.DeleteFunc(slices.Collect(maps.Values(m.versions)), func(v *version) bool { return v.saved.Load() != nil })
}

// capture needs the turn.
func (r *resident) capture() (m moment, err error) {
	m.versions = maps.Clone(r.versions)
	m.files, m.omitted, err = r.box.CaptureFiles(r.chunks)
	return m, err
}

// A checkpoint is in memory until it has been encoded. From then on only its parked
// versions are, since a hundred lists of files would take too much of the server's own.
type checkpoint struct {
	Checkpoint

	mu     sync.Mutex
	held   moment
	stored snapshot.Blob   // nil until it has been encoded
	chunks map[string]bool // that it needs; nil until they are known
}

func (c *checkpoint) load(ctx context.Context, r *resident) (moment, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stored == nil {
		return c.held, nil
	}
	state, err := r.loadState(ctx, c.stored)
	if err != nil {
		return moment{}, err
	}
	m := momentOf(state)
	maps.Copy(m.versions, c.held.versions)
	return m, nil
}

// versions leaves out those that are only stored.
func (c *checkpoint) versions() []*version {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.held.versions))
}

// shrink needs the turn. It reports whether the checkpoint has been encoded.
func (c *checkpoint) shrink() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stored != nil {
		c.held = moment{versions: maps.Clone(c.held.versions)}
		maps.DeleteFunc(c.held.versions, func(_ string, v *version) bool { return !v.isParked() })
	}
	return c.stored != nil
}

// encode returns the checkpoint's stored form, and adds the chunks that it needs to live.
func (c *checkpoint) encode(ctx context.Context, r *resident, live map[string]bool) (snapshot.Blob, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.chunks == nil {
		var err error
		state, stored := c.held.state(), c.stored
		if stored == nil {
			stored, err = state.Encode(r.chunks)
		} else if state, err = r.loadState(ctx, stored); errors.Is(err, store.ErrDamagedChunk) {
			state, err = &snapshot.State{}, nil // a rollback will say so
		}
		if err != nil {
			return nil, err
		}
		c.stored, c.chunks, c.held.files = stored, map[string]bool{}, nil
		stored.AddChunks(c.chunks)
		state.AddChunks(c.chunks)
	}
	maps.Copy(live, c.chunks)
	return c.stored, nil
}

// checkpointVersions returns those of all checkpoints, the oldest first.
func (r *resident) checkpointVersions() (all []*version) {
	for _, c := range r.checkpoints {
		all = append(all, c.versions()...)
	}
	return all
}

func (r *resident) inCheckpoint(v *version) bool { return slices.Contains(r.checkpointVersions(), v) }

func (r *resident) unsavedInCheckpoints() []*version {
	return slices.DeleteFunc(r.checkpointVersions(), func(v *version) bool { return v.saved.Load() != nil })
}

// keep returns the present moment, and makes sure that these versions outlive the next
// cell: as a parked fork, which is exact, or else as a snapshot. It needs the turn.
func (r *resident) keep(ctx context.Context, versions ...*version) (moment, error) {
	for _, v := range versions {
		r.park(v)
		if err := r.saveUnlessParked(ctx, v); err != nil {
			return moment{}, err
		}
		v.wanted = v.isParked()
	}
	return r.capture()
}

func (r *resident) writeNow(ctx context.Context, v *version) error {
	r.saving.Lock()
	defer r.saving.Unlock()
	err := errWriterFailed
	for errors.Is(err, errWriterFailed) && v.saved.Load() == nil {
		writers := r.newWriters([]*version{v})
		r.box.WithHeadroom(func() { err = writers.run(ctx) }, nil)
	}
	if v.saved.Load() != nil {
		return nil
	}
	return err
}

// goBack returns the session to a moment. It needs the turn, and all of files.
func (r *resident) goBack(ctx context.Context, m moment) error {
	var changed []*guest.Language
	for _, language := range r.interpreters(m) {
		now, then := r.versions[language.Name], m.versions[language.Name]
		if now == then && r.holder(language) != nil {
			continue
		}
		switch p := r.holder(language); {
		case p != nil && now != nil && now.isParked() && then != nil && then.isParked():
			p.Discard() // it could be forked, so it has no thread or child that may still be writing a file
		case then == nil || then.isParked() || then.saved.Load() == nil || len(then.saved.Load().Lost) == 0:
			r.box.Kill(language.Session)
		default: // a process that has what the snapshot lacks is kept, and loads the rest
		}
		delete(r.holders, language.Name)
		if then != nil && (then.isParked() || r.box.Existing(language.Session) != nil) {
			changed = append(changed, language)
		}
	}
	left := r.versions
	r.versions, r.untold.Restarted = maps.Clone(m.versions), nil
	r.unpark(left)
	if err := r.box.RestoreFiles(ctx, m.files, m.omitted, r.chunks); err != nil {
		return err
	}
	for _, language := range changed {
		if v := r.versions[language.Name]; v.isParked() { // the fork takes over, and leaves another in its place
			r.box.Adopt(language.Session, v.parked)
			r.holders[language.Name], v.parked = v.parked, nil
			r.parkAfterReply(v)
		}
		if _, err := r.interpreter(ctx, language); err != nil {
			return err
		}
	}
	return nil
}

// Checkpoint marks the present, so that Rollback can return to it.
func (s *Session) Checkpoint(ctx context.Context) (made Checkpoint, err error) {
	err = s.inTurn(ctx, func(ctx context.Context, r *resident) error {
		if len(r.checkpoints) >= maxCheckpoints {
			return fault.Invalid.Errorf("the session has its limit of %d checkpoints: delete one", maxCheckpoints)
		}
		if err := r.files.Acquire(ctx, maxUsers); err != nil {
			return context.Cause(ctx)
		}
		defer r.files.Release(maxUsers)
		return r.change(ctx, func() error {
			defer r.measure()
			if err := cmp.Or(r.makeRoom(ctx, 0), r.boundParked(ctx), r.boundUnsaved(ctx)); err != nil {
				return err
			}
			r.forgetDead()
			r.forgetStale()
			m, err := r.keep(ctx, slices.Collect(maps.Values(r.versions))...)
			if err != nil {
				r.unpark(r.versions)
				return err
			}
			made = Checkpoint{store.NewID("ckpt_"), time.Now().UTC()}
			r.checkpoints = append(r.checkpoints, &checkpoint{Checkpoint: made, held: m})
			return nil
		})
	})
	return made, err
}

// boundUnsaved saves the session if checkpoints come more quickly than it saves itself.
func (r *resident) boundUnsaved(ctx context.Context) error {
	if unsaved := slices.DeleteFunc(slices.Clone(r.checkpoints), (*checkpoint).shrink); len(unsaved) < maxParked {
		return nil
	}
	r.saving.Lock()
	defer r.saving.Unlock()
	return r.saveNow(ctx)
}

// Checkpoints lists the session's, the oldest first.
func (s *Session) Checkpoints(ctx context.Context) (all []Checkpoint, err error) {
	err = s.inTurn(ctx, func(_ context.Context, r *resident) error {
		for _, c := range r.checkpoints {
			all = append(all, c.Checkpoint)
		}
		return nil
	})
	return all, err
}

// withCheckpoint changes the session by one of its checkpoints.
func (s *Session) withCheckpoint(ctx context.Context, id string, work func(context.Context, *resident, *checkpoint) error) error {
	return s.inTurn(ctx, func(ctx context.Context, r *resident) error {
		i := slices.IndexFunc(r.checkpoints, func(c *checkpoint) bool { return c.ID == id })
		if i < 0 {
			return fault.NotFound.Errorf("the session has no checkpoint %.100q", id)
		}
		defer r.measure()
		s.info = r.info()
		return r.change(ctx, func() error { return work(ctx, r, r.checkpoints[i]) })
	})
}

// DeleteCheckpoint frees what only that checkpoint needed.
func (s *Session) DeleteCheckpoint(ctx context.Context, id string) error {
	return s.withCheckpoint(ctx, id, func(_ context.Context, r *resident, c *checkpoint) error {
		r.checkpoints = slices.DeleteFunc(slices.Clone(r.checkpoints), func(other *checkpoint) bool { return other == c })
		for _, v := range c.versions() {
			r.unpark(map[string]*version{v.language.Name: v})
		}
		return nil
	})
}

// Rollback returns the variables and files to a checkpoint. The role and the frames stay as they are.
func (s *Session) Rollback(ctx context.Context, id string) error {
	return s.withCheckpoint(ctx, id, func(ctx context.Context, r *resident, c *checkpoint) error {
		m, err := c.load(ctx, r)
		if errors.Is(err, store.ErrDamagedChunk) {
			return fault.Invalid.Errorf("the checkpoint can't be returned to: %w", err)
		} else if err != nil {
			return err
		}
		for _, v := range m.versions {
			if saved := v.saved.Load(); !v.isParked() && (saved == nil || slices.Contains(saved.Lost, allVariables)) {
				return fault.Invalid.Errorf("the checkpoint can't be returned to: its process was killed before it was saved, as when memory runs out")
			}
		}
		if err := r.files.Acquire(ctx, maxUsers); err != nil {
			return context.Cause(ctx)
		}
		defer r.files.Release(maxUsers)
		r.forgetStale()
		// A caller that hangs up must not leave it half done.
		return r.goBack(context.WithoutCancel(ctx), m)
	})
}
