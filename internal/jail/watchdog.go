package jail

import (
	"os"
	"path"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail/kernfs"
)

const (
	watchInterval = 20 * time.Millisecond
	// quietInterval is for a jail that has used no CPU time for a second.
	quietInterval = 200 * time.Millisecond
	// restingInterval is for one that is also stopped, which a timer of its own can undo.
	restingInterval = 3 * time.Second
	// cpuBurst is how far ahead of its quota a jail may get before it is stopped.
	cpuBurst = 100 * time.Millisecond
	// stackAllowance is the address space that a thread takes and hardly uses.
	stackAllowance = 8 << 20
)

// watchdog is the limiter where there are no cgroups. It samples the jail's
// processes, kills them past the memory limit, and stops them for a while when they
// are ahead of the CPU quota. A guest can overshoot between two samples.
type watchdog struct {
	jail *Jail

	mu      sync.Mutex
	guest   string // its directory in the server's /proc
	limit   int64  // zero until the guest is about to get code
	timer   *time.Timer
	resting bool
	stopped bool

	sampled, lastBusy time.Time
	living, cpu, debt time.Duration
	peak, kills       int64
}

func newWatchdog(j *Jail) *watchdog { return &watchdog{jail: j} }

func (w *watchdog) entrances() ([]*os.File, error) { return nil, nil }

func (w *watchdog) adopt(procDir string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.guest = procDir
	return nil
}

func (w *watchdog) SetMemory(bytes int64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.limit = bytes
	w.watch()
	// A loose rlimit bounds the overshoot. It counts address space, not memory in use.
	status, err := kernfs.Read(w.guest + "/status")
	if err != nil {
		return err
	}
	mapped := kernfs.Number(kernfs.Field(status, "VmData")) << 10
	backstop := uint64(mapped + 2*bytes + int64(w.jail.spec.Processes)*stackAllowance)
	return unix.Prlimit(int(kernfs.Number(path.Base(w.guest))), unix.RLIMIT_DATA, &unix.Rlimit{Cur: backstop, Max: backstop}, nil)
}

// SetPriority does nothing: without privilege, a lowered priority can't be raised again.
func (w *watchdog) SetPriority(Priority) error { return nil }

func (w *watchdog) Rest() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.resting = true
	w.setStopped(true)
	// Processes can continue each other, so look closely until they have stayed still.
	w.watch()
	return nil
}

func (w *watchdog) Wake() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.resting {
		w.resting = false
		w.setStopped(false)
	}
	w.watch()
	return nil
}

func (w *watchdog) release() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.limit = 0
	if w.timer != nil {
		w.timer.Stop()
	}
	return nil
}

func (w *watchdog) watch() {
	if w.limit == 0 {
		return
	}
	w.lastBusy = time.Now()
	if w.timer == nil {
		w.sampled = time.Now()
		w.timer = time.AfterFunc(watchInterval, w.check)
	}
	w.timer.Reset(watchInterval)
}

func (w *watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.limit == 0 {
		return
	}
	resident := w.sample()
	if resident+w.jail.Disk.Used() > max(w.peak, w.limit/2) && w.measure() > w.limit {
		if w.jail.procs.Load().signalAll(unix.SIGKILL) > 0 {
			w.kills++
		}
	}
	w.setStopped(w.resting || w.debt > cpuBurst)
	switch quiet := time.Since(w.lastBusy) > time.Second; {
	case !quiet:
		w.timer.Reset(watchInterval)
	case !w.resting:
		w.timer.Reset(quietInterval)
	default:
		w.timer.Reset(restingInterval)
	}
}

func (w *watchdog) sample() (resident int64) {
	living, resident := w.jail.procs.Load().sample()
	now := time.Now()
	used := max(0, living-w.living) // it falls when a process ends unreaped
	if used > 0 {
		w.lastBusy = now
	}
	w.cpu += used
	w.debt = max(0, w.debt+used-time.Duration(float64(now.Sub(w.sampled))*w.jail.spec.CPUs))
	w.living, w.sampled = living, now
	return resident
}

func (w *watchdog) measure() int64 {
	bytes := w.jail.procs.Load().footprint() + w.jail.Disk.Used()
	w.peak = max(w.peak, bytes)
	return bytes
}

func (w *watchdog) setStopped(stopped bool) {
	if stopped {
		w.jail.procs.Load().signalAll(unix.SIGSTOP)
	} else if w.stopped {
		w.jail.procs.Load().signalAll(unix.SIGCONT)
	}
	w.stopped = stopped
}

func (w *watchdog) CPU() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sample()
	return w.cpu
}

func (w *watchdog) Memory() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.measure()
}

func (w *watchdog) PeakMemory() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.measure()
	return w.peak
}

func (w *watchdog) OOMKills() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.kills
}

// FaultsAtBrim never finds one: the kernel doesn't know the limit, and so evicts nothing to keep it.
func (w *watchdog) FaultsAtBrim() (int64, bool) { return 0, false }
