package jail

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Its templates must die too, or the engine would go on asking it for their jails.
func TestStuckWardenIsKilled(t *testing.T) {
	stuck, err := startWarden(nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = stuck.stop() })
	fd, err := unix.PidfdOpen(stuck.process.Process.Pid, 0)
	if err != nil {
		t.Fatal(err)
	}
	process := pidfd{os.NewFile(uintptr(fd), "pidfd")}
	defer process.Close()
	process.signal(unix.SIGSTOP)
	if err := unix.Waitid(unix.P_PIDFD, fd, nil, unix.WSTOPPED, nil); err != nil {
		t.Fatal(err)
	}

	stuck.patience = time.Millisecond
	if _, err := stuck.ask(order{}, 0); !errors.Is(err, ErrGone) || !strings.Contains(err.Error(), "no answer for 1ms") {
		t.Errorf("the order gave %v", err)
	}
	deadline := time.Now().Add(time.Minute)
	if process.wait(deadline); time.Now().After(deadline) {
		t.Error("the warden lives on")
	}
}
