package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"glovebox/internal/fault"
)

// A call that is quicker than this has had no time to take much memory, and is spared measuring it.
const quickCall = 5 * time.Millisecond

// Run runs a cell once the calls before it are over. Each language has a process
// of its own, which starts with its first cell. Ending ctx interrupts the cell.
func (s *Session) Run(ctx context.Context, request Request) (*Execution, error) {
	if err := s.inherit(&request.Sandbox); err != nil {
		return nil, err
	}
	done, err := s.use()
	if err != nil {
		return nil, err
	}
	defer done()
	r, err := s.engine.newRun(ctx, request, s)
	if err != nil {
		return nil, err
	}
	defer r.close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.life, func() { cancel(context.Cause(s.life)) })()

	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if err := context.Cause(s.life); err != nil {
		return nil, err
	}
	if err := s.engine.sessions.grow(s, r.input.fileBytes()); err != nil {
		return nil, err
	}
	execution, err := r.finish(ctx, s.execute(ctx, r))
	if err != nil {
		return nil, err
	}
	if r.end.Failure != nil {
		s.box.Kill(r.flavour) // it has lost its place in the protocol
	}
	execution.Restarted = s.box.TakeLost(r.flavour)
	for _, d := range r.delivered {
		s.box.MarkDelivered(d.Change, d.id)
	}
	return execution, nil
}

func (s *Session) execute(ctx context.Context, r *run) error {
	defer s.setRunning(nil)
	err := r.execute(ctx, s.box)
	s.box.RemoveDead()
	if time.Since(r.arrived) > quickCall {
		s.measure()
	}
	return cmp.Or(context.Cause(s.life), err)
}

// inherit gives a call its session's settings, which it may repeat or narrow but
// not change. Only the language is the call's to choose.
func (s *Session) inherit(call *Sandbox) error {
	own := s.settings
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
