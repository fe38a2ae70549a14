package jail

import (
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail/kernfs"
)

// A pidfd names one process for good, where its number could come to name another.
type pidfd struct{ *os.File }

// signal does nothing to a process that has ended.
func (p pidfd) signal(signal unix.Signal) {
	_ = withDescriptor(p.File, func(fd int) error { return unix.PidfdSendSignal(fd, signal, nil, 0) })
}

// procDir returns the process's directory in the server's /proc.
func (p pidfd) procDir() (string, error) {
	var pid int64
	err := withDescriptor(p.File, func(fd int) error {
		info, err := kernfs.Read("/proc/self/fdinfo/" + strconv.Itoa(fd))
		pid = kernfs.Number(kernfs.Field(info, "Pid"))
		return err
	})
	if err == nil && pid <= 0 {
		err = fmt.Errorf("the process %w", ErrGone)
	}
	return "/proc/" + strconv.FormatInt(pid, 10), err
}

// wait returns once the process has ended, or at the deadline unless that is zero.
func (p pidfd) wait(deadline time.Time) {
	var copied int
	err := withDescriptor(p.File, func(fd int) (err error) {
		copied, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return
	}
	// A non-blocking descriptor waits in Go's poller, and holds no thread.
	_ = unix.SetNonblock(copied, true)
	file := os.NewFile(uintptr(copied), "pidfd")
	defer file.Close()
	_ = file.SetReadDeadline(deadline)
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Read(func(fd uintptr) bool {
			return readable(int(fd))
		})
	}
}

func (p pidfd) ended() bool {
	ended := true
	_ = withDescriptor(p.File, func(fd int) error { // a closed handle is of a process that was killed
		ended = readable(fd)
		return nil
	})
	return ended
}

func readable(fd int) bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	return ready > 0
}
