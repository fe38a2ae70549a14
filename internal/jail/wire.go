package jail

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxPacket      = 128 << 10
	maxPacketFiles = 16
)

// wire carries JSON packets, with descriptors, between the server and the warden
// or a template. No guest ever holds an end of one.
type wire struct {
	conn   *net.UnixConn
	buffer []byte // for the one goroutine that receives
}

// socketPair returns our end, and the blocking end for another process.
func socketPair(kind int) (*net.UnixConn, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "socket")
	ours, err := unixConn(fds[0])
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

func unixConn(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

func newWire(conn *net.UnixConn) *wire {
	return &wire{conn: conn, buffer: make([]byte, maxPacket)}
}

func (w *wire) send(message any, files ...*os.File) error {
	packet, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return withDescriptors(files, nil, func(fds []int) error {
		var rights []byte
		if len(fds) > 0 {
			rights = unix.UnixRights(fds...)
		}
		_, _, err := w.conn.WriteMsgUnix(packet, rights, nil)
		return err
	})
}

// withDescriptors keeps files open while use runs, so that a concurrent Close
// can't have their numbers reused.
func withDescriptors(files []*os.File, fds []int, use func([]int) error) error {
	if len(files) == 0 {
		return use(fds)
	}
	return withDescriptor(files[0], func(fd int) error { return withDescriptors(files[1:], append(fds, fd), use) })
}

func withDescriptor(file *os.File, use func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) { err = use(int(fd)) }); closed != nil {
		return closed
	}
	return err
}

func (w *wire) receive(message any) ([]*os.File, error) {
	control := make([]byte, unix.CmsgSpace(4*maxPacketFiles))
	n, controlLen, _, _, err := w.conn.ReadMsgUnix(w.buffer, control)
	if err != nil {
		return nil, err
	}
	var files []*os.File
	headers, _ := unix.ParseSocketControlMessage(control[:controlLen])
	for _, header := range headers {
		fds, _ := unix.ParseUnixRights(&header)
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	if n == 0 {
		return nil, io.EOF
	}
	if err := json.Unmarshal(w.buffer[:n], message); err != nil {
		closeAll(files)
		return nil, err
	}
	return files, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// answer is the reply to the request with the same ID.
type answer struct {
	ID    int64         `json:"id"`
	Step  string        `json:"step,omitempty"` // what failed, if anything
	Errno syscall.Errno `json:"errno,omitempty"`
	// Status is sent by a template in a second answer, when the fork has ended.
	Status *syscall.WaitStatus `json:"status,omitempty"`

	files []*os.File
}

// client is the server's end of a wire.
type client struct {
	*wire
	peer     string
	kill     func()
	patience time.Duration // for an answer
	gone     chan struct{} // closed when the peer is

	mu      sync.Mutex
	lastID  int64
	waiting map[int64]chan answer
}

func newClient(conn *net.UnixConn, peer string, kill func()) *client {
	c := &client{
		wire: newWire(conn), peer: peer, kill: kill, patience: time.Minute,
		gone: make(chan struct{}), waiting: map[int64]chan answer{},
	}
	go c.dispatch()
	return c
}

func (c *client) dispatch() {
	defer close(c.gone)
	for {
		var reply answer
		var err error
		if reply.files, err = c.receive(&reply); err != nil {
			return
		}
		c.mu.Lock()
		select {
		case c.waiting[reply.ID] <- reply:
		default:
			closeAll(reply.files)
		}
		c.mu.Unlock()
	}
}

// expect reserves an ID, whose answers arrive on the channel until it is forgotten.
func (c *client) expect() (int64, <-chan answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	answers := make(chan answer, 2)
	c.waiting[c.lastID] = answers
	return c.lastID, answers
}

func (c *client) forget(id int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for answers := c.waiting[id]; len(answers) > 0; {
		closeAll((<-answers).files)
	}
	delete(c.waiting, id)
}

// ErrGone is wrapped by the errors of calls to a process that has ended.
var ErrGone = errors.New("has ended")

// call sends a request and waits for an answer with want files.
func (c *client) call(request any, answers <-chan answer, want int, files ...*os.File) ([]*os.File, error) {
	if err := c.send(request, files...); err != nil {
		return nil, fmt.Errorf("the %s %w: %w", c.peer, ErrGone, err)
	}
	// A peer that is stopped or stuck would otherwise hang every caller. It is killed
	// first: a warden that saw the socket close would remove the server's cgroups.
	stuck := time.AfterFunc(c.patience, func() {
		c.kill()
		c.conn.Close()
	})
	defer stuck.Stop()
	select {
	case reply := <-answers:
		if reply.Step == "" && len(reply.files) != want {
			reply.Step, reply.Errno = "receive descriptors from the "+c.peer, unix.EMFILE
		}
		if reply.Step != "" {
			closeAll(reply.files)
			return nil, &StepError{reply.Step, reply.Errno}
		}
		return reply.files, nil
	case <-c.gone:
		if !stuck.Stop() {
			return nil, fmt.Errorf("the %s %w: it was killed, as it gave no answer for %s", c.peer, ErrGone, c.patience)
		}
		return nil, fmt.Errorf("the %s %w", c.peer, ErrGone)
	}
}
