// Package process runs jobs in the processes of a jail, and says how each ended.
// It enforces time and cancellation from outside, and trusts no byte that a
// process sends. It knows nothing of owners, frames or files.
package process

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/guest"
	"glovebox/internal/jail"
)

// readyTimeout bounds a runtime's start and its warm-up, on the slowest machines.
const readyTimeout = 3 * time.Minute

// Process is one program in a jail, with its channel and its output. One goroutine gives it jobs.
type Process struct {
	*jail.Process
	group          *Group
	conn           *guest.Conn
	stdout, stderr *tap
	broken         bool // its last job left it unfit for another

	// The group's lock guards these.
	running     bool
	expendable  bool // nothing is lost with it
	judged      bool // its death has been explained, and accounts for no later kill
	outOfMemory bool
}

// Options say how to start a process.
type Options struct {
	Template *jail.Template
	Exec     *jail.Command // may be nil
	// Plain is for a program that doesn't speak the protocol, and so never says that it is ready.
	Plain bool
	// MaxBody bounds the body of a message from it.
	MaxBody int
}

// Start starts a process in the group's jail, and waits until it is ready.
func (g *Group) Start(ctx context.Context, o Options) (*Process, error) {
	confined, err := g.Jail.Spawn(ctx, o.Template, o.Exec)
	if err != nil {
		return nil, err
	}
	p := &Process{Process: confined, group: g, conn: guest.NewConn(confined.Channel, o.MaxBody)}
	g.add(p)
	if !o.Plain {
		// If there is no room for it, it is the one to go.
		g.setRunning(p, true)
		defer g.setRunning(p, false)
		defer context.AfterFunc(ctx, func() { confined.Signal(unix.SIGKILL) })()
		if err := p.awaitReady(); err != nil {
			return nil, errors.Join(confined.StartFailure(err), p.Kill())
		}
	}
	p.stdout, p.stderr = newTap(confined.Stdout), newTap(confined.Stderr)
	return p, nil
}

func (p *Process) awaitReady() error {
	_ = p.Channel.SetReadDeadline(time.Now().Add(readyTimeout)) // a closed channel fails the read too
	message, err := p.conn.Receive()
	if err != nil {
		return err
	}
	if message.Type != guest.Ready {
		return guest.Violation("it sent %.20q before it was ready", message.Type)
	}
	return p.Channel.SetReadDeadline(time.Time{})
}

// Warm has a waiting process touch the pages that its job is likely to.
func (p *Process) Warm(flavour guest.Flavour) error {
	j := p.group.Jail
	_, _ = j.CPU(), j.PeakMemory() // the first reading of a counter is the slow one
	return errors.Join(j.SetPriority(jail.Background), p.conn.Warm(flavour), p.awaitReady(), j.SetPriority(jail.Foreground))
}

// Usable reports whether the process can take a job.
func (p *Process) Usable() bool {
	return !p.broken && !isClosed(p.Ended())
}

// Kill ends the process and all that it started, and waits until they are gone.
// The jail's other processes go on.
func (p *Process) Kill() error {
	p.broken = true
	defer p.Close()
	if last := p.group.remove(p); last {
		return p.group.Jail.Clear() // also takes daemons, which have left their families
	}
	return p.KillFamily()
}

// Discard kills a process that has started nothing worth waiting for, and returns at once.
func (p *Process) Discard() {
	p.broken = true
	p.group.remove(p)
	p.SignalFamily(unix.SIGKILL)
	p.Close()
}

// Exit is how a process ended.
type Exit struct {
	Code        int         // as a shell would give it
	Signal      unix.Signal // zero if it exited
	OutOfMemory bool
}

// Exit waits for the process to end.
func (p *Process) Exit() Exit {
	<-p.Ended()
	exit := Exit{OutOfMemory: p.group.ranOutOfMemory(p)}
	switch status, known := p.Status(); {
	case !known: // as a rule the warden has gone, and taken every process along
		exit.Signal, exit.Code = unix.SIGKILL, 128+int(unix.SIGKILL)
	case status.Signaled():
		exit.Signal, exit.Code = status.Signal(), 128+int(status.Signal())
	default:
		exit.Code = status.ExitStatus()
	}
	return exit
}

func (e Exit) String() string {
	if e.Signal != 0 {
		return fmt.Sprintf("the interpreter was killed by %s (%s)", unix.SignalName(e.Signal), e.Signal)
	}
	return fmt.Sprintf("the interpreter exited with code %d", e.Code)
}
