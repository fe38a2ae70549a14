package process

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/guest"
)

// Why a job was stopped, besides its context's own cause.
var (
	ErrTimeout     = errors.New("timed out")
	ErrInterrupted = errors.New("interrupted")
	ErrOutOfMemory = errors.New("out of memory")
)

// Job is one piece of work for a process.
type Job struct {
	Send func(*guest.Conn) error
	// Handle is given each message, the last being Done. An error kills the process.
	Handle func(*Run, *guest.Message) error
	// Stdout and Stderr take the output. Without them it is dropped.
	Stdout, Stderr *Capture

	Timeout time.Duration
	// Grace is how long a process that is asked to stop has, before it is killed.
	Grace time.Duration
	// Started, if set, is called before the job is sent.
	Started func(*Run)
	// Tick, if set, is called a few times a second while the job lasts.
	Tick func()
	// UsualLength is how long it may take before it gives way to short jobs. Zero means the first check.
	UsualLength time.Duration
}

// Ending is how a job ended.
type Ending struct {
	Done    *guest.Message // the process's own account, if it gave one
	Exit    Exit           // if it gave none
	Stopped error          // why the job was stopped, if it was
	Failure error          // what Handle returned, or a violation of the protocol
	// Unread says that the process ended before it had read the whole job.
	Unread bool

	Wall, CPU time.Duration // the wall time is without pauses, and the CPU time is the whole jail's
}

// Run sends a job and hands the process's messages to its handler, until the job
// is done or the process is dead. Ending ctx stops the job.
func (p *Process) Run(ctx context.Context, job Job) Ending {
	p.group.setRunning(p, true)
	defer p.group.setRunning(p, false)
	p.listen(job.Stdout, job.Stderr)
	defer p.listen(nil, nil)
	cpuBefore, began := p.group.Jail.CPU(), time.Now()
	r := supervise(ctx, p, job)
	if job.Started != nil {
		job.Started(r)
	}

	end := r.exchange()
	if end.Failure != nil {
		p.Signal(unix.SIGKILL)
	}
	if end.Done == nil {
		// A process that only closed its channel runs on, until it is stopped.
		end.Exit = p.Exit()
	}
	end.Stopped = r.finish()
	end.Wall, end.CPU = time.Since(began)-r.paused, p.group.Jail.CPU()-cpuBefore
	p.broken = end.Done == nil || r.killed || errors.Is(end.Stopped, ErrOutOfMemory)
	return end
}

func (r *Run) exchange() (end Ending) {
	conn := r.process.conn
	if r.job.Send(conn) != nil {
		r.process.Signal(unix.SIGKILL) // it may be waiting for the rest
		return Ending{Unread: true}
	}
	for first := true; ; first = false {
		message, err := conn.Receive()
		if errors.Is(err, guest.ErrProtocol) {
			return Ending{Failure: err}
		} else if err != nil {
			// A socket is reset if it closes with data in it, which at first can only be the job.
			return Ending{Unread: first && errors.Is(err, unix.ECONNRESET)}
		}
		if err := r.job.Handle(r, message); errors.Is(err, guest.ErrProtocol) {
			return Ending{Failure: err}
		} else if conn.SkipBody() != nil {
			return Ending{} // it died in the middle, whatever the handler made of that
		} else if err != nil {
			return Ending{Failure: err}
		}
		if message.Type == guest.Done {
			return Ending{Done: message}
		}
	}
}

// Reply answers a call that the process made. If the process is dead, the job's end says so.
func (r *Run) Reply(reply guest.Reply) { _ = r.process.conn.Reply(reply) }

// FlushOutput passes on all that has been printed so far.
func (r *Run) FlushOutput() { r.process.listen(r.job.Stdout, r.job.Stderr) }

func (p *Process) listen(stdout, stderr *Capture) {
	p.stdout.redirect(stdout)
	p.stderr.redirect(stderr)
}
