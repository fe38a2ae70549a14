package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// holderPoll is how often a caller looks whether another process has let go of a session.
const holderPoll = 100 * time.Millisecond

// heldBy is the error for a session that another process may have awake.
type heldBy struct{ store.Holder }

func (heldBy) Error() string { return "the session is awake in another process" }

// Locate says which other replica has a session awake. If none has and take is set,
// this one holds it until release is called, so that a request can count on finding it here.
func (e *Engine) Locate(ctx context.Context, c store.Caller, id string, take bool) (replica string, release func()) {
	release = func() {}
	var err error
	if take {
		var r *resident
		if r, err = e.tryPin(ctx, c, id); err == nil {
			return "", r.release
		}
	} else if e.sessions.find(id) == nil {
		_, err = e.freeRecord(ctx, c, id)
	}
	// Any other error is for the request itself to meet.
	if holder, held := errors.AsType[heldBy](err); held && holder.Replica != e.options.Replica {
		return holder.Replica, release
	}
	return "", release
}

// pin returns the session as a resident, which stays until it is unpinned. It waits
// for as long as another holder may turn out to be dead, or be about to let go.
func (e *Engine) pin(ctx context.Context, c store.Caller, id string) (*resident, error) {
	deadline := time.Now().Add(store.HolderTimeout + 2*time.Second)
	for {
		r, err := e.tryPin(ctx, c, id)
		if _, held := errors.AsType[heldBy](err); !held {
			return r, err
		}
		if time.Now().After(deadline) {
			return nil, fault.Unavailable.Errorf("%w that uses the same storage: ask that one, or make them replicas of one cluster", err)
		}
		select {
		case <-time.After(holderPoll):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (e *Engine) tryPin(ctx context.Context, c store.Caller, id string) (*resident, error) {
	r, arrived, err := e.sessions.pin(ctx, c, id)
	if r != nil || err != nil {
		return r, err
	}
	r, err = e.take(ctx, c, id)
	if err = arrived(r, err); err != nil && r != nil {
		r.drop(err)
	}
	return r, err
}

func (e *Engine) heldElsewhere(ctx context.Context, record store.Session) (bool, error) {
	if e.store.IsSelf(record.Holder) {
		return false, nil
	}
	return e.store.MayBeAlive(ctx, record.Holder)
}

// freeRecord returns the record of a session that no other process has.
func (e *Engine) freeRecord(ctx context.Context, c store.Caller, id string) (store.Session, error) {
	record, err := e.store.Session(ctx, c, id)
	if err != nil {
		return record, err
	}
	held, err := e.heldElsewhere(ctx, record)
	if err == nil && held {
		err = heldBy{record.Holder}
	}
	return record, err
}

// take writes this process into a session's record. Of several that try, one succeeds.
func (e *Engine) take(ctx context.Context, c store.Caller, id string) (*resident, error) {
	for {
		record, err := e.freeRecord(ctx, c, id)
		if err != nil {
			return nil, err
		}
		body, err := decodeBody(record)
		if err != nil {
			return nil, err
		}
		// The operator may have tightened these since the session was made.
		if err := e.checkSandbox(new(body.Settings.options().Sandbox)); err != nil {
			return nil, fmt.Errorf("the session can't wake on this server: %w", err)
		}
		if body.Unsaved {
			body.Unsaved, body.Untold.RolledBack = false, true
			body.Untold.Warnings = addNew(body.Untold.Warnings, crashWarning(body.Saved))
		}
		r, err := e.newResident(record, body)
		if err != nil {
			return nil, err
		}
		if err = r.writeRecord(ctx, func(*store.Session, *sessionBody) {}); err == nil {
			return r, nil
		}
		if r.drop(err); !errors.Is(err, errTakenOver) {
			return nil, err
		}
	}
}

func crashWarning(saved time.Time) string {
	since := "it was created"
	if !saved.IsZero() {
		since = saved.Format(time.RFC3339)
	}
	return "the session's server stopped without saving it, so what calls and uploads did to its variables and files since " + since + " is lost"
}

// giveBack frees the record of a session that is asleep, for any process to take.
func (r *resident) giveBack() {
	err := r.writeRecord(r.life, func(record *store.Session, _ *sessionBody) { record.Holder = store.Holder{} })
	if err != nil && r.life.Err() == nil { // its requests still come here, and take it again
		r.engine.log.Warn("a sleeping session could not be freed for other replicas", "error", err)
	}
	r.drop(errTakenOver)
}
