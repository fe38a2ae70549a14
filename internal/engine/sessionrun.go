package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/fault"
)

// Run runs a cell once the calls before it are over. Ending ctx interrupts it.
func (s *Session) Run(ctx context.Context, r Request) (*Execution, error) {
	arrived, e, w := time.Now(), s.engine, s.workspace
	if err := cmp.Or(s.inherit(&r.Sandbox), e.settle(&r)); err != nil {
		return nil, err
	}
	done, err := s.use()
	if err != nil {
		return nil, err
	}
	defer done()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.life, func() { cancel(context.Cause(s.life)) })()

	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if err := cmp.Or(context.Cause(s.life), w.receive(ctx, &r)); err != nil {
		return nil, err
	}
	for _, file := range r.Files {
		if err := e.sessions.grow(s, int64(len(file.Content))); err != nil {
			return nil, err
		}
	}
	if err := e.admission.enter(ctx, w.owner); err != nil {
		return nil, err
	}
	defer e.admission.leave(w.owner)
	queued := time.Since(arrived)

	execution, err := s.execute(ctx, &r)
	if errors.Is(err, errStillborn) {
		execution, err = s.execute(ctx, &r)
	}
	if time.Since(arrived) > watchDelay { // a quicker call has had no time to take much, and putToRest follows
		s.measure()
	}
	if err != nil {
		return nil, err
	}
	execution.Restarted, s.lost = new(s.lost), false
	e.observe(execution, Observation{Owner: w.owner, Language: r.Language, Session: true, PoolHit: true, Queued: queued}, arrived)
	return execution, nil
}

func (s *Session) execute(ctx context.Context, r *Request) (*Execution, error) {
	w := s.workspace
	if err := w.box.jail.Wake(); err != nil {
		return nil, unavailable(err)
	}
	if !w.buried && (!w.box.alive() || w.box.jail.OOMKills() > w.oomKills) {
		w.bury()
		s.lost = true
	}
	if w.buried {
		if err := w.revive(ctx); err != nil {
			return nil, err
		}
	}
	setInterrupt := func(interrupt func()) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.interrupt = interrupt
	}
	defer setInterrupt(nil)
	// A session that is being deleted has no variables worth a grace.
	process := w.box.process
	defer context.AfterFunc(s.life, func() { process.Signal(unix.SIGKILL) })()
	execution, err := w.execute(ctx, r, setInterrupt)
	s.lost = s.lost || w.buried
	return execution, err
}

// inherit gives a call its session's settings, which it may repeat or narrow but not change.
func (s *Session) inherit(call *Sandbox) error {
	own := s.workspace.settings
	call.Language = cmp.Or(call.Language, own.Language)
	call.Policy = cmp.Or(call.Policy, own.Policy)
	call.MemoryMB = cmp.Or(call.MemoryMB, own.MemoryMB)
	call.Dialect = own.Dialect
	const fixed = "is fixed when a session is created, and this one's is"
	switch {
	case call.Language.runtime() != own.Language.runtime():
		return fault.Invalid.Errorf("language %s %s", fixed, own.Language)
	case call.Policy != own.Policy:
		return fault.Invalid.Errorf("policy %s %s", fixed, own.Policy)
	case call.MemoryMB != own.MemoryMB:
		return fault.Invalid.Errorf("memory_mb %s %d", fixed, own.MemoryMB)
	case call.AllowedImports == nil:
		call.AllowedImports = own.AllowedImports
	case own.AllowedImports != nil:
		for _, name := range call.AllowedImports {
			if !slices.Contains(own.AllowedImports, name) {
				return fault.Invalid.Errorf("allowed_imports has %.40q, but a call can only narrow its session's list", name)
			}
		}
	}
	return nil
}

// bury kills what is left of a session's interpreter. Its jail, files and frames stay.
func (w *workspace) bury() {
	w.buried = true
	w.box.process.Signal(unix.SIGKILL)
	if err := w.box.jail.Clear(); err != nil {
		w.engine.log.Warn("a session's processes outlived their interpreter", "error", err)
	}
}

// revive gives a session a new interpreter: in its own jail, or else in a new one.
func (w *workspace) revive(ctx context.Context) error {
	if w.respawn(ctx) != nil {
		// A caller that has gone is no reason to give up the jail.
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := w.relocate(ctx); err != nil {
			return err
		}
	}
	w.buried = false
	return nil
}

func (w *workspace) respawn(ctx context.Context) error {
	box := w.box
	template, err := w.engine.sourceFor(box.kind).get(ctx)
	if err != nil {
		return err
	}
	process, err := template.Spawn(box.jail)
	if err != nil {
		return err
	}
	fresh, err := w.engine.greet(process)
	if err != nil {
		return err
	}
	box.process.Close()
	box.interpreter, w.oomKills = fresh, box.jail.OOMKills()
	return box.limitMemory(w.settings.MemoryMB)
}

// relocate is for a jail that has died with the warden, or whose files leave no
// memory for an interpreter. The server's descriptor keeps its disk readable.
func (w *workspace) relocate(ctx context.Context) error {
	old := w.box
	w.disconnect()
	if _, err := w.open(ctx, old.kind); err != nil {
		return err
	}
	defer w.engine.discard(old)
	room, lost := old.jail.Disk.Size(), 0
	files, _ := old.jail.Disk.Files()
	for _, info := range files {
		file, err := old.jail.Disk.Open(info.Name)
		if err != nil {
			lost++
			continue
		}
		if info.Size <= room {
			room -= info.Size
			_, err = w.putFile(context.WithoutCancel(ctx), info.Name, file)
		}
		file.Close()
		if err != nil {
			lost++
		}
	}
	if lost > 0 {
		w.engine.log.Warn("a restarted session lost files", "count", lost)
	}
	return nil
}
