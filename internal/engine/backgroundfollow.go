package engine

import (
	"context"
	"errors"
	"time"

	"glovebox/internal/budget"
	"glovebox/internal/fault"
)

// Wait returns once the run is waiting or has ended, or else after limit. If the service failed the run, that is the error.
func (b *Background) Wait(ctx context.Context, limit time.Duration) (Progress, error) {
	patience := time.NewTimer(limit)
	defer patience.Stop()
	return b.watch(ctx, &Cursor{}, nil, patience.C)
}

// Follow passes the events after the cursor to emit, and moves the cursor. It returns
// once the run has ended, or waits for calls that this cursor has not been given.
func (b *Background) Follow(ctx context.Context, at *Cursor, emit func(Event)) (Progress, error) {
	return b.watch(ctx, at, emit, nil)
}

func (b *Background) watch(ctx context.Context, at *Cursor, emit func(Event), giveUp <-chan time.Time) (Progress, error) {
	for {
		if err := budget.Hold(ctx, textCopies*b.nextSize(at, emit != nil)); err != nil {
			return Progress{}, err
		}
		event, progress, changed, err := b.next(at, emit != nil)
		switch {
		case event != nil:
			emit(*event)
			continue
		case changed == nil:
			return progress, err
		}
		select {
		case <-changed:
		case <-giveUp:
			return Progress{}, nil
		case <-ctx.Done():
			return Progress{}, context.Cause(ctx)
		}
	}
}

// eventsEnd is how far a cursor has to read before it is told of a round or of the end. It needs the lock.
func (b *Background) eventsEnd(at *Cursor) int64 {
	if b.round != nil && at.round < b.rounds {
		return b.roundAt
	}
	return b.journal.eventsEnd
}

// nextSize is about how many bytes next will bring into memory.
func (b *Background) nextSize(at *Cursor, withEvents bool) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case withEvents && at.offset < b.eventsEnd(at):
		return b.journal.eventSize(at.offset)
	case b.round != nil && at.round < b.rounds:
		return b.round.text.Size()
	}
	return b.journal.spool.Size() - b.journal.eventsEnd
}

// next returns an event, or else progress, or else a channel that is closed when there may be either.
func (b *Background) next(at *Cursor, withEvents bool) (event *Event, progress Progress, changed <-chan struct{}, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.forgotten:
		err = b.engine.runGone(b.id)
	case withEvents && at.offset < b.eventsEnd(at):
		event, at.offset, err = b.journal.read(at.offset, b.eventsEnd(at))
	case b.round != nil && at.round < b.rounds:
		at.round, progress = b.rounds, Progress{Round: b.rounds, Expires: b.expires.UTC()}
		progress.Calls, err = b.round.calls()
	case !b.Ended():
		if b.changed == nil {
			b.changed = make(chan struct{})
		}
		changed = b.changed
	default:
		if err = b.err; err == nil {
			progress.Execution, err = b.journal.readExecution(b.engine.budget)
		} else if errors.Is(err, context.Canceled) {
			err = fault.Unavailable.Errorf("the server stopped the run before it finished")
		}
		b.engine.runs.markRead(b)
	}
	return event, progress, changed, err
}
