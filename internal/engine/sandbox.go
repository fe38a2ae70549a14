package engine

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/jail"
)

const (
	// startupMemoryMB is what a runtime has to start in, before its job's limit is known.
	startupMemoryMB = 512
	// readyTimeout bounds a runtime's start and its warm-up, on the slowest machines.
	readyTimeout = 3 * time.Minute
	// A template can die between being picked and being used.
	buildAttempts = 3
)

// sandbox is a jail and the interpreter in it.
type sandbox struct {
	kind kind
	jail *jail.Jail
	*interpreter
	warmed bool
}

// interpreter is a guest that speaks the protocol.
type interpreter struct {
	process        *jail.Guest
	conn           *guest.Conn
	stdout, stderr *tap
}

func (e *Engine) spec(strict bool) jail.Spec {
	return jail.Spec{
		Strict:      strict,
		MemoryBytes: int64(max(e.limits.MemoryMB, startupMemoryMB)) << 20,
		CPUs:        e.limits.CPUs,
		Processes:   e.limits.Processes,
		OpenFiles:   e.limits.OpenFiles,
		DiskBytes:   int64(e.limits.WorkDirMB) << 20,
		Inodes:      e.limits.WorkInodes,
	}
}

// confine builds a jail and forks a guest into it.
func (e *Engine) confine(ctx context.Context, source *templateSource, spec jail.Spec) (j *jail.Jail, process *jail.Guest, err error) {
	for attempt := range buildAttempts {
		// The pause lets the news of a death arrive.
		time.Sleep(time.Duration(attempt) * 50 * time.Millisecond)
		var template *jail.Template
		if template, err = source.get(ctx); err != nil {
			if errors.Is(err, jail.ErrGone) {
				continue
			}
			break
		}
		if j, err = template.NewJail(spec); err != nil {
			continue
		}
		if process, err = template.Spawn(j); err == nil {
			return j, process, nil
		}
		_ = j.Close() // err says more
	}
	return nil, nil, unavailable(err)
}

func (e *Engine) newSandbox(k kind) (*sandbox, error) {
	j, process, err := e.confine(e.life, e.sourceFor(k), e.spec(k.strict))
	if err != nil {
		return nil, err
	}
	box := &sandbox{kind: k, jail: j}
	if box.interpreter, err = e.greet(process); err != nil {
		_ = j.Close() // err says more
		return nil, unavailable(err)
	}
	return box, nil
}

// greet waits for a guest's runtime to start.
func (e *Engine) greet(process *jail.Guest) (*interpreter, error) {
	in := &interpreter{process: process, conn: guest.NewConn(process.Channel, e.limits.ResultBytes)}
	if err := in.awaitReady(); err != nil {
		err = process.StartFailure(err)
		process.Close()
		return nil, err
	}
	in.stdout, in.stderr = newTap(process.Stdout), newTap(process.Stderr)
	return in, nil
}

func (in *interpreter) awaitReady() error {
	_ = in.process.Channel.SetReadDeadline(time.Now().Add(readyTimeout))
	message, err := in.conn.Receive()
	if err != nil {
		return err
	}
	if message.Type != guest.Ready {
		return guest.Violation("it sent %.20q before it was ready", message.Type)
	}
	return in.process.Channel.SetReadDeadline(time.Time{})
}

func (in *interpreter) alive() bool { return !closed(in.process.Ended()) }

// warm has a waiting sandbox touch the pages that its job is likely to.
func (b *sandbox) warm() error {
	b.warmed = true
	return errors.Join(
		b.jail.SetPriority(jail.Background),
		b.conn.Warm(b.kind.flavour.Warm),
		b.awaitReady(),
		b.jail.SetPriority(jail.Foreground),
	)
}

// limitMemory must precede any code.
func (b *sandbox) limitMemory(megabytes int) error {
	err := b.jail.SetMemory(int64(megabytes) << 20)
	if errors.Is(err, unix.EBUSY) {
		return fault.Invalid.Errorf("memory_mb is %d, which is less than the %s runtime takes to start", megabytes, b.kind.runtime)
	}
	return unavailable(err)
}

func (e *Engine) destroy(b *sandbox) {
	b.process.Close()
	if err := b.jail.Close(); err != nil {
		e.log.Warn("a jail was not cleaned up", "error", err)
	}
}

// replyHeadStart is how long the work that follows a run waits for its reply to go out.
const replyHeadStart = 2 * time.Millisecond

// discard destroys a used sandbox and has it replaced, off the request's path.
func (e *Engine) discard(b *sandbox) {
	later := func() {
		time.Sleep(replyHeadStart)
		e.pool(b.kind).refill()
		e.destroy(b)
	}
	if !e.spawn(later) {
		e.destroy(b)
	}
}
