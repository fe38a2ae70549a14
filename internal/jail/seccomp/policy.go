// Package seccomp holds the system calls that a guest may make, as data, and
// compiles them to a filter.
package seccomp

import (
	"slices"

	"golang.org/x/sys/unix"
)

// Policy selects a filter.
type Policy struct {
	// Strict closes new processes, sockets and anonymous files.
	Strict bool
	// Unaccounted says that no cgroup counts the guest's memory, so that calls
	// which hold memory where a watchdog can't see it must be closed.
	Unaccounted bool
	// ExecKey, unless zero, lets one strict process start its runtime: execve is
	// open to a caller that puts the key in the three arguments that execve
	// ignores. The key goes with the memory that the call replaces.
	ExecKey [3]uint32
}

// everyday is open under every policy. The kernel's own permission checks hold
// these within the jail.
var everyday = []uintptr{
	// Descriptors. Not splice, tee or vmsplice, which hand out references to the page cache.
	unix.SYS_READ, unix.SYS_WRITE, unix.SYS_READV, unix.SYS_WRITEV, unix.SYS_PREAD64, unix.SYS_PWRITE64,
	unix.SYS_PREADV, unix.SYS_PWRITEV, unix.SYS_PREADV2, unix.SYS_PWRITEV2, unix.SYS_LSEEK, unix.SYS_CLOSE,
	unix.SYS_CLOSE_RANGE, unix.SYS_DUP, unix.SYS_DUP3, unix.SYS_PIPE2, unix.SYS_FLOCK,
	unix.SYS_SENDFILE, unix.SYS_COPY_FILE_RANGE, unix.SYS_FADVISE64, unix.SYS_READAHEAD,
	unix.SYS_PPOLL, unix.SYS_PSELECT6, unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT,
	unix.SYS_EPOLL_PWAIT2, unix.SYS_EVENTFD2, unix.SYS_SIGNALFD4,

	// Files. Not sync or syncfs, which flush the host's disks, nor inotify, whose quota is per host user.
	unix.SYS_OPENAT, unix.SYS_OPENAT2, unix.SYS_FSTAT, unix.SYS_NEWFSTATAT, unix.SYS_STATX, unix.SYS_STATFS,
	unix.SYS_FSTATFS, unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2, unix.SYS_GETDENTS64, unix.SYS_GETCWD,
	unix.SYS_CHDIR, unix.SYS_FCHDIR, unix.SYS_MKDIRAT, unix.SYS_MKNODAT, unix.SYS_UNLINKAT, unix.SYS_RENAMEAT,
	unix.SYS_RENAMEAT2, unix.SYS_LINKAT, unix.SYS_SYMLINKAT, unix.SYS_READLINKAT, unix.SYS_FCHMOD,
	unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UMASK, unix.SYS_UTIMENSAT,
	unix.SYS_TRUNCATE, unix.SYS_FTRUNCATE, unix.SYS_FALLOCATE, unix.SYS_FSYNC, unix.SYS_FDATASYNC,
	unix.SYS_SYNC_FILE_RANGE, unix.SYS_GETXATTR, unix.SYS_LGETXATTR, unix.SYS_FGETXATTR, unix.SYS_LISTXATTR,
	unix.SYS_LLISTXATTR, unix.SYS_FLISTXATTR, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR,
	unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR,

	// Memory. V8 guards its compiled code with protection keys.
	unix.SYS_BRK, unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE,
	unix.SYS_MSYNC, unix.SYS_MLOCK, unix.SYS_MUNLOCK, unix.SYS_MEMBARRIER, unix.SYS_GET_MEMPOLICY,
	unix.SYS_PKEY_ALLOC, unix.SYS_PKEY_FREE, unix.SYS_PKEY_MPROTECT,

	// Threads, children and scheduling.
	unix.SYS_FUTEX, unix.SYS_SET_ROBUST_LIST, unix.SYS_SET_TID_ADDRESS, unix.SYS_RSEQ, unix.SYS_EXIT,
	unix.SYS_EXIT_GROUP, unix.SYS_WAIT4, unix.SYS_WAITID, unix.SYS_PIDFD_OPEN, unix.SYS_PRCTL,
	unix.SYS_SCHED_YIELD, unix.SYS_SCHED_GETAFFINITY, unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_GETPARAM,
	unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_GETSCHEDULER, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_GETATTR,
	unix.SYS_SCHED_GET_PRIORITY_MAX, unix.SYS_SCHED_GET_PRIORITY_MIN, unix.SYS_SCHED_RR_GET_INTERVAL,
	unix.SYS_GETPRIORITY, unix.SYS_SETPRIORITY, unix.SYS_GETCPU,

	// Identity and limits. With one id mapped and no capability, the setters can change nothing.
	unix.SYS_GETPID, unix.SYS_GETPPID, unix.SYS_GETTID, unix.SYS_GETPGID, unix.SYS_SETPGID, unix.SYS_GETSID,
	unix.SYS_SETSID, unix.SYS_GETUID, unix.SYS_GETEUID, unix.SYS_GETGID, unix.SYS_GETEGID, unix.SYS_GETRESUID,
	unix.SYS_GETRESGID, unix.SYS_GETGROUPS, unix.SYS_SETUID, unix.SYS_SETGID, unix.SYS_SETREUID,
	unix.SYS_SETREGID, unix.SYS_SETRESUID, unix.SYS_SETRESGID, unix.SYS_CAPGET, unix.SYS_CAPSET,
	unix.SYS_GETRLIMIT,
	unix.SYS_GETRUSAGE, unix.SYS_UNAME, unix.SYS_SYSINFO, unix.SYS_GETRANDOM,

	// Signals and time.
	unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_RT_SIGPENDING,
	unix.SYS_RT_SIGSUSPEND, unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO,
	unix.SYS_SIGALTSTACK, unix.SYS_RESTART_SYSCALL, unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL,
	unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_GETRES, unix.SYS_CLOCK_NANOSLEEP,
	unix.SYS_NANOSLEEP, unix.SYS_GETTIMEOFDAY, unix.SYS_TIMES, unix.SYS_GETITIMER, unix.SYS_SETITIMER,
	unix.SYS_TIMER_CREATE, unix.SYS_TIMER_DELETE, unix.SYS_TIMER_GETTIME, unix.SYS_TIMER_SETTIME,
	unix.SYS_TIMER_GETOVERRUN, unix.SYS_TIMERFD_CREATE, unix.SYS_TIMERFD_GETTIME, unix.SYS_TIMERFD_SETTIME,

	// Sockets that the guest already has: its channel, and the pairs that event loops wake themselves with.
	unix.SYS_SENDTO, unix.SYS_RECVFROM, unix.SYS_SENDMSG, unix.SYS_RECVMSG, unix.SYS_SENDMMSG,
	unix.SYS_RECVMMSG, unix.SYS_SHUTDOWN, unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME, unix.SYS_GETSOCKOPT,
}

