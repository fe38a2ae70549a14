package jail

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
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

	spec     Spec
	template *Template
	first    pidfd                        // PID 1; killing it kills the rest
	procs    atomic.Pointer[processTable] // set once there has been a guest
	closing  sync.Once
}

// NewJail builds a jail with the template's root.
func (t *Template) NewJail(spec Spec) (*Jail, error) {
	made, err := t.warden.ask(order{Jail: &jailOrder{t.warden.guest, spec.Strict, spec.DiskBytes, spec.Inodes}}, 2, t.process.File)
	if err != nil {
		return nil, err
	}
	j := &Jail{spec: spec, template: t, first: pidfd{made[0]}}
	j.Disk = &Disk{top: made[1], warden: t.warden, size: spec.DiskBytes}
	j.limiter = newWatchdog(j)
	t.mu.Lock()
	t.count(+1)
	t.mu.Unlock()
	if tree := t.host.cgroups; tree != nil {
		group, err := tree.New(cgroup.Limits{MemoryBytes: spec.MemoryBytes, CPUs: spec.CPUs, Processes: spec.Processes})
		if err != nil {
			return nil, errors.Join(&StepError{"create a cgroup", err}, j.Close())
		}
		j.limiter = &cgroupLimiter{Group: group, cpus: spec.CPUs}
	}
	return j, nil
}

// admit takes in the guest at dir in the server's /proc.
func (j *Jail) admit(dir string) error {
	if j.procs.Load() == nil {
		procs, err := openProcessTable(dir + "/root/proc")
		if err != nil {
			return err
		}
		j.procs.Store(procs)
	}
	return j.adopt(dir)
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
	_, err = j.template.warden.ask(order{Attach: &attachOrder{hostPath, name}}, 0, j.first.File, j.Disk.top)
	return err
}

// Listen opens a port on the jail's own loopback interface, for the server to answer.
func (j *Jail) Listen() (net.Listener, error) {
	made, err := j.template.warden.ask(order{Listen: &struct{}{}}, 1, j.first.File)
	if err != nil {
		return nil, err
	}
	defer closeAll(made)
	return net.FileListener(made[0])
}

// SignalAll signals the guest and all that it started.
func (j *Jail) SignalAll(signal unix.Signal) { j.procs.Load().signalAll(signal) }

// Clear kills the guest and all that it started, and waits until they are gone.
// The disk stays.
func (j *Jail) Clear() error {
	_ = j.Wake() // a throttled process takes long to die
	deadline := time.Now().Add(10 * time.Second)
	for pause := 100 * time.Microsecond; j.procs.Load().signalAll(unix.SIGKILL) > 0; pause = min(2*pause, 20*time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("the jail's processes did not end")
		}
		time.Sleep(pause)
	}
	return nil
}

// Close kills everything in the jail and frees it.
func (j *Jail) Close() (err error) {
	j.closing.Do(func() {
		j.first.signal(unix.SIGKILL)
		_ = j.Wake() // a throttled process takes long to die
		// PID 1 is the last to end.
		j.first.wait(time.Now().Add(10 * time.Second))
		err = j.release()
		j.procs.Load().close()
		closeAll([]*os.File{j.first.File, j.Disk.top})
		j.template.mu.Lock()
		defer j.template.mu.Unlock()
		j.template.count(-1)
	})
	return err
}
