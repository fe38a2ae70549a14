package engine

import (
	"context"

	"glovebox/internal/engine/box"
	"glovebox/internal/engine/pool"
	"glovebox/internal/engine/process"
	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/store"
)

// A process can die while it waits, after it was last seen alive.
const jobAttempts = 3

// admitted calls work once the owner has a place among the runs in progress.
func (e *Engine) admitted(ctx context.Context, o store.Owner, work func() error) error {
	if err := e.admission.Enter(ctx, o); err != nil {
		return err
	}
	defer e.admission.Leave(o)
	return work()
}

// perform is the one path of runs, session calls and tasks. It gets a process of
// that flavour in b, has placeInputs fill the box, and runs the job there. However
// the job ended is in the Ending; an error is the request's or the service's.
func (e *Engine) perform(ctx context.Context, b *box.Box, flavour guest.Flavour, placeInputs func() error, job process.Job) (process.Ending, error) {
	for attempt := range jobAttempts {
		p, err := b.Process(ctx, flavour)
		if err == nil && attempt == 0 {
			err = placeInputs()
		}
		if err != nil {
			return process.Ending{}, err
		}
		switch end := p.Run(ctx, job); {
		case e.pools.Closed():
			return end, pool.ErrClosed
		case ctx.Err() != nil:
			return end, context.Cause(ctx)
		case !end.Unread || end.Stopped != nil:
			return end, nil
		}
		// No code has run, so it is safe to try again.
	}
	return process.Ending{}, fault.Unavailable.Errorf("the sandbox died before it could be given the code")
}
