package engine

import (
	"context"
	"errors"
	"time"

	"glovebox/internal/store"
)

// Run runs code in a sandbox that nobody has used, and that nobody will again.
// Whatever the code does is in the Execution; an error is the request's fault or
// the service's. Ending ctx cancels the run.
func (e *Engine) Run(ctx context.Context, c store.Caller, r Request) (*Execution, error) {
	arrived := time.Now()
	if err := e.settle(&r); err != nil {
		return nil, err
	}
	w := e.newWorkspace(c, r.Sandbox, false)
	if err := w.receive(ctx, &r); err != nil {
		return nil, err
	}
	if err := e.admission.enter(ctx, c.Owner); err != nil {
		return nil, err
	}
	defer e.admission.leave(c.Owner)
	queued := time.Since(arrived)

	for attempt := 1; ; attempt++ {
		hit, err := w.open(ctx, e.kindToRun(&r))
		if err != nil {
			return nil, err
		}
		execution, err := w.execute(ctx, &r, nil)
		w.close()
		if errors.Is(err, errStillborn) && attempt < buildAttempts {
			continue
		}
		e.observe(execution, Observation{Owner: c.Owner, Language: r.Language, PoolHit: hit, Queued: queued}, arrived)
		return execution, err
	}
}

func (e *Engine) observe(execution *Execution, o Observation, arrived time.Time) {
	if execution != nil && e.options.Observe != nil {
		o.Status, o.Elapsed = execution.Status, time.Since(arrived)
		e.options.Observe(o)
	}
}
