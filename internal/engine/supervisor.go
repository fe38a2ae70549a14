package engine

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail"
)

// Why a supervisor stopped a guest, besides its context's own cause.
var (
	errTimeout     = errors.New("timed out")
	errInterrupted = errors.New("interrupted")
	errOutOfMemory = errors.New("out of memory")
)

const (
	// A guest that is asked to stop has this long to say where it was. A session has
	// longer, since killing it costs its variables.
	runGrace     = 300 * time.Millisecond
	sessionGrace = 2 * time.Second
	// Memory is checked, and a request to stop repeated, at this interval.
	checkInterval = 250 * time.Millisecond
	// Most jobs end within watchDelay, and are spared two wake-ups of another thread.
	watchDelay = 5 * time.Millisecond
	// maxOffClock bounds the time that one job isn't charged for, as its threads run on meanwhile.
	maxOffClock = 5 * time.Minute
)

// supervisor ends a guest's job from outside, whatever the guest or the caller
// is doing meanwhile.
type supervisor struct {
	// ctx ends when the job is to stop, and its cause says why.
	ctx  context.Context
	stop context.CancelCauseFunc

	box      *sandbox
	oomKills int64
	clock    *time.Timer
	deadline time.Time
	excused  time.Duration // spent off the clock
	starter  *time.Timer
	finished chan struct{}
	gone     chan struct{}
	killed   bool
	thrashed bool
}

func supervise(ctx context.Context, box *sandbox, timeout, grace time.Duration, oomKills int64) *supervisor {
	s := &supervisor{
		box: box, oomKills: oomKills, deadline: time.Now().Add(timeout),
		finished: make(chan struct{}), gone: make(chan struct{}),
	}
	s.ctx, s.stop = context.WithCancelCause(ctx)
	s.clock = time.AfterFunc(timeout, func() { s.stop(errTimeout) })
	process := box.process
	s.starter = time.AfterFunc(watchDelay, func() { s.watch(process, grace) })
	return s
}

func (s *supervisor) watch(process *jail.Guest, grace time.Duration) {
	defer close(s.gone)
	check := time.NewTicker(checkInterval)
	defer check.Stop()
	var patience <-chan time.Time
	var asked time.Time
	var thrashing thrashMeter
	demoted := false
	defer func() {
		if demoted { // a session's jail outlives its guest
			_ = s.box.jail.SetPriority(jail.Foreground) // priorities are only a courtesy
		}
	}()
	for stopping := s.ctx.Done(); ; {
		select {
		case <-s.finished:
			return
		case <-process.Ended():
			// Its children may hold the channel open. What it had sent can still be read.
			_ = process.Channel.CloseRead()
			_ = process.Channel.CloseWrite()
			return
		case <-stopping:
			stopping, asked, patience = nil, time.Now(), time.After(grace)
			_ = s.box.jail.SetPriority(jail.Foreground)
			askToStop(process.Signal)
		case <-patience:
			s.kill(process)
		case <-check.C:
			faults, atBrim := s.box.jail.FaultsAtBrim()
			s.thrashed = s.thrashed || thrashing.stalled(time.Now(), faults, atBrim)
			switch {
			case s.outOfMemory():
				// The kernel's victim may have been a worker, which the rest would wait for.
				s.stop(errOutOfMemory)
				s.kill(process)
			case stopping == nil && time.Since(asked) > grace/3:
				// A guest in system(3) ignores the signal for as long as its child lives.
				askToStop(s.box.jail.SignalAll)
			case stopping == nil:
				askToStop(process.Signal)
			case !demoted:
				demoted = true
				_ = s.box.jail.SetPriority(jail.Sustained)
			}
		}
	}
}

func askToStop(send func(unix.Signal)) {
	send(unix.SIGURG) // ignored by default; tells our SIGINTs from the code's own
	send(unix.SIGINT)
}

func (s *supervisor) kill(process *jail.Guest) {
	s.killed = true
	process.Signal(unix.SIGKILL)
}

func (s *supervisor) outOfMemory() bool { return s.thrashed || s.box.jail.OOMKills() > s.oomKills }

// offClock does work that is not the guest's fault without counting its time.
func (s *supervisor) offClock(work func()) {
	allowance, began := maxOffClock-s.excused, time.Now()
	s.clock.Reset(time.Until(s.deadline.Add(allowance)))
	work()
	took := min(time.Since(began), allowance)
	s.excused, s.deadline = s.excused+took, s.deadline.Add(took)
	s.clock.Reset(time.Until(s.deadline))
}

// finish ends the supervision, and returns why the job was stopped, if it was.
func (s *supervisor) finish() error {
	s.clock.Stop()
	cause := context.Cause(s.ctx)
	if !s.starter.Stop() {
		close(s.finished)
		<-s.gone
	}
	s.stop(nil)
	if s.outOfMemory() && (cause == nil || errors.Is(cause, errTimeout)) {
		return errOutOfMemory
	}
	return cause
}
