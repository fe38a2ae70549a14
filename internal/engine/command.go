package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/engine/box"
	"glovebox/internal/engine/process"
	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/jail"
)

// dropPause follows each piece of output that nobody follows. Reading it takes the server's
// own CPU, of which a forgotten `yes` would otherwise have a core for days.
const dropPause = 2 * time.Millisecond

// CommandRequest is a script for bash, to run beside a session's cells.
type CommandRequest struct {
	Setup
	Script string
	// Stdin keeps standard input open for Write. It is otherwise empty.
	Stdin bool
	// Timeout, unless zero, is when it is killed.
	Timeout time.Duration
	// Note is the caller's own.
	Note any
}

// Command is a script that has been started. It goes on without its caller, and ends
// at the latest when its session sleeps. It is safe for concurrent use.
type Command struct {
	// PID is its number in the sandbox.
	PID  int
	Note any
	// Warnings say what has happened to the session, as an Execution's would, for it may never run a cell.
	Warnings []string

	process *process.Process
	ctx     context.Context
	stop    context.CancelCauseFunc
	done    chan struct{}
	exit    CommandExit // set before done is closed

	writing sync.Mutex
	stdin   *os.File // nil unless it was asked for

	mu        sync.Mutex
	followers map[*Follower]bool
}

// CommandExit is how a command ended.
type CommandExit struct {
	Code int
	// Stopped says why it was killed, if the server knows.
	Stopped error
}

// Why a command was stopped, besides the end of its session.
var (
	ErrCommandTimeout = errors.New("the command was stopped at its time limit")
	ErrCommandKilled  = errors.New("the command was killed")
	errSuspended      = errors.New("the command was killed, as its session was put to sleep")
)

// CommandOutput is a piece of a command's output, just as it was written.
type CommandOutput struct {
	Bytes    []byte
	IsStderr bool
}

// Follower receives a command's output from now on, and holds the command up for as long as
// it doesn't. What comes while a command has no followers is dropped.
type Follower struct {
	Output <-chan CommandOutput

	output  chan CommandOutput
	left    chan struct{}
	command *Command
}

// Follow returns a Follower, which must be closed.
func (c *Command) Follow() *Follower {
	output := make(chan CommandOutput)
	f := &Follower{Output: output, output: output, left: make(chan struct{}), command: c}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.followers[f] = true
	return f
}

// Close stops following.
func (f *Follower) Close() {
	close(f.left)
	f.command.mu.Lock()
	defer f.command.mu.Unlock()
	delete(f.command.followers, f)
}

func (c *Command) capture(isStderr bool) *process.Capture {
	return process.NewRawCapture(func(data []byte) {
		c.mu.Lock()
		followers := slices.Collect(maps.Keys(c.followers))
		c.mu.Unlock()
		if len(followers) == 0 {
			time.Sleep(dropPause)
			return
		}
		piece := CommandOutput{slices.Clone(data), isStderr}
		for _, f := range followers {
			select {
			case f.output <- piece:
			case <-f.left:
			case <-c.ctx.Done(): // a follower must not keep it from being killed
			}
		}
	})
}

// Done is closed once the command has ended, and its followers have had all its output.
func (c *Command) Done() <-chan struct{} { return c.done }

// Exit waits for Done.
func (c *Command) Exit() CommandExit {
	<-c.done
	return c.exit
}

// Write adds to the command's standard input. It waits while the command is not reading.
func (c *Command) Write(ctx context.Context, data []byte) error {
	if c.stdin == nil {
		return fault.Invalid.Errorf("the command was started without stdin")
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	_ = c.stdin.SetWriteDeadline(time.Time{}) // a closed pipe fails the write too
	defer context.AfterFunc(ctx, func() { _ = c.stdin.SetWriteDeadline(time.Now()) })()
	if _, err := c.stdin.Write(data); err != nil {
		return cmp.Or(context.Cause(ctx), fault.Invalid.Errorf("the command's stdin is closed"))
	}
	return nil
}

// CloseStdin lets the command read to the end of its input.
func (c *Command) CloseStdin() { c.stdin.Close() }

// Terminate sends SIGTERM to the script and to all that it has started.
func (c *Command) Terminate() { c.process.SignalOthers(unix.SIGTERM) }

// Kill ends the script and all that it has started, and waits until they are gone.
func (c *Command) Kill(ctx context.Context) { c.kill(ctx, ErrCommandKilled) }

func (c *Command) kill(ctx context.Context, cause error) {
	c.stop(cause)
	c.process.SignalFamily(unix.SIGKILL)
	select {
	case <-c.done:
	case <-ctx.Done():
	}
}

// run does the command's job, and sets its exit.
func (c *Command) run(e *Engine, b *box.Box, job guest.Job, request CommandRequest) {
	end := c.process.Run(c.ctx, process.Job{
		Send: func(conn *guest.Conn) error { return conn.Run(job, strings.NewReader(request.Script)) },
		Handle: func(running *process.Run, m *guest.Message) error {
			answerCommand(b, running, m)
			return nil
		},
		Stdout: c.capture(false), Stderr: c.capture(true),
		Timeout: cmp.Or(request.Timeout, e.limits.MaxIdleTimeout), Grace: oneShotGrace,
	})
	c.exit = CommandExit{Code: 128 + int(unix.SIGKILL), Stopped: cmp.Or(context.Cause(c.ctx), end.Stopped, end.Failure)}
	switch {
	case errors.Is(c.exit.Stopped, process.ErrTimeout):
		c.exit.Stopped = ErrCommandTimeout
	case errors.Is(c.exit.Stopped, process.ErrOutOfMemory):
		c.exit.Stopped = fmt.Errorf("the command ran out of memory: the limit is %d MiB", job.Limits.MemoryMB)
	case c.exit.Stopped != nil:
	case end.Done == nil:
		c.exit.Code = end.Exit.Code
	default:
		c.exit.Code = end.Done.ExitCode & 0xff
	}
}

// answerCommand installs packages. Pictures have nowhere to go.
func answerCommand(b *box.Box, running *process.Run, m *guest.Message) {
	switch m.Type {
	case guest.Install:
		paths, err := b.Require(running.Context(), guest.Bash.EcosystemOf(m), clip(m.Name, maxNameSize))
		if err != nil {
			running.Reply(guest.Reply{Error: fault.Public(err)})
		} else {
			running.Reply(guest.Reply{Paths: paths})
		}
	case guest.LoadFrame, guest.SaveFrame:
		running.Reply(guest.Reply{Error: m.Type + " works in a cell, and not in a command"})
	}
}

// openStdin waits until the script has the other end, or has ended without.
func (c *Command) openStdin(feed *jail.Feed) {
	if file, err := feed.Open(c.ctx); err == nil {
		c.stdin = file
	}
}
