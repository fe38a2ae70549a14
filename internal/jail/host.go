package jail

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"glovebox/internal/jail/cgroup"
	"glovebox/internal/jail/kernfs"
)

// Cgroups says whether limits rest on cgroups.
type Cgroups string

// The choices. The zero value is CgroupsAuto.
const (
	CgroupsAuto     Cgroups = "auto"     // where the host delegates them; otherwise the fallback
	CgroupsRequired Cgroups = "required" // their absence is an error
	CgroupsOff      Cgroups = "off"      // always the fallback
)

const cgroupRemedy = "Give Glovebox a cgroup of its own: Delegate=yes in its systemd unit, " +
	"`systemd-run --user --scope -p Delegate=yes glovebox …` in a shell, or writable cgroups in a container (docs/deployment.md)"

// Layers says which isolation is in force. All but Limits is the same on every
// host, since no guest starts without it.
type Layers struct {
	Namespaces  []string `json:"namespaces"`
	PrivateRoot bool     `json:"private_root"`
	Seccomp     bool     `json:"seccomp"`
	GuestUID    int      `json:"guest_uid" doc:"The host's user that guests run as."`
	Limits      string   `json:"limits" enum:"cgroup v1,cgroup v2,fallback" doc:"The fallback is rlimits and a watchdog."`
	// Degraded says why the fallback is in use, and Remedy how to get cgroups.
	Degraded string `json:"degraded,omitempty"`
	Remedy   string `json:"remedy,omitempty"`
}

// Host builds jails on this machine. It starts a warden when one is needed, and
// again if that dies.
type Host struct {
	cgroups *cgroup.Tree // nil under the fallback
	layers  Layers

	retiredBytes atomic.Int64

	mu     sync.Mutex
	warden *warden
	root   *root // the warden's; nil until it has been built
	closed bool
}

// NewHost finds out what the machine offers.
func NewHost(cgroups Cgroups) (*Host, error) {
	guest, _, _, err := idMaps()
	if err != nil {
		return nil, &StepError{stepStartWarden, err}
	}
	h := &Host{layers: Layers{Namespaces: namespaces, PrivateRoot: true, Seccomp: true, GuestUID: guest.UID, Limits: "fallback"}}
	switch cgroups {
	case CgroupsOff:
		h.layers.Degraded = "cgroups are turned off in the configuration"
		return h, nil
	case "", CgroupsAuto, CgroupsRequired:
	default:
		return nil, fmt.Errorf("cgroups is %q: use auto, required or off", cgroups)
	}
	h.cgroups, err = cgroup.Open()
	switch {
	case err == nil:
		h.layers.Limits = fmt.Sprintf("cgroup v%d", h.cgroups.Version())
	case cgroups == CgroupsRequired:
		return nil, fmt.Errorf("cgroups are required, but %w. %s", err, cgroupRemedy)
	default:
		h.layers.Degraded, h.layers.Remedy = err.Error(), cgroupRemedy
	}
	return h, nil
}

// Layers returns the isolation that jails on this host have.
func (h *Host) Layers() Layers { return h.layers }

// Memory returns the bytes that the server and its jails have to share.
func (h *Host) Memory() int64 {
	table, _ := kernfs.Read("/proc/meminfo")
	total := kernfs.Number(kernfs.Field(table, "MemTotal")) << 10
	if limit := cgroup.MemoryLimit(); limit > 0 {
		return min(limit, total)
	}
	return total
}

// RetiredMemory returns the bytes that retired templates hold for the sake of their forks.
func (h *Host) RetiredMemory() int64 { return h.retiredBytes.Load() }

// liveRoot returns the root of a warden that is alive.
func (h *Host) liveRoot() (_ *root, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil, errors.New("the jail host is closed")
	}
	if h.warden != nil && isClosed(h.warden.gone) {
		if err := h.stopWarden(); err != nil {
			return nil, err
		}
	}
	if h.warden == nil {
		var cgroups []string
		if h.cgroups != nil {
			cgroups = h.cgroups.Dirs()
		}
		if h.warden, err = startWarden(cgroups); err != nil {
			return nil, err
		}
	}
	if h.root == nil {
		h.root, err = newRoot(h.warden)
	}
	return h.root, err
}

func (h *Host) stopWarden() (err error) {
	if h.warden != nil {
		err = h.warden.stop()
	}
	if h.root != nil {
		h.root.close()
	}
	h.warden, h.root = nil, nil
	return err
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// Close kills every template and guest, and removes the cgroups.
func (h *Host) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil
	}
	h.closed = true
	err := h.stopWarden()
	if h.cgroups != nil {
		err = errors.Join(err, h.cgroups.Close())
	}
	return err
}
