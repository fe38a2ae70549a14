package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"glovebox/internal/engine/process"
	"glovebox/internal/fault"
	"glovebox/internal/guest"
)

// A call that is quicker than this has had no time to take much memory, and is spared measuring it.
const quickCall = 5 * time.Millisecond

// Run runs a cell once the calls before it are over. Each language has a process
// of its own, which starts with its first cell. Ending ctx interrupts the cell.
func (s *Session) Run(ctx context.Context, request Request) (execution *Execution, err error) {
	call, err := s.newCall(ctx, request)
	if err != nil {
		return nil, err
	}
	defer call.close()
	err = s.use(ctx, func(ctx context.Context, r *resident) (err error) {
		execution, err = r.runInTurn(ctx, call)
		return err
	})
	if err != nil {
		return nil, err
	}
	return execution, nil
}

func (s *Session) newCall(ctx context.Context, request Request) (*run, error) {
	if err := s.inherit(&request.Sandbox); err != nil {
		return nil, err
	}
	return s.engine.newRun(ctx, s.caller, request, true)
}

func (r *resident) runInTurn(ctx context.Context, call *run) (execution *Execution, err error) {
	err = r.inTurn(ctx, func() error {
		language := call.language.Interpreter().Instance(call.request.Context)
		if err := r.prepare(ctx, language, call.input.fileBytes()); err != nil {
			return err
		}
		return r.change(ctx, func() (err error) {
			if call.request.Atomic || call.request.UndoIfKilled {
				execution, err = r.runAtomically(ctx, language, call)
			} else {
				if v := r.versions[language.Name]; v != nil {
					r.unpark(map[string]*version{language.Name: v}) // it was forked in vain
				}
				execution, err = r.run(ctx, language, call)
			}
			if err == nil {
				r.tell(execution, language)
			}
			return err
		})
	})
	return execution, err
}

// prepare wakes the session and a language's variables, and makes room for a call's files.
func (r *resident) prepare(ctx context.Context, language *guest.Language, fileBytes int64) error {
	if err := r.wake(ctx, language); err != nil {
		return err
	}
	if err := r.makeRoom(ctx, fileBytes); err != nil {
		return err
	}
	_, err := r.interpreter(ctx, language)
	return err
}

func (r *resident) run(ctx context.Context, language *guest.Language, call *run) (*Execution, error) {
	last := r.versions[language.Name]
	next := last.follow(language)
	if r.versions[language.Name] = next; last != nil && last.wanted {
		r.parkAfterReply(next)
	}
	call.execution.Cell = next.cells
	r.runningIn.Store(language)
	defer r.runningIn.Store(nil)
	refused := true
	call.started = func(running *process.Run) {
		refused = false
		r.setRunning(running)
	}
	call.tick, call.session = r.measure, r
	err := call.execute(ctx, r.box)
	if r.setRunning(nil); refused { // so the caller's next try is still the first cell, if this was
		next.cells--
	}
	execution, err := call.finish(ctx, cmp.Or(context.Cause(r.life), err))
	if call.end.Failure != nil {
		r.box.Kill(language.Session) // it has lost its place in the protocol
	}
	// A process that died as it waited has been replaced, and the cell has run in the new one.
	r.holders[language.Name] = r.box.Existing(language.Session)
	if r.forgetDead(); r.box.TakeLost(language.Session) {
		r.untold.Restarted = addNew(r.untold.Restarted, language.Name)
	}
	if time.Since(call.arrived) > quickCall {
		r.measure()
	}
	if err != nil {
		return nil, err
	}
	for _, d := range call.delivered {
		r.box.MarkDelivered(d.Change, d.id)
	}
	return execution, nil
}

// runAtomically undoes a call that doesn't end well.
func (r *resident) runAtomically(ctx context.Context, language *guest.Language, call *run) (*Execution, error) {
	// An upload that came meanwhile would be undone too, so it waits.
	if err := r.files.Acquire(ctx, maxUsers); err != nil {
		return nil, context.Cause(ctx)
	}
	defer r.files.Release(maxUsers)
	r.forgetStale()
	// Even an interpreter that has run nothing is kept: another starts more slowly than a fork.
	if r.versions[language.Name] == nil {
		r.versions[language.Name] = &version{language: language}
	}
	own, restarted := map[string]*version{language.Name: r.versions[language.Name]}, r.untold.Restarted
	defer r.unpark(own)
	before, err := r.keep(ctx, own[language.Name])
	if err == nil {
		_, err = r.interpreter(ctx, language) // in case keeping it has cost the process
	}
	if err != nil {
		return nil, err
	}
	execution, err := r.run(ctx, language, call)
	stands := err == nil && execution.Status == StatusOK
	if !call.request.Atomic {
		stands = r.holders[language.Name] != nil && (err != nil || execution.Status != StatusOutOfMemory)
	}
	if stands || r.life.Err() != nil {
		return execution, err
	}
	undoErr := r.goBack(context.WithoutCancel(ctx), before)
	r.untold.Restarted = addNew(r.untold.Restarted, restarted...)
	if undoErr == nil {
		_, undoErr = r.interpreter(context.WithoutCancel(ctx), language)
	}
	if r.measure(); undoErr != nil {
		r.box.Warn("the call could not be undone in full: " + call.explain(undoErr))
	} else if err == nil {
		execution.Undone = true
	}
	return execution, err
}

// tell adds to an Execution what has happened to the session since the last.
func (r *resident) tell(x *Execution, language *guest.Language) {
	u := r.untold
	x.Restarted = u.RolledBack || slices.Contains(u.Restarted, language.Name)
	x.Lost, x.Warnings = u.Lost, r.takeWarnings(x.Warnings...)
	r.untold = untold{Restarted: slices.DeleteFunc(slices.Clone(u.Restarted), func(name string) bool { return name == language.Name })}
}

// takeWarnings returns the session's, with a call's own among them. It needs the turn.
func (r *resident) takeWarnings(own ...string) []string {
	all := slices.Concat(r.untold.Warnings, own, r.box.TakeWarnings())
	r.untold.Warnings = nil
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.saveFailure != nil {
		all = append(all, "the session is not being saved, and would lose its changes if its server stopped: "+fault.Public(r.saveFailure))
	}
	return all
}

// inherit gives a call its session's settings, which it may repeat or narrow but
// not change. Only the language is the call's to choose.
func (s *Session) inherit(call *Sandbox) error {
	own := s.info.Sandbox
	call.Language = cmp.Or(call.Language, own.Language)
	call.Policy = cmp.Or(call.Policy, own.Policy)
	call.MemoryMB = cmp.Or(call.MemoryMB, own.MemoryMB)
	call.Imports, call.FramesVariable = own.Imports, own.FramesVariable
	const fixed = "is fixed when a session is created, and this one's is"
	switch {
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
