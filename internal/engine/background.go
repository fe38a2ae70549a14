package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"glovebox/internal/budget"
	"glovebox/internal/engine/box"
	"glovebox/internal/engine/process"
	"glovebox/internal/fault"
	"glovebox/internal/store"
)

const runPrefix = "run_"

// Forever is the limit of a Wait that has none.
const Forever time.Duration = math.MaxInt64

// Background is a run that outlives the request that started it. It is safe for concurrent use.
type Background struct {
	engine               *Engine
	id, label, sessionID string
	owner                store.Owner
	inline               bool
	cancel               context.CancelCauseFunc
	ended                chan struct{}

	mu        sync.Mutex
	changed   chan struct{} // is closed at the next event, round or end; nil if nobody waits for that
	scope     store.Scope   // until it has a box, and after
	box       *box.Box
	running   *process.Run
	journal   *journal
	rounds    int
	round     *round // nil unless it is waiting
	roundAt   int64  // where the journal was when the last round began
	expires   time.Time
	err       error // why it ended without an Execution
	forgotten bool
	expiry    *time.Timer

	account account // the table's lock guards it
}

// Progress is where a run has got to. With neither Calls nor an Execution, it is running.
type Progress struct {
	Calls     []ToolCall
	Round     int       // of the calls, from 1
	Expires   time.Time // the run ends then, unless the calls have been answered
	Execution *Execution
}

// Cursor is a place among a run's events. The zero Cursor is before the first.
type Cursor struct {
	offset int64
	round  int // the last that it has been given
}

// Start is Run for a run that goes on when ctx ends, and that can call tools. It returns once the request is accepted.
func (e *Engine) Start(ctx context.Context, c store.Caller, request Request) (*Background, error) {
	r, err := e.newRun(ctx, c, request, false)
	if err != nil {
		return nil, err
	}
	return r.detach(ctx, "", func(ctx context.Context, accepted func(*box.Box) error) (*Execution, error) {
		b := e.newBox(c, r.request.Sandbox)
		if err := accepted(b); err != nil {
			return nil, err
		}
		return r.runOnce(ctx, b)
	})
}

// Start is Engine.Start for a cell. It takes its place among the session's calls, and holds up the later ones until it ends.
func (s *Session) Start(ctx context.Context, request Request) (*Background, error) {
	call, err := s.newCall(ctx, request)
	if err != nil {
		return nil, err
	}
	return call.detach(ctx, s.ID(), func(ctx context.Context, accepted func(*box.Box) error) (execution *Execution, err error) {
		err = s.use(ctx, func(ctx context.Context, r *resident) (err error) {
			if err = accepted(r.box); err == nil {
				execution, err = r.runInTurn(ctx, call)
			}
			return err
		})
		return execution, err
	})
}

// detach has work go on in a goroutine of its own, and returns once that has called accepted or has failed.
func (r *run) detach(ctx context.Context, sessionID string, work func(context.Context, func(*box.Box) error) (*Execution, error)) (*Background, error) {
	e := r.engine
	b := &Background{
		engine: e, id: store.NewID(runPrefix), label: r.request.Label, sessionID: sessionID, owner: r.caller.Owner, scope: r.caller.Scope,
		inline: r.request.Inline, ended: make(chan struct{}), journal: &journal{spool: e.budget.NewSpool()},
	}
	if e.options.Replica != "" {
		b.id += "." + e.options.Replica
	}
	own, endClaim := e.budget.Open(context.WithoutCancel(ctx))
	own, b.cancel = context.WithCancelCause(own)
	if err := e.runs.add(b, r.input.spool.Size()+int64(len(b.label))); err != nil {
		b.cancel(err)
		r.close()
		return nil, err
	}
	r.background, r.request.Events = b, b.record
	accepted := make(chan struct{})
	go func() {
		defer b.cancel(nil)
		defer endClaim()
		execution, err := work(own, func(in *box.Box) error {
			if err := r.checkSources(own, in); err != nil {
				return err
			}
			b.update(func() { b.box = in })
			close(accepted)
			return nil
		})
		if r.close(); err != nil {
			err = cmp.Or(context.Cause(own), err)
		}
		b.end(execution, err)
	}()

	select {
	case <-accepted:
		return b, nil
	case <-ctx.Done():
		b.Forget()
		return nil, context.Cause(ctx)
	case <-b.ended:
	}
	select {
	case <-accepted:
		return b, nil
	default:
		b.Forget()
		return nil, b.err
	}
}

// checkSources refuses stored inputs that don't exist, while there is still a request to refuse.
func (r *run) checkSources(ctx context.Context, in *box.Box) error {
	c := r.caller
	c.Scope = in.Lineage().Scope
	for _, id := range r.request.Frames {
		if _, err := r.engine.store.Frame(ctx, c, id); err != nil {
			return err
		}
	}
	for _, file := range r.input.files {
		if file.asset == "" {
			continue
		}
		if _, err := r.engine.store.Asset(ctx, c, file.asset); err != nil {
			return fmt.Errorf("files: %.100q: %w", file.name, err)
		}
	}
	return nil
}

// Background returns one of the caller's runs on this replica.
func (e *Engine) Background(c store.Caller, id string) (*Background, error) {
	if b := e.runs.find(id); b != nil && c.Reaches(b.owner, b.currentScope()) {
		return b, nil
	}
	return nil, e.runGone(id)
}

