package jail

import (
	"cmp"
	"os"
	"path"
	"slices"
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
// processes, kills some past the memory limit, and stops them for a while when they
// are ahead of the CPU quota. A guest can overshoot between two samples.
type watchdog struct {
	jail *Jail

	mu      sync.Mutex
	newest  []*Process // guests that have no rlimit on memory yet
	limit   int64      // zero until the first guest is about to get code
	timer   *time.Timer
	due     time.Time // of the next check
	resting bool
	stopped bool

	sampled, lastBusy time.Time
	living, cpu, debt time.Duration
	peak, kills       int64
	dying             []int // killed at the last check, so not to be counted again
}

func newWatchdog(j *Jail) *watchdog { return &watchdog{jail: j} }

func (w *watchdog) entrances() ([]*os.File, error) { return nil, nil }

func (w *watchdog) add(p *Process, _ string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.newest = append(w.newest, p)
	return nil
}

func (w *watchdog) SetMemory(bytes int64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.limit = bytes
	w.watch()
	newest := w.newest
	w.newest = nil
	for _, p := range newest {
		if err := w.limitAddressSpace(p); err != nil && !p.handle.ended() {
			return err
		}
	}
	return nil
}

// limitAddressSpace bounds the overshoot between two samples. The rlimit is loose,
// since it counts address space and not memory in use.
func (w *watchdog) limitAddressSpace(p *Process) error {
	dir, err := p.handle.procDir()
	if err != nil {
		return err
	}
	status, err := kernfs.Read(dir + "/status")
	if err != nil {
		return err
	}
	mapped := kernfs.Number(kernfs.Field(status, "VmData")) << 10
	most := uint64(mapped + 2*w.limit + int64(w.jail.spec.Processes)*stackAllowance)
	return unix.Prlimit(int(kernfs.Number(path.Base(dir))), unix.RLIMIT_DATA, &unix.Rlimit{Cur: most, Max: most}, nil)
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
		w.timer, w.due = time.AfterFunc(watchInterval, w.check), time.Now().Add(watchInterval)
	}
	// A check is never put off, or a stream of quick calls would keep it from coming.
	if time.Until(w.due) > watchInterval {
		w.checkIn(watchInterval)
	}
}

func (w *watchdog) checkIn(interval time.Duration) {
	w.due = time.Now().Add(interval)
	w.timer.Reset(interval)
}

func (w *watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.limit == 0 {
		return
	}
	resident := w.sample()
	if resident+w.jail.Disk.Used() > min(max(w.peak, w.limit/2), w.limit) {
		w.enforceMemory()
	}
	w.setStopped(w.resting || w.debt > cpuBurst)
	switch quiet := time.Since(w.lastBusy) > time.Second; {
	case !quiet:
		w.checkIn(watchInterval)
	case !w.resting:
		w.checkIn(quietInterval)
	default:
		w.checkIn(restingInterval)
	}
}

func (w *watchdog) sample() (resident int64) {
	living, resident := w.jail.table().sample()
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

func (w *watchdog) measure() (bytes int64, processes []footprint) {
	bytes, processes = w.jail.Disk.Used(), w.jail.table().footprints()
	for _, process := range processes {
		bytes += process.bytes
	}
	w.peak = max(w.peak, bytes)
	return bytes, processes
}

// enforceMemory kills processes until the rest fit. It picks them much as the kernel does.
func (w *watchdog) enforceMemory() {
	used, processes := w.measure()
	slices.SortFunc(processes, func(a, b footprint) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.bytes, a.bytes))
	})
	var killed []int
	for _, victim := range processes {
		if used <= w.limit {
			break
		}
		used, killed = used-victim.bytes, append(killed, victim.pid)
		if !slices.Contains(w.dying, victim.pid) {
			w.kills += int64(w.jail.table().signal(func(pid int) bool { return pid == victim.pid }, unix.SIGKILL))
		}
	}
	w.dying = killed
}

func (w *watchdog) setStopped(stopped bool) {
	if stopped {
		w.jail.table().signal(everyone, unix.SIGSTOP)
	} else if w.stopped {
		w.jail.table().signal(everyone, unix.SIGCONT)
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
	bytes, _ := w.measure()
	return bytes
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

// MajorFaults has none to report: the kernel doesn't know the limit, and so evicts nothing to keep it.
func (w *watchdog) MajorFaults() (int64, bool) { return 0, false }