// openRequests are all that ioctl may ask. Each driver and file system brings
// requests of its own, which make it the widest way into the kernel.
var openRequests = []uint32{
	// Flags of a descriptor, and the bytes that wait in it. FIONREAD goes by its other name.
	fioNonBlocking, fioCloseOnExec, fioKeepOnExec, unix.TIOCINQ, unix.TIOCOUTQ, unix.SIOCATMARK,
	// Whether a descriptor is a terminal, which none is.
	unix.TCGETS, unix.TIOCGWINSZ,
	// Nothing about interfaces: the channel is a socket of the server's, and would answer for the host's.
}

// FIONBIO, FIONCLEX and FIOCLEX, which package unix lacks.
const fioNonBlocking, fioKeepOnExec, fioCloseOnExec = 0x5421, 0x5450, 0x5451

const (
	namespaceFlags = unix.CLONE_NEWNS | unix.CLONE_NEWCGROUP | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC |
		unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET
	// With CLONE_PARENT a guest's child would be the template's.
	closedCloneFlags = namespaceFlags | unix.CLONE_PARENT
	socketTypeMask   = 0xf
)

// rules returns what is open. All else is refused with an errno, never a kill,
// so that libraries which probe for a feature carry on without it.
func (p Policy) rules() map[uintptr]rule {
	linger := match{equal(1, unix.SOL_SOCKET), equal(2, unix.SO_LINGER)}
	core := match{equal(1, unix.RLIMIT_CORE)}
	rules := map[uintptr]rule{
		// A lease on a runtime's file would stall every other sandbox that opens it.
		unix.SYS_FCNTL:      unless(equal(1, unix.F_SETLEASE)),
		unix.SYS_SOCKETPAIR: when(match{equal(0, unix.AF_UNIX)}),
		// A lingering socket, sent down the channel, would stall the server's thread that drops it.
		unix.SYS_SETSOCKOPT: append(linger.then(ignore), allow),
		// Programs lower this limit to have no core dumps, but at zero the host's handler would get them.
		unix.SYS_SETRLIMIT: append(match{equal(0, unix.RLIMIT_CORE)}.then(ignore), allow),
		unix.SYS_PRLIMIT64: slices.Concat(core.withNull(2).then(allow), core.withNull(3).then(ignore), core.then(refuse), always()),
	}
	for _, request := range openRequests {
		rules[unix.SYS_IOCTL] = append(rules[unix.SYS_IOCTL], match{equal(1, request)}.then(allow)...)
	}
	rules[unix.SYS_IOCTL] = append(rules[unix.SYS_IOCTL], unknownRequest)
	open := func(calls ...uintptr) {
		for _, call := range calls {
			rules[call] = always()
		}
	}
	open(everyday...)
	open(everydayLegacy...)

	if p.Strict {
		rules[unix.SYS_CLONE] = when(match{{arg: 0, mask: closedCloneFlags | unix.CLONE_THREAD, value: unix.CLONE_THREAD}})
		if key := p.ExecKey; key != [3]uint32{} {
			rules[unix.SYS_EXECVE] = when(match{equal(3, key[0]), equal(4, key[1]), equal(5, key[2])})
		}
		return rules
	}

	rules[unix.SYS_CLONE] = when(match{{arg: 0, mask: closedCloneFlags, value: 0}})
	rules[unix.SYS_SOCKET] = when(ordinarySockets()...)
	open(forkLegacy...)
	open(unix.SYS_EXECVE, unix.SYS_EXECVEAT)
	open(unix.SYS_BIND, unix.SYS_CONNECT, unix.SYS_LISTEN, unix.SYS_ACCEPT, unix.SYS_ACCEPT4)
	if !p.Unaccounted {
		open(unix.SYS_MEMFD_CREATE)
	}
	return rules
}

// ordinarySockets are Unix, TCP and UDP. That leaves out vsock, which ignores
// network namespaces, and the rarely used protocols where kernel bugs gather.
func ordinarySockets() []match {
	sockets := []match{{equal(0, unix.AF_UNIX)}}
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6} {
		for _, kind := range [][2]uint32{
			{unix.SOCK_STREAM, 0}, {unix.SOCK_STREAM, unix.IPPROTO_TCP},
			{unix.SOCK_DGRAM, 0}, {unix.SOCK_DGRAM, unix.IPPROTO_UDP},
		} {
			sockets = append(sockets, match{equal(0, family), {arg: 1, mask: socketTypeMask, value: kind[0]}, equal(2, kind[1])})
		}
	}
	return sockets
}
