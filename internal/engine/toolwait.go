package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"glovebox/internal/budget"
	"glovebox/internal/engine/admission"
	"glovebox/internal/engine/process"
	"glovebox/internal/guest"
)

const (
	// A run that has waited for restAfter gives up its CPU and its place. One that is answered sooner is spared the cost.
	restAfter = 10 * time.Millisecond
	// restingCheck is how often a waiting run is then looked at.
	restingCheck = 5 * time.Second
)

// waitEnded is why the server stopped a run that was waiting, as its Execution is to say.
type waitEnded struct {
	status   Status
	exitCode int
	name     string
	message  string
}

func (w waitEnded) Error() string { return w.message }

// callTools answers a round of the code's calls, once the caller has.
func (r *run) callTools(running *process.Run, message *guest.Message) error {
	if message.Body.N > guest.MaxRoundBytes {
		return guest.Violation("its tool calls are too long")
	}
	// The guest has all this by now, and the wait may be long.
	r.input.spool.Close()
	r.tools = nil

	calls := &round{text: r.engine.budget.NewSpool(), results: make(chan *budget.Spool, 1)}
	defer calls.text.Close()
	_, err := io.Copy(calls.text, message.Body)
	if err == nil && message.Body.N > 0 {
		return nil // the process died in the middle of it
	}
	if err == nil {
		err = calls.check(r.toolNames)
	}
	if err == nil {
		running.FlushOutput() // what was printed before the calls goes first
		err = r.background.beginRound(running.Context(), calls)
	}
	var results *budget.Spool
	switch {
	case errors.Is(err, guest.ErrProtocol):
		return err
	case errors.Is(err, errServerStopping) || err != nil && running.Context().Err() != nil:
		running.Stop(err)
	case err != nil:
		running.Reply(guest.Reply{Error: r.explain(err)})
		return nil
	default:
		results = r.waitFor(running, calls)
	}
	if results == nil {
		running.Reply(guest.Reply{Stop: true})
		return nil
	}
	defer results.Close()
	running.Reply(guest.Reply{Body: results.Reader()})
	return nil
}

// waitFor returns the round's results, or nil if the run is to stop. Either way the run has a place again.
func (r *run) waitFor(running *process.Run, calls *round) (results *budget.Spool) {
	ctx, limit := running.Context(), r.engine.limits.ToolWait
	w := &waiting{run: r, running: running, pause: running.Pause()}
	expiry, look := time.NewTimer(limit), time.NewTimer(restAfter)
	defer expiry.Stop()
	defer look.Stop()
	for dead := false; results == nil && !dead && ctx.Err() == nil; {
		select {
		case results = <-calls.results:
		case <-ctx.Done():
		case <-running.Ended():
			dead = true
		case <-expiry.C:
			running.Stop(waitEnded{StatusTimeout, 124, "TimeoutError",
				fmt.Sprintf("the code was stopped after waiting %s for the results of its tool calls (limits.tool_wait)", limit)})
		case <-look.C:
			look.Reset(w.rest())
		}
	}
	if r.background.endRound(); len(calls.results) > 0 { // they came as the wait ended
		(<-calls.results).Close()
	}
	if w.end(results != nil); results != nil && ctx.Err() != nil {
		results.Close()
		return nil
	}
	return results
}

// waiting is what a run gives up, and is charged for, while its caller has its calls.
type waiting struct {
	*run
	running            *process.Run
	pause              *process.Pause
	hasLeft, throttled bool
	memory             int64 // as last measured
}

// rest takes the run's place and its CPU, and returns when it is to be called again.
func (w *waiting) rest() time.Duration {
	if busy := w.pause.Charge(); busy || !w.hasLeft {
		w.chargeMemory()
	}
	if !w.hasLeft {
		w.hasLeft = true
		w.pause.Quiet()
		w.engine.admission.Leave(w.caller.Owner)
	}
	if w.throttled {
		return restingCheck
	}
	throttle := w.box.Throttle
	if s := w.session; s != nil {
		if !s.saving.TryLock() { // a fork is writing the session's last snapshot
			return 10 * restAfter
		}
		defer s.saving.Unlock()
		throttle = s.throttleBox
	}
	w.throttled = true
	if err := throttle(); err != nil {
		w.running.Stop(waitEnded{StatusCrashed, 137, "Crash", "the sandbox could not be paused: " + w.explain(err)})
	}
	return restingCheck
}

// chargeMemory counts the box among the sessions, since admission no longer bounds how many like it there are.
func (w *waiting) chargeMemory() {
	e, before := w.engine, w.memory
	w.memory = w.box.Memory() + sessionOverhead
	if w.inSession {
		w.tick()
	} else {
		e.sessions.addMemory(w.memory - before)
	}
	for skip, found := map[*resident]bool{}, true; w.memory > before && e.sessions.overBudget(); {
		if !found {
			w.running.Stop(waitEnded{StatusOutOfMemory, 137, "MemoryError", "the code was stopped as it waited for its tools: " +
				"sessions and waiting runs have used all the memory that they may (limits.session_memory)"})
			return
		}
		found, _ = e.evictOne(w.running.Context(), anyOwner, skip) // that session's next Execution has the failure
	}
}

func (w *waiting) end(answered bool) {
	e := w.engine
	if w.hasLeft && (!answered || e.admission.Await(w.running.Context(), w.caller.Owner, admission.Resuming) != nil) {
		e.admission.Seize(w.caller.Owner) // it has only moments left, and its grace has begun
	}
	if w.throttled {
		_ = w.box.Unthrottle() // if the jail is broken, the job's end says so
	}
	if !w.inSession {
		e.sessions.addMemory(-w.memory)
	}
	w.pause.End()
}

func (t *sessionTable) addMemory(bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.memory += bytes
}

// admitted is Engine.admitted, with no limit on how long a run that nobody is waiting for may queue.
func (r *run) admitted(ctx context.Context, work func() error) error {
	e, owner := r.engine, r.caller.Owner
	if !r.request.Patient || r.background == nil {
		return e.admitted(ctx, owner, work)
	}
	if err := e.admission.Await(ctx, owner, admission.Patient); err != nil {
		return err
	}
	defer e.admission.Leave(owner)
	// Many can be queued before the first has a result to count. They were accepted, so they get twice the room.
	if err := e.runs.makeRoom(owner, 2); err != nil {
		return err
	}
	return work()
}
