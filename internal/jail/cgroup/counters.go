package cgroup

import (
	"sync"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail/kernfs"
)

// counters reads a group's counters, and keeps their files open: finding one costs
// several times as much as reading it, and every call of a session reads five.
type counters struct {
	mu   sync.Mutex
	open map[string]int
}

// number reads a counter, or the one named key in a table. A group that is gone reads as zero.
func (c *counters) number(file, key string) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	fd, ok := c.open[file]
	if !ok {
		var err error
		if fd, err = unix.Open(file, unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
			return 0
		}
		if c.open == nil {
			c.open = map[string]int{}
		}
		c.open[file] = fd
	}
	var buffer [4096]byte
	n, _ := unix.Pread(fd, buffer[:], 0)
	text := string(buffer[:max(n, 0)])
	if key != "" {
		text = kernfs.Field(text, key)
	}
	return kernfs.Number(text)
}

// CloseCounters gives back the descriptors of a group that won't be measured for a while.
func (c *counters) CloseCounters() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, fd := range c.open {
		unix.Close(fd)
	}
	clear(c.open)
}

// number reads a file that is read only once.
func number(file, key string) int64 {
	var once counters
	defer once.CloseCounters()
	return once.number(file, key)
}
