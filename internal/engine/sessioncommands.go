package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"glovebox/internal/engine/process"
	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/jail"
)

const (
	// While commands run, their session is measured and saved at these intervals.
	measureCommandsEvery = time.Second
	saveCommandsEvery    = 30 * time.Second
)

// commands are those of one session. While it has any, it keeps its CPU, and one place in Engine.commands.
type commands struct {
	// entering is held to take or give up the place, and to throttle the session.
	entering sync.Mutex
	count    int // with those that are starting; needs entering

	mu      sync.Mutex
	running []*Command
	// parents are the shells of commands that have ended and left processes behind, which need them.
	parents []*process.Process
}

func (cs *commands) all() []*Command {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return slices.Clone(cs.running)
}

func (cs *commands) add(c *Command) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.running = append(cs.running, c)
}

// remove also ends the shells that nothing needs any more.
func (cs *commands) remove(c *Command) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.running = slices.DeleteFunc(cs.running, func(other *Command) bool { return other == c })
	if c.exit.Stopped != nil || !c.process.Usable() {
		_ = c.process.KillFamily() // what outlives this goes with the jail
	}
	cs.parents = slices.DeleteFunc(append(cs.parents, c.process), func(p *process.Process) bool {
		if p.Usable() && p.HasOthers() {
			return false
		}
		p.Discard()
		return true
	})
}

func (cs *commands) stop(ctx context.Context, cause error) {
	for _, c := range cs.all() {
		c.kill(ctx, cause)
	}
}

func (r *resident) enterCommand(ctx context.Context) error {
	r.commands.entering.Lock()
	defer r.commands.entering.Unlock()
	if r.commands.count == 0 {
		if err := r.engine.commands.Enter(ctx, r.owner); err != nil {
			return err
		}
	}
	r.commands.count++
	return nil
}

func (r *resident) leaveCommand() {
	r.commands.entering.Lock()
	defer r.commands.entering.Unlock()
	if r.commands.count--; r.commands.count == 0 {
		r.engine.commands.Leave(r.owner)
	}
}

// throttleBox needs the turn. It leaves the CPU to a session that has commands.
func (r *resident) throttleBox() error {
	if r.commands.entering.TryLock() {
		defer r.commands.entering.Unlock()
		if r.commands.count == 0 {
			return r.box.Throttle()
		}
	}
	return nil
}

// Commands returns those that are running, the oldest first. It doesn't wake the session.
func (s *Session) Commands() []*Command {
	if r := s.engine.sessions.find(s.info.ID); r != nil {
		return r.commands.all()
	}
	return nil
}

// StartCommand starts a script at once, even while a cell runs. The Follower gets all of its output.
func (s *Session) StartCommand(ctx context.Context, request CommandRequest) (c *Command, f *Follower, err error) {
	check := Request{Sandbox: s.info.Sandbox, Code: request.Script, Setup: request.Setup}
	check.Language = Bash
	if err := s.engine.check(&check); err != nil {
		return nil, nil, err
	}
	err = s.use(ctx, func(ctx context.Context, r *resident) error {
		if err := r.enterCommand(ctx); err != nil {
			return err
		}
		if c, f, err = s.startCommand(ctx, r, request); err != nil {
			r.leaveCommand()
		}
		return err
	})
	if err != nil && f != nil {
		f.Close()
	}
	return c, f, err
}

func (s *Session) startCommand(ctx context.Context, r *resident, request CommandRequest) (*Command, *Follower, error) {
	if r.info().Terms.isSuspended(time.Now()) { // nothing would stop it any more
		return nil, nil, fault.Invalid.Errorf("the command was not started, as its session was put to sleep while it waited")
	}
	if r.awake.Load() && !r.box.Alive() { // an interpreter's start moves it to a new jail
		if err := r.inTurn(ctx, func() error { return r.prepare(ctx, r.language(), 0) }); err != nil {
			return nil, nil, err
		}
	}
	// The command has a pin of its own, so that the session is not idle until it ends.
	if _, err := r.engine.pin(ctx, s.caller, r.id); err != nil {
		return nil, nil, err
	}
	c := &Command{Note: request.Note, done: make(chan struct{}), followers: map[*Follower]bool{}}
	var feed *jail.Feed
	var job guest.Job
	err := s.changeFiles(ctx, func(ctx context.Context, r *resident) (err error) {
		if err := r.makeRoom(ctx, 0); err != nil {
			return err
		}
		job = r.engine.guestJob(r.box, guest.Bash, r.settings.Sandbox)
		job.Mode, job.CodeBytes, job.Directory, job.Env = string(Script), len(request.Script), request.Directory, request.Env
		job.NoDisplays = true
		if request.Stdin {
			if feed, err = r.box.NewFeed(); err != nil {
				return err
			}
			job.Stdin = feed.Path
		}
		c.process, err = r.box.StartBeside(ctx, guest.Bash.Choose(request.Script)[0])
		return err
	})
	if feed != nil {
		defer feed.Remove()
	}
	if err != nil {
		if c.process != nil {
			c.process.Discard()
		}
		r.unpin()
		return nil, nil, err
	}
	if c.PID = c.process.PID(); r.tryTurn() { // or else a cell or the next command has them
		c.Warnings = r.takeWarnings()
		r.endTurn()
	}
	c.ctx, c.stop = context.WithCancelCause(r.life)
	f, started := c.Follow(), make(chan struct{})
	go r.attend(c, started, func() { c.run(r.engine, r.box, job, request) })
	if feed != nil {
		c.openStdin(feed)
	}
	r.commands.add(c)
	close(started)
	return c, f, nil
}

// attend runs a command, and keeps the session measured and saved meanwhile.
func (r *resident) attend(c *Command, started <-chan struct{}, run func()) {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		run()
	}()
	measure, save := time.NewTicker(measureCommandsEvery), time.NewTicker(saveCommandsEvery)
	defer measure.Stop()
	defer save.Stop()
	for running := true; running; {
		select {
		case <-measure.C:
			r.throttle()
		case <-save.C:
			r.noteCommandsWork()
		case <-ended:
			running = false
		}
	}
	c.stop(nil)
	<-started
	c.CloseStdin()
	r.commands.remove(c)
	r.noteCommandsWork()
	c.exit.Stopped = cmp.Or(context.Cause(r.life), c.exit.Stopped)
	r.leaveCommand()
	r.unpin()
	close(c.done)
}

// noteCommandsWork has the files saved that commands may have changed.
func (r *resident) noteCommandsWork() {
	if r.files.Acquire(r.life, 1) == nil {
		defer r.files.Release(1)
		if r.awake.Load() {
			_ = r.change(r.life, func() error { return nil }) // it fails only for a session that has ended here
		}
	}
}
