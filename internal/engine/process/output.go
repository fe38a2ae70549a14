package process

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// pipeCapacity is the most that an unprivileged guest can make a pipe hold.
const pipeCapacity = 1 << 20

// Buffers are borrowed for each read, so that an idle session holds none.
var readBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// tap keeps reading a process's stdout or stderr, until the pipe is closed. What
// arrives while no run is listening is dropped.
type tap struct {
	pipe syscall.RawConn

	mu   sync.Mutex // held while reading, so that redirect sees all that came before it
	sink *Capture
}

func newTap(pipe *os.File) *tap {
	raw, _ := pipe.SyscallConn() // fails only for a nil file
	t := &tap{pipe: raw}
	go func() {
		for open := true; open; {
			var trickle bool
			err := raw.Read(func(fd uintptr) bool {
				t.mu.Lock()
				defer t.mu.Unlock()
				n, err := t.read(int(fd))
				open = n > 0 || errors.Is(err, unix.EAGAIN)
				trickle = n < 16<<10 && (t.sink == nil || t.sink.truncated)
				return !errors.Is(err, unix.EAGAIN)
			})
			open = open && err == nil
			if open && trickle {
				time.Sleep(time.Millisecond) // let what will be dropped gather, rather than wake for each line
			}
		}
	}()
	return t
}

func (t *tap) read(fd int) (int, error) {
	buffer, _ := readBuffers.Get().(*[64 << 10]byte)
	defer readBuffers.Put(buffer)
	n, err := unix.Read(fd, buffer[:])
	if n > 0 && t.sink != nil {
		t.sink.write(buffer[:n])
	}
	return n, err
}

// redirect gives what is in the pipe to the present sink, and all that follows to next.
func (t *tap) redirect(next *Capture) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = t.pipe.Control(func(fd uintptr) { // a closed pipe holds nothing
		for left := pipeCapacity; left > 0; {
			n, _ := t.read(int(fd))
			if n <= 0 {
				return
			}
			left -= n
		}
	})
	t.sink = next
}
