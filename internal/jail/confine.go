package jail

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail/kernfs"
	"glovebox/internal/jail/seccomp"
)

// A fork starts its plan with these descriptors. Those from initFD on are closed on the way.
const (
	channelFD     = 3
	initFD        = 4
	firstCgroupFD = 5
)

const (
	confinedSignal = "\x00" // sent on the channel once the plan has taken hold
	semaphoreBytes = 32     // sizeof(sem_t)
	signalSetBytes = 8
)

// confinement is what tells one template's plans apart.
type confinement struct {
	strict    bool
	cgroups   int // descriptors to join; none under the fallback
	processes int
	openFiles int
	// joins is for a jail that has had a guest, and so has its /proc and its user
	// namespace. The fork is given that namespace after the cgroups.
	joins bool
	exec  *Command // what the fork becomes, if it is not to go on as it is
}

// confine returns the steps that turn a template's fork into a guest. The fork is
// born in the jail's PID namespace.
//
//nolint:funlen // the order of the steps is what matters, so they are one list
func (c confinement) confine(guest identity) (*plan, error) {
	exec := c.exec
	policy := seccomp.Policy{Strict: c.strict, Unaccounted: c.cgroups == 0}
	if exec != nil {
		if err := binary.Read(rand.Reader, binary.NativeEndian, &policy.ExecKey); err != nil {
			return nil, err
		}
	}
	filter, err := policy.Compile()
	if err != nil {
		return nil, err
	}
	lastCapability, err := kernfs.Read("/proc/sys/kernel/cap_last_cap")
	if err != nil {
		return nil, err
	}
	p := &plan{}
	// Descriptors are numbered from the lowest that is free, so a plan can know them.
	userFD := firstCgroupFD + c.cgroups
	free := userFD
	if c.joins {
		free++
	}

	p.begin("close the template's descriptors")
	p.call(unix.SYS_CLOSE_RANGE, free, math.MaxInt32, 0)

	p.begin("unblock the template's signals")
	p.call(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, p.data(uint64(0)), 0, signalSetBytes)

	p.begin("leave the template's session") // or kill(0, …) would reach it
	p.call(unix.SYS_SETSID)

	p.begin("join the cgroup")
	for fd := firstCgroupFD; fd < userFD; fd++ {
		p.call(unix.SYS_WRITE, fd, "0", 1)
	}

	if !c.joins {
		p.begin(stepMountProc) // refused once the template's is out of view
		p.call(unix.SYS_FSOPEN, "proc", 0)
		p.call(unix.SYS_FSCONFIG, free, unix.FSCONFIG_SET_STRING, "hidepid", "ptraceable", 0)
		p.call(unix.SYS_FSCONFIG, free, unix.FSCONFIG_CMD_CREATE, 0, 0, 0)
		p.call(unix.SYS_FSMOUNT, free, 0, procAttributes)
	}

	p.begin("enter the jail")
	p.call(unix.SYS_SETNS, initFD, unix.CLONE_NEWNS|unix.CLONE_NEWNET|unix.CLONE_NEWIPC|unix.CLONE_NEWUTS)
	if c.joins {
		p.call(unix.SYS_SETNS, userFD, unix.CLONE_NEWUSER)
	} else {
		p.call(unix.SYS_MOVE_MOUNT, free+1, "", unix.AT_FDCWD, "/proc", unix.MOVE_MOUNT_F_EMPTY_PATH)
	}
	p.call(unix.SYS_CLOSE_RANGE, initFD, math.MaxInt32, 0)

	// The template's is one open file for all its forks, with flags that any of them could set.
	p.begin("open standard input")
	p.call(unix.SYS_CLOSE, 0)
	p.call(unix.SYS_OPENAT, unix.AT_FDCWD, "/dev/null", unix.O_RDONLY)

	if !c.joins {
		p.begin("create a user namespace for the jail")
		p.call(unix.SYS_UNSHARE, unix.CLONE_NEWUSER)
		p.write("/proc/self/setgroups", "deny")
		p.write("/proc/self/uid_map", fmt.Sprintf("%d %d 1", guestID, guest.UID))
		p.write("/proc/self/gid_map", fmt.Sprintf("%d %d 1", guestID, guest.GID))
	}

	p.begin("create a cgroup namespace")
	p.call(unix.SYS_UNSHARE, unix.CLONE_NEWCGROUP)

	p.begin("enter the work directory")
	p.call(unix.SYS_CHDIR, WorkDir)

	p.begin("set limits") // after the user namespace, within which processes are then counted
	p.write("/proc/self/oom_score_adj", strconv.Itoa(KillFirst))
	for resource, limit := range c.rlimits() {
		p.call(unix.SYS_PRLIMIT64, 0, resource, p.data(unix.Rlimit{Cur: limit, Max: limit}), 0)
	}

	p.begin("load the seccomp filter")
	p.call(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1)
	instructions := p.data(filter)
	program := p.data(uint64(len(filter))) // struct sock_fprog
	p.pointer(instructions)
	p.call(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, program)

	// This comes after the filter. The jail's other guests can write to the memory of
	// any process that has no more capabilities than they have.
	p.begin("drop capabilities")
	for capability := range int(kernfs.Number(lastCapability)) + 1 {
		p.call(unix.SYS_PRCTL, unix.PR_CAPBSET_DROP, capability)
	}
	p.call(unix.SYS_CAPSET, p.data(unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}), p.data([2]unix.CapUserData{}))

	p.begin("report to the server")
	p.call(unix.SYS_WRITE, channelFD, confinedSignal, len(confinedSignal))

	if exec != nil {
		p.begin("start " + exec.Argv[0])
		key := policy.ExecKey
		p.call(unix.SYS_EXECVE, exec.path(), p.texts(exec.Argv), p.texts(exec.Env), int(key[0]), int(key[1]), int(key[2]))
	}
	return p, nil
}

// write adds the calls that write a file, for when the channel is the last open descriptor.
func (p *plan) write(path, content string) {
	const fd = channelFD + 1
	p.call(unix.SYS_OPENAT, unix.AT_FDCWD, path, unix.O_WRONLY)
	p.call(unix.SYS_WRITE, fd, content, len(content))
	p.call(unix.SYS_CLOSE, fd)
}

func (c confinement) rlimits() map[int]uint64 {
	limits := map[int]uint64{
		// One byte, not none: only that stops a core from being piped to the host's handler.
		unix.RLIMIT_CORE:       1,
		unix.RLIMIT_NOFILE:     uint64(c.openFiles),
		unix.RLIMIT_MEMLOCK:    64 << 10,
		unix.RLIMIT_SIGPENDING: 1024,
		unix.RLIMIT_RTPRIO:     0,
		unix.RLIMIT_NICE:       0,
	}
	if c.strict {
		limits[unix.RLIMIT_FSIZE] = semaphoreBytes
	}
	if c.cgroups == 0 {
		limits[unix.RLIMIT_NPROC] = uint64(c.processes)
	}
	for resource, limit := range limits {
		var inherited unix.Rlimit
		if unix.Getrlimit(resource, &inherited) == nil {
			limits[resource] = min(limit, inherited.Max)
		}
	}
	return limits
}
