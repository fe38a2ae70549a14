package process

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail"
)

const (
	// Memory is checked, and a request to stop repeated, at this interval.
	checkInterval = 250 * time.Millisecond
	// Most jobs end within watchDelay, and are spared two wake-ups of another thread.
	watchDelay = 5 * time.Millisecond
	// maxOffClock bounds the time that one job isn't charged for, as its threads run on meanwhile.
	maxOffClock = 5 * time.Minute
)

// Run is a job in progress. It is ended from outside, whatever the process or the
// caller is doing meanwhile.
type Run struct {
	process *Process
	job     Job
	ctx     context.Context
	stop    context.CancelCauseFunc

	clock    *time.Timer // stops the job at the deadline
	deadline time.Time
	offClock time.Duration
	paused   time.Duration

	quiet        atomic.Bool // watch makes no checks
	quietChanged chan struct{}

	watcher  *time.Timer   // starts watch
	finished chan struct{} // tells watch to return
	watched  chan struct{} // closed when it has
	// These are watch's own until it has returned.
	killed, thrashed bool
}

func supervise(ctx context.Context, p *Process, job Job) *Run {
	r := &Run{
		process: p, job: job, deadline: time.Now().Add(job.Timeout),
		finished: make(chan struct{}), watched: make(chan struct{}), quietChanged: make(chan struct{}, 1),
	}
	r.ctx, r.stop = context.WithCancelCause(ctx)
	r.clock = time.AfterFunc(job.Timeout, func() { r.stop(ErrTimeout) })
	r.watcher = time.AfterFunc(watchDelay, r.watch)
	return r
}

// Context ends when the job is to stop, and its cause says why.
func (r *Run) Context() context.Context { return r.ctx }

// Interrupt asks the job to stop. It may be called from any goroutine, at any time.
func (r *Run) Interrupt() { r.stop(ErrInterrupted) }

// Kill ends the job at once, with its process. It may be called from any goroutine.
// The family goes too: once its head is dead, some of it can't be told from others.
func (r *Run) Kill() {
	r.process.SignalFamily(unix.SIGKILL)
	r.process.Signal(unix.SIGKILL)
}

func (r *Run) watch() {
	defer close(r.watched)
	p, j := r.process, r.process.group.Jail
	check := time.NewTicker(checkInterval)
	defer check.Stop()
	var graceOver <-chan time.Time
	var asked time.Time
	var thrashing thrashMeter
	pace := pacer{longAfter: time.Now().Add(r.job.UsualLength), checked: time.Now(), cpu: j.CPU()}
	priority := jail.Foreground
	setPriority := func(next jail.Priority) {
		if next != priority {
			priority = next
			_ = j.SetPriority(next) // priorities are only a courtesy
		}
	}
	defer setPriority(jail.Foreground) // a session's jail outlives the job
	for stopping := r.ctx.Done(); ; {
		select {
		case <-r.finished:
			return
		case <-p.Ended():
			// Its children may hold the channel open. What it had sent can still be read.
			_ = p.Channel.CloseRead()
			_ = p.Channel.CloseWrite()
			return
		case <-stopping:
			stopping, asked, graceOver = nil, time.Now(), time.After(r.job.Grace)
			setPriority(jail.Foreground)
			askToStop(p.Signal)
		case <-r.quietChanged:
			if check.Stop(); !r.quiet.Load() {
				check.Reset(checkInterval)
			}
		case <-graceOver:
			r.killed = true
			r.Kill()
		case <-check.C:
			if r.job.Tick != nil {
				r.job.Tick()
			}
			faults, nearlyFull := j.MajorFaults()
			r.thrashed = r.thrashed || thrashing.stalled(time.Now(), faults, nearlyFull)
			switch {
			case r.outOfMemory():
				// The kernel's victim may have been a worker, which the rest would wait for.
				r.stop(ErrOutOfMemory)
				r.killed = true
				r.Kill()
			case stopping == nil && time.Since(asked) > r.job.Grace/3:
				// A process in system(3) ignores the signal for as long as its child lives.
				askToStop(p.SignalFamily)
			case stopping == nil:
				askToStop(p.Signal)
			default:
				setPriority(pace.priority(time.Now(), j.CPU()))
			}
		}
	}
}

func askToStop(send func(unix.Signal)) {
	send(unix.SIGURG) // ignored by default; tells our SIGINTs from the code's own
	send(unix.SIGINT)
}

func (r *Run) outOfMemory() bool { return r.thrashed || r.process.group.ranOutOfMemory(r.process) }

// OffClock does work that is not the process's fault without counting its time.
func (r *Run) OffClock(work func()) {
	allowance, began := maxOffClock-r.offClock, time.Now()
	r.clock.Reset(time.Until(r.deadline.Add(allowance)))
	work()
	took := min(time.Since(began), allowance)
	r.offClock, r.deadline = r.offClock+took, r.deadline.Add(took)
	r.clock.Reset(time.Until(r.deadline))
}

// finish ends the supervision, and returns why the job was stopped, if it was.
func (r *Run) finish() error {
	r.clock.Stop()
	cause := context.Cause(r.ctx)
	if !r.watcher.Stop() {
		close(r.finished)
		<-r.watched
	}
	r.stop(nil)
	if r.outOfMemory() && (cause == nil || errors.Is(cause, ErrTimeout)) {
		return ErrOutOfMemory
	}
	return cause
}
