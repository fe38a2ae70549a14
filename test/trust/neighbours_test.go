package trust

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"glovebox/internal/engine"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/enginetest"
)

// Whoever drops the last descriptor of a lingering socket waits for it. Of one
// that is sent down the channel, that is the server.
func TestGuestCannotMakeTheServerLinger(t *testing.T) {
	x := enginetest.Shared(t).Run(t, engine.Request{Code: `
import socket, struct
with socket.socket() as s:
    s.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 3600))
    s.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    options = [s.getsockopt(socket.SOL_SOCKET, name) for name in (socket.SO_LINGER, socket.SO_REUSEADDR)]
options`})
	if got := decode[[2]int](t, x); got != [2]int{0, 1} {
		t.Errorf("SO_LINGER and SO_REUSEADDR are %v, want only the second set", got)
	}
}

// At any limit but one byte, even at zero, the kernel starts the host's handler of core dumps.
func TestGuestCannotDumpCore(t *testing.T) {
	x := enginetest.Shared(t).Run(t, engine.Request{Code: `
import resource
before = resource.getrlimit(resource.RLIMIT_CORE)[0]
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
try: resource.prlimit(0, resource.RLIMIT_CORE, (0, 0))
except PermissionError: pass
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
resource.getrlimit(resource.RLIMIT_CORE)[0] - before, resource.getrlimit(resource.RLIMIT_NOFILE)[0]`})
	if got := decode[[2]int](t, x); got != [2]int{0, 64} {
		t.Errorf("the limit on cores moved by %d, and that on descriptors is %d", got[0], got[1])
	}
}

// With a descriptor that isn't open, a request that gets past the filter fails with EBADF.
func TestGuestHasOnlyCommonRequests(t *testing.T) {
	x := enginetest.Shared(t).Run(t, engine.Request{
		Variables: toJSON(map[string][]int{"requests": {unix.TIOCINQ, unix.TIOCSTI, unix.FS_IOC_SETFLAGS, unix.FICLONE, unix.SIOCETHTOOL, unix.NS_GET_PARENT}}),
		Code: `
import ctypes, errno
libc = ctypes.CDLL(None, use_errno=True)
" ".join(errno.errorcode[libc.ioctl(-1, ctypes.c_ulong(r), 0) and ctypes.get_errno()] for r in requests)`})
	if got := decode[string](t, x); got != "EBADF"+strings.Repeat(" ENOTTY", 5) {
		t.Errorf("the requests gave %s", got)
	}
}

// A fork that joins a box is among hostile processes before it has its filter.
func TestGuestCannotReachAForkThatIsJoining(t *testing.T) {
	session := enginetest.Shared(t).Session(t, engine.Sandbox{})
	run := func(language engine.Language, code string) *engine.Execution {
		return testkit.Must(session.Run(t.Context(), engine.Request{Sandbox: engine.Sandbox{Language: language}, Code: code}))
	}
	run(engine.Python, `
import os, threading, time
def filters(pid):
    with open(f"/proc/{pid}/status") as f: return next(line for line in f if line.startswith("Seccomp_filters"))
own, seen, unfiltered, watching = filters("self"), set(), set(), True
def watch():
    while watching:
        for pid in range(os.getpid() + 2, os.getpid() + 40):
            try:
                os.close(os.open(f"/proc/{pid}/mem", os.O_RDWR))
                (seen if filters(pid) == own else unfiltered).add(pid)
            except OSError: pass
threading.Thread(target=watch).start()`)
	run(engine.Node, "await new Promise((done) => setTimeout(done, 300))")
	if got := decode[[2]int](t, run(engine.Python, "watching = False\nlen(seen), len(unfiltered)")); got[0] == 0 || got[1] > 0 {
		t.Errorf("the guest could write to %d confined processes, and to %d that had no filter yet", got[0], got[1])
	}
}
