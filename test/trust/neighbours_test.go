package trust

import (
	"testing"

	"glovebox/internal/engine"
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
