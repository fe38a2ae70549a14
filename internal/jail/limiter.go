package jail

import (
	"errors"
	"os"
	"sync/atomic"
	"time"

	"glovebox/internal/jail/cgroup"
	"glovebox/internal/jail/kernfs"
)

// Priority is a jail's share of the CPU against other jails, when they compete.
type Priority int

// The priorities, as cgroup v2 weights.
const (
	Foreground Priority = 100
	Sustained  Priority = 10 // long runs give way to short ones, but never starve
	Background Priority = 1
)

// limiter holds a jail to its memory and CPU, and measures them.
type limiter interface {
	// SetMemory sets the memory limit, and must be called before each new guest gets any code.
	SetMemory(bytes int64) error
	SetPriority(Priority) error
	// Rest takes nearly all CPU time from the jail, until Wake.
	Rest() error
	Wake() error

	CPU() time.Duration
	Memory() int64
	PeakMemory() int64
	// OOMKills counts the processes that were killed for passing the memory limit.
	OOMKills() int64
	// MajorFaults returns the major page faults so far, if memory is nearly full:
	// the limit leaves hardly any room for files.
	MajorFaults() (faults int64, nearlyFull bool)

	entrances() ([]*os.File, error)
	add(p *Process, procDir string) error
	release() error
}

// restingCPUs lets timers and heartbeats run on between a session's calls.
const restingCPUs = 0.01

type cgroupLimiter struct {
	*cgroup.Group
	cpus    float64
	resting atomic.Bool
}

func (c *cgroupLimiter) SetPriority(p Priority) error { return c.SetWeight(int(p)) }

func (c *cgroupLimiter) Rest() error {
	c.resting.Store(true)
	c.CloseCounters()
	return c.SetCPUs(min(restingCPUs, c.cpus))
}

func (c *cgroupLimiter) Wake() error {
	if !c.resting.Swap(false) {
		return nil
	}
	return c.SetCPUs(c.cpus)
}

func (c *cgroupLimiter) entrances() ([]*os.File, error) { return c.Entrances() }

func (c *cgroupLimiter) add(_ *Process, procDir string) error {
	membership, err := kernfs.Read(procDir + "/cgroup")
	if err == nil && !c.Holds(membership) {
		return errors.New("the guest is not in its cgroup")
	}
	return err
}

func (c *cgroupLimiter) release() error { return c.Remove() }
