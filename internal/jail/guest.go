package jail

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Guest is the first process in a jail. Nothing that it sends can be trusted.
type Guest struct {
	Channel        *net.UnixConn // its descriptor 3
	Stdout, Stderr *os.File

	process pidfd
	ended   chan struct{}
	status  *syscall.WaitStatus // set before ended is closed; nil if the template died first
}

// newGuest also returns the descriptors that the fork takes as 1, 2 and 3.
func newGuest(owner identity) (_ *Guest, theirs []*os.File, err error) {
	g := &Guest{ended: make(chan struct{})}
	for _, output := range []**os.File{&g.Stdout, &g.Stderr} {
		var end *os.File
		if *output, end, err = pipe(); err != nil {
			break
		}
		theirs = append(theirs, end)
		// Only its owner can open a pipe again, as /dev/stdout does.
		if err = owner.own(end); err != nil {
			break
		}
	}
	var channel *os.File
	if err == nil {
		g.Channel, channel, err = socketPair(unix.SOCK_STREAM)
	}
	if err != nil {
		closeAll(append(theirs, g.Stdout, g.Stderr))
		return nil, nil, err
	}
	return g, append(theirs, channel), nil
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

func (g *Guest) awaitConfinement() error {
	_ = g.Channel.SetReadDeadline(time.Now().Add(time.Minute))
	_, err := io.ReadFull(g.Channel, make([]byte, len(confinedSignal)))
	if err != nil {
		return g.StartFailure(err)
	}
	return g.Channel.SetReadDeadline(time.Time{})
}

// StartFailure kills a guest that did not come up, and explains it by what it printed.
func (g *Guest) StartFailure(cause error) error {
	return g.explain(&StepError{"wait for the guest", cause})
}

func (g *Guest) explain(seen *StepError) error {
	g.Signal(unix.SIGKILL)
	_ = g.Stderr.SetReadDeadline(time.Now().Add(time.Second))
	words := lastWords(g.Stderr)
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
func (g *Guest) Signal(signal unix.Signal) {
	if g.process.File != nil {
		g.process.signal(signal)
	}
}

// Ended is closed when the guest has ended.
func (g *Guest) Ended() <-chan struct{} { return g.ended }

// Status says how the guest ended, if it has and that is known.
func (g *Guest) Status() (status syscall.WaitStatus, known bool) {
	select {
	case <-g.ended:
		if g.status != nil {
			return *g.status, true
		}
	default:
	}
	return 0, false
}

// Close kills the guest and releases its descriptors.
func (g *Guest) Close() {
	g.Signal(unix.SIGKILL)
	g.Channel.Close()
	closeAll([]*os.File{g.Stdout, g.Stderr, g.process.File})
}
