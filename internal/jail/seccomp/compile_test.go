package seccomp

import (
	"encoding/binary"
	"slices"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// decide interprets the compiled filter. test/trust has the kernel do it.
func decide(t *testing.T, p Policy, arch uint32, call uintptr, args ...uint32) bpf.RetConstant {
	t.Helper()
	raw, err := p.Compile()
	if err != nil {
		t.Fatal(err)
	}
	program, _ := bpf.Disassemble(raw)
	machine, err := bpf.NewVM(program)
	if err != nil {
		t.Fatal(err)
	}
	// The interpreter loads words as if they were in a network packet.
	data := make([]byte, argsOffset+6*8)
	binary.BigEndian.PutUint32(data[numberOffset:], uint32(call))
	binary.BigEndian.PutUint32(data[archOffset:], arch)
	for i, arg := range args {
		binary.BigEndian.PutUint32(data[argsOffset+8*i:], arg)
	}
	verdict, err := machine.Run(data)
	if err != nil {
		t.Fatal(err)
	}
	return bpf.RetConstant{Val: uint32(verdict)}
}

func TestOnlyListedCallsAreOpen(t *testing.T) {
	for _, policy := range []Policy{{}, {Strict: true}} {
		rules := policy.rules()
		for call := range uintptr(600) {
			want := refuse
			switch code, listed := rules[call]; {
			case slices.Equal(code, always()):
				want = allow
			case listed:
				continue
			case call >= firstRecent:
				want = absent
			}
			if got := decide(t, policy, auditArch, call); got != want {
				t.Errorf("%+v: call %d gets %v, want %v", policy, call, got, want)
			}
		}
	}
}

func TestArgumentsDecide(t *testing.T) {
	standard, strict, launcher := Policy{}, Policy{Strict: true}, Policy{Strict: true, ExecKey: [3]uint32{7, 8, 9}}
	for name, c := range map[string]struct {
		policy Policy
		call   uintptr
		args   []uint32
		want   bpf.RetConstant
	}{
		"fork":                  {standard, unix.SYS_CLONE, []uint32{uint32(unix.SIGCHLD)}, allow},
		"fork into a namespace": {standard, unix.SYS_CLONE, []uint32{unix.CLONE_NEWUSER}, refuse},
		"fork a sibling":        {standard, unix.SYS_CLONE, []uint32{unix.CLONE_PARENT}, refuse},
		"strict fork":           {strict, unix.SYS_CLONE, []uint32{uint32(unix.SIGCHLD)}, refuse},
		"strict thread":         {strict, unix.SYS_CLONE, []uint32{unix.CLONE_THREAD | unix.CLONE_VM}, allow},
		"TCP":                   {standard, unix.SYS_SOCKET, []uint32{unix.AF_INET6, unix.SOCK_STREAM | unix.SOCK_CLOEXEC}, allow},
		"SCTP":                  {standard, unix.SYS_SOCKET, []uint32{unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_SCTP}, refuse},
		"vsock":                 {standard, unix.SYS_SOCKET, []uint32{unix.AF_VSOCK, unix.SOCK_STREAM}, refuse},
		"a lock":                {standard, unix.SYS_FCNTL, []uint32{3, unix.F_SETLK}, allow},
		"a lease":               {standard, unix.SYS_FCNTL, []uint32{3, unix.F_SETLEASE}, refuse},
		"bytes in a pipe":       {strict, unix.SYS_IOCTL, []uint32{3, unix.TIOCINQ}, allow},
		"typing on a terminal":  {standard, unix.SYS_IOCTL, []uint32{3, unix.TIOCSTI}, unknownRequest},
		"a file system's own":   {standard, unix.SYS_IOCTL, []uint32{3, unix.FS_IOC_SETFLAGS}, unknownRequest},
		"lingering":             {standard, unix.SYS_SETSOCKOPT, []uint32{3, unix.SOL_SOCKET, unix.SO_LINGER}, ignore},
		"another option":        {standard, unix.SYS_SETSOCKOPT, []uint32{3, unix.IPPROTO_TCP, unix.SO_LINGER}, allow},
		"set the core limit":    {strict, unix.SYS_SETRLIMIT, []uint32{unix.RLIMIT_CORE, 8}, ignore},
		"read the core limit":   {strict, unix.SYS_PRLIMIT64, []uint32{0, unix.RLIMIT_CORE, 0, 8}, allow},
		"swap the core limit":   {strict, unix.SYS_PRLIMIT64, []uint32{0, unix.RLIMIT_CORE, 8, 8}, refuse},
		"strict exec":           {strict, unix.SYS_EXECVE, nil, refuse},
		"exec with the key":     {launcher, unix.SYS_EXECVE, []uint32{1, 1, 1, 7, 8, 9}, allow},
		"exec with part of it":  {launcher, unix.SYS_EXECVE, []uint32{1, 1, 1, 7, 8, 0}, refuse},
		"uncounted memory":      {Policy{Unaccounted: true}, unix.SYS_MEMFD_CREATE, nil, refuse},
	} {
		if got := decide(t, c.policy, auditArch, c.call, c.args...); got != c.want {
			t.Errorf("%s gets %v, want %v", name, got, c.want)
		}
	}
	if got := decide(t, standard, unix.AUDIT_ARCH_I386, unix.SYS_READ); got != absent {
		t.Errorf("another ABI gets %v", got)
	}
}
