package engine

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

// pipeCapacity is the most that an unprivileged guest can make a pipe hold.
const pipeCapacity = 1 << 20

// Buffers are borrowed for each read, so that an idle session holds none.
var readBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// tap keeps reading a guest's stdout or stderr, until the pipe is closed. What
// arrives while no run is listening is dropped.
type tap struct {
	pipe syscall.RawConn

	mu   sync.Mutex // held while reading, so that flush sees all that came before it
	sink *capture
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
func (t *tap) redirect(next *capture) {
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

// capture collects one run's stdout or stderr as valid UTF-8.
type capture struct {
	room      int
	emit      func(string) // may be nil
	text      []byte
	partial   []byte // a character that the next write may complete
	truncated bool
}

func (c *capture) write(data []byte) {
	if c.truncated {
		return
	}
	if len(c.partial) > 0 {
		data = append(c.partial, data...)
	}
	whole := len(data)
	for i := len(data) - 1; i >= max(0, len(data)-utf8.UTFMax+1); i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				whole = i
			}
			break
		}
	}
	c.add(data[:whole])
	c.partial = append([]byte(nil), data[whole:]...)
}

func (c *capture) add(data []byte) {
	if !utf8.Valid(data) {
		data = []byte(string([]rune(string(data)))) // a replacement character for each bad byte
	}
	if len(data) > c.room {
		cut := c.room
		for !utf8.RuneStart(data[cut]) {
			cut--
		}
		data, c.truncated = data[:cut], true
	}
	c.room -= len(data)
	c.text = append(c.text, data...)
	if c.emit != nil && len(data) > 0 {
		c.emit(string(data))
	}
}

func (c *capture) finish() string {
	if !c.truncated {
		c.add(c.partial)
	}
	c.partial = nil
	return string(c.text)
}
