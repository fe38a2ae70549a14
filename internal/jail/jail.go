package jail

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail/cgroup"
)

// Spec is what a jail allows.
type Spec struct {
	// Strict closes writes to files, new processes and sockets.
	Strict      bool
	MemoryBytes int64
	CPUs        float64
	Processes   int // threads included
	OpenFiles   int
	DiskBytes   int64 // for WorkDir, /tmp and /dev/shm together
	Inodes      int
}

// Jail is a set of namespaces with a disk and limits.
type Jail struct {
	Disk *Disk
	limiter

	spec    Spec
	root    *root
	first   pidfd // PID 1; killing it kills the rest
	inside  atomic.Pointer[inside]
	closing sync.Once

	leaders sync.Map // the numbers of the Processes that have not been closed

	spawning  sync.Mutex
	uncovered int  // how many of the root's covered binds it shows; needs spawning
	hasHome   bool // needs spawning
}

// inside is what a jail's first guest makes, and the later ones join.
type inside struct {
	table      *processTable
	user       *os.File // the user namespace
	namespaces map[string]uint64
	filters    int64
}

// NewJail builds a jail, with no guest in it.
func (h *Host) NewJail(spec Spec) (*Jail, error) {
	root, err := h.liveRoot()
	if err != nil {
		return nil, err
	}
	made, err := root.warden.ask(order{Jail: &jailOrder{root.warden.guest, spec.Strict, spec.DiskBytes, spec.Inodes}}, 2, root.forJails)
	if err != nil {
		return nil, err
	}
	j := &Jail{spec: spec, root: root, first: pidfd{made[0]}}
	j.Disk = &Disk{top: made[1], warden: root.warden, size: spec.DiskBytes}
	j.limiter = newWatchdog(j)
	if h.cgroups != nil {
		group, err := h.cgroups.New(cgroup.Limits{MemoryBytes: spec.MemoryBytes, CPUs: spec.CPUs, Processes: spec.Processes})
		if err != nil {
			return nil, errors.Join(&StepError{"create a cgroup", err}, j.Close())
		}
		j.limiter = &cgroupLimiter{Group: group, cpus: spec.CPUs}
	}
	return j, nil
}

// addLeader reports whether pid is new.
func (j *Jail) addLeader(pid int) bool {
	_, known := j.leaders.LoadOrStore(pid, true)
	return !known
}

func (j *Jail) isLeader(pid int) bool {
	_, known := j.leaders.Load(pid)
	return known
}

func (j *Jail) table() *processTable {
	if in := j.inside.Load(); in != nil {
		return in.table
	}
	return nil
}

// Attach shows a file or directory of the host, read-only, as name in DataDir.
func (j *Jail) Attach(name, hostPath string) error {
	if !filepath.IsLocal(name) || strings.Contains(name, "/") {
		return fmt.Errorf("can't attach %q: not a plain name", name)
	}
	hostPath, err := filepath.Abs(hostPath)
	if err != nil {
		return err
	}
	_, err = j.root.warden.ask(order{Attach: &attachOrder{hostPath, name}}, 0, j.first.File, j.Disk.top)
	return err
}

// Listen opens a port on the jail's own loopback interface, for the server to answer.
func (j *Jail) Listen() (net.Listener, error) {
	made, err := j.root.warden.ask(order{Listen: &struct{}{}}, 1, j.first.File)
	if err != nil {
		return nil, err
	}
	defer closeAll(made)
	return net.FileListener(made[0])
}

// Alive is false once the jail has died with its warden. Its disk can still be read.
func (j *Jail) Alive() bool { return !isClosed(j.root.warden.gone) && !j.first.ended() }

// Clear kills every guest, and waits until they are gone. The disk stays.
func (j *Jail) Clear() error { return j.killAll(func() selection { return everyone }) }

// killAll selects again after each round, since the dying may have forked.
func (j *Jail) killAll(choose func() selection) error {
	_ = j.Wake() // a throttled process takes long to die
	deadline := time.Now().Add(10 * time.Second)
	for pause := 100 * time.Microsecond; j.table().signal(choose(), unix.SIGKILL) > 0; pause = min(2*pause, 20*time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("the jail's processes did not end")
		}
		time.Sleep(pause)
	}
	return nil
}

// Scores say who is killed first when memory runs out. They are values of
// oom_score_adj, at whose highest a whole memory limit is added to a process's size.
const (
	KillFirst = 1000 // what every guest starts with, and so ahead of all else on the host
	KillNext  = 500
	KillLast  = 0
)

// SetScores gives the families of these processes their scores, and all other guests KillFirst.
func (j *Jail) SetScores(scores map[*Process]int) {
	families := map[*Process]selection{}
	for p := range scores {
		families[p] = p.family()
	}
	j.table().each(everyone, func(pid, dir int) {
		score := KillFirst
		for p, has := range families {
			if has(pid) {
				score = scores[p]
			}
		}
		// Where this is refused, as in a pod that may not lower its score, size alone decides.
		if fd, err := unix.Openat(dir, "oom_score_adj", unix.O_WRONLY|unix.O_CLOEXEC, 0); err == nil {
			_, _ = unix.Write(fd, []byte(strconv.Itoa(score)))
			unix.Close(fd)
		}
	})
}

// Close kills everything in the jail and frees it.
func (j *Jail) Close() (err error) {
	j.closing.Do(func() {
		j.first.signal(unix.SIGKILL)
		_ = j.Wake() // a throttled process takes long to die
		// PID 1 is the last to end.
		j.first.wait(time.Now().Add(10 * time.Second))
		err = j.release()
		if in := j.inside.Load(); in != nil {
			closeAll([]*os.File{in.table.dir, in.user})
		}
		closeAll([]*os.File{j.first.File, j.Disk.top})
	})
	return err
}