func (e *Engine) runGone(id string) error {
	return fault.NotFound.Errorf("no such run %.100q: a result is kept for %s (limits.keep_results), and only until its server stops",
		id, e.limits.KeepResults)
}

func (b *Background) currentScope() store.Scope {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.box != nil {
		return b.box.Lineage().Scope
	}
	return b.scope
}

// ID returns the run's id. In a cluster it ends in a dot and the replica's name.
func (b *Background) ID() string { return b.id }

// Label returns that of the run's Request.
func (b *Background) Label() string { return b.label }

// Inline returns that of the run's Request.
func (b *Background) Inline() bool { return b.inline }

// SessionID is empty for a run on its own.
func (b *Background) SessionID() string { return b.sessionID }

// Answer gives a waiting run one result for each of its calls, on behalf of c, or else none.
// The cursor is where the run's events were when it made those calls.
func (b *Background) Answer(ctx context.Context, c store.Caller, results []ToolResult) (Cursor, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	const advice = "get the run to see where it is"
	switch {
	case b.Ended():
		return Cursor{}, fault.Conflict.Errorf("the run has ended, and takes no more results: %s", advice)
	case b.round == nil:
		return Cursor{}, fault.Conflict.Errorf("the run is not waiting for results: %s", advice)
	case len(results) > 0 && b.isEarlierCall(results[0].ID):
		return Cursor{}, fault.Conflict.Errorf("the call %.80q has been answered, and the run waits for others now: %s", results[0].ID, advice)
	}
	ordered, err := b.round.inOrder(results, b.engine.limits.ResultBytes)
	if err != nil {
		return Cursor{}, err
	}
	// What a role has sent is that role's data, like a session's upload.
	if !b.box.Restrict(store.Lineage{Scope: c.Scope}) {
		return Cursor{}, b.engine.runGone(b.id)
	}
	text := b.engine.budget.NewSpool()
	if err := writeResults(text, ordered); err != nil {
		text.Close()
		return Cursor{}, err
	}
	budget.Release(ctx)
	b.round.results <- text
	b.round = nil
	return Cursor{b.roundAt, b.rounds}, nil
}

// callIDStart has some of the run's id, so that one run's results can't pass for another's.
func (b *Background) callIDStart() string { return "call_" + b.id[len(runPrefix):][:8] + "_" }

func (b *Background) isEarlierCall(id string) bool {
	rest, ours := strings.CutPrefix(id, b.callIDStart())
	var number, place int
	_, err := fmt.Sscanf(rest, "%d_%d", &number, &place)
	return ours && err == nil && 0 < number && number < b.rounds
}

// Cancel interrupts the run, and waits until it has ended. What it had done is in its Execution.
func (b *Background) Cancel(ctx context.Context) error {
	b.stop(process.ErrInterrupted)
	select {
	case <-b.ended:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (b *Background) stop(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.running != nil {
		b.running.Stop(cause)
	} else {
		b.cancel(cause)
	}
}

// Forget stops the run if need be, and drops all that is kept of it. Its stored images, files and frames stay.
func (b *Background) Forget() {
	b.cancel(context.Canceled)
	b.update(func() {
		if b.forgotten = true; b.expiry != nil {
			b.expiry.Stop()
		}
		b.journal.spool.Close()
	})
	b.engine.runs.remove(b)
}

// Ended reports whether the run is over.
func (b *Background) Ended() bool {
	select {
	case <-b.ended:
		return true
	default:
		return false
	}
}

// update makes a change under the lock, and wakes whoever waits for one.
func (b *Background) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if change(); b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

func (b *Background) started(running *process.Run) { b.update(func() { b.running = running }) }

func (b *Background) record(event Event) {
	b.update(func() {
		if !b.forgotten {
			b.engine.runs.charge(b, 2*b.journal.add(event)) // the run has a copy, for its Execution
		}
	})
}

func (b *Background) beginRound(ctx context.Context, calls *round) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := b.engine.runs.beginWait(b, calls.text.Size()); err != nil {
		return err
	}
	b.update(func() {
		b.rounds++
		calls.idStart = fmt.Sprintf("%s%d_", b.callIDStart(), b.rounds)
		b.round, b.roundAt, b.expires = calls, b.journal.eventsEnd, time.Now().Add(b.engine.limits.ToolWait)
	})
	return nil
}

func (b *Background) endRound() {
	b.update(func() { b.round = nil })
	b.engine.runs.endWait(b)
}

func (b *Background) end(execution *Execution, err error) {
	if errors.Is(err, process.ErrInterrupted) || errors.Is(err, errServerStopping) {
		execution, err = b.neverStarted(), nil
	}
	b.update(func() {
		if b.box != nil {
			b.scope = b.box.Lineage().Scope
		}
		b.box, b.running, b.err = nil, nil, err
		var size int64
		if err == nil && !b.forgotten {
			size = b.journal.finish(execution)
		}
		if !b.forgotten {
			b.expiry = time.AfterFunc(b.engine.limits.KeepResults, b.Forget)
		}
		b.engine.runs.finish(b, size)
		close(b.ended)
	})
}

func (b *Background) neverStarted() *Execution {
	failure := &GuestError{Name: "Interrupted", Message: "the run was cancelled before it began"}
	failure.Traceback = failure.Summary() + "\n"
	return &Execution{
		Status: StatusInterrupted, ExitCode: 130, Error: failure,
		Images: []Output{}, Files: []Output{}, Frames: []store.Frame{}, content: b.engine.budget.NewSpool(),
	}
}
