package jail

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail/kernfs"
)

// Process is a guest that the server started, or adopted. Nothing that it sends can be trusted.
//
// Its family is all that it started: the processes in its session, and their descendants,
// but for other Processes.
type Process struct {
	Channel        *net.UnixConn // its descriptor 3
	Stdout, Stderr *os.File

	jail   *Jail
	handle pidfd
	pid    int // as the jail numbers it
	ended  chan struct{}
	status *syscall.WaitStatus // set before ended is closed; nil if it can't be known
}

// newProcess also returns the descriptors that the fork takes as 1, 2 and 3.
func newProcess(j *Jail) (_ *Process, theirs []*os.File, err error) {
	p := &Process{jail: j, ended: make(chan struct{})}
	for _, output := range []**os.File{&p.Stdout, &p.Stderr} {
		var end *os.File
		if *output, end, err = pipe(); err != nil {
			break
		}
		theirs = append(theirs, end)
		// Only its owner can open a pipe again, as /dev/stdout does.
		if err = j.root.warden.guest.own(end); err != nil {
			break
		}
	}
	var channel *os.File
	if err == nil {
		p.Channel, channel, err = socketPair(unix.SOCK_STREAM)
	}
	if err != nil {
		closeAll(append(theirs, p.Stdout, p.Stderr))
		return nil, nil, err
	}
	return p, append(theirs, channel), nil
}

// pipe returns our end, to read in Go's poller, and a blocking end for another process.
func pipe() (ours, theirs *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, err
	}
	_ = unix.SetNonblock(ends[0], true) // can't fail on a new pipe
	return os.NewFile(uintptr(ends[0]), "pipe"), os.NewFile(uintptr(ends[1]), "pipe"), nil
}

func (p *Process) awaitConfinement(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// Another guest may have stopped it.
	defer context.AfterFunc(ctx, func() { p.Signal(unix.SIGKILL) })()
	if _, err := io.ReadFull(p.Channel, make([]byte, len(confinedSignal))); err != nil {
		return p.StartFailure(err)
	}
	return nil
}

// StartFailure kills a guest that did not come up, and explains it by what it printed.
func (p *Process) StartFailure(cause error) error {
	return p.explain(&StepError{"wait for the guest", cause})
}

func (p *Process) explain(seen *StepError) error {
	p.Signal(unix.SIGKILL)
	_ = p.Stderr.SetReadDeadline(time.Now().Add(time.Second))
	words := lastWords(p.Stderr)
	var failure answer
	if json.Unmarshal([]byte(words), &failure) == nil && failure.Step != "" {
		return &StepError{failure.Step, failure.Errno}
	}
	if words != "" {
		seen.Err = fmt.Errorf("%w: %s", seen.Err, words)
	}
	return seen
}

// Signal signals the guest alone, not its children.
func (p *Process) Signal(signal unix.Signal) {
	if p.handle.File != nil {
		p.handle.signal(signal)
	}
}

// SignalFamily signals the guest and all that it started.
func (p *Process) SignalFamily(signal unix.Signal) { p.jail.table().signal(p.family(), signal) }

// SignalOthers signals all that the guest started, but not the guest.
func (p *Process) SignalOthers(signal unix.Signal) { p.signalOthers(signal) }

// HasOthers reports whether anything that the guest started is still alive.
func (p *Process) HasOthers() bool { return p.signalOthers(0) > 0 }

func (p *Process) signalOthers(signal unix.Signal) (count int) {
	inFamily := p.family()
	return p.jail.table().signal(func(pid int) bool { return pid != p.pid && inFamily(pid) }, signal)
}

// PID returns the guest's number in its jail.
func (p *Process) PID() int { return p.pid }

// KillFamily kills the guest and all that it started, and waits until they are gone.
func (p *Process) KillFamily() error { return p.jail.killAll(p.family) }

func (p *Process) family() selection { return p.jail.table().family(p.pid, p.jail.isLeader) }

// Killed reports whether the guest has been sent SIGKILL, even if it has yet to end.
func (p *Process) Killed() bool {
	dir, err := p.handle.procDir()
	var status string
	if err == nil {
		status, err = kernfs.Read(dir + "/status")
	}
	if err == nil && kernfs.Field(status, "Threads") != "0" {
		pending, _ := strconv.ParseUint(kernfs.Field(status, "ShdPnd"), 16, 64)
		return pending&(1<<(unix.SIGKILL-1)) != 0
	}
	if !errors.Is(err, os.ErrClosed) {
		select {
		case <-p.ended:
		case <-time.After(time.Second): // its template is slow to say how it ended
		}
	}
	exit, known := p.Status()
	return !known || exit.Signal() == unix.SIGKILL
}

// Ended is closed when the guest has ended.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// Status says how the guest ended, if it has and that is known.
func (p *Process) Status() (status syscall.WaitStatus, known bool) {
	if isClosed(p.ended) && p.status != nil {
		return *p.status, true
	}
	return 0, false
}

// Close kills the guest and releases its descriptors.
func (p *Process) Close() {
	p.Signal(unix.SIGKILL)
	p.jail.leaders.Delete(p.pid)
	p.Channel.Close()
	closeAll([]*os.File{p.Stdout, p.Stderr, p.handle.File})
}
