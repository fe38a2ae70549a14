package jail

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail/kernfs"
)

// Adopt takes on a fork of p, which must be waiting to be sent its descriptors.
//
// p gets one byte on its channel, with the three descriptors that the fork takes as
// 1, 2 and 3. The fork starts a session and sends one byte on its own channel, to which
// the kernel adds who sent it. p is a guest, so whoever that is gets checked.
func (p *Process) Adopt(ctx context.Context) (_ *Process, err error) {
	fork, theirs, err := newProcess(p.jail)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			fork.Close()
		}
	}()
	if err = fork.passCredentials(1); err == nil {
		err = withDescriptors(theirs, nil, func(fds []int) error {
			_, _, err := p.Channel.WriteMsgUnix([]byte{0}, unix.UnixRights(fds...), nil)
			return err
		})
	}
	closeAll(theirs)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = fork.Channel.CloseRead() })()
	handle, err := fork.sender()
	if err != nil {
		return nil, err
	}
	if fork.pid, err = p.jail.admitFork(handle); err != nil {
		handle.Close() // and not killed, since it may be anybody
		return nil, err
	}
	fork.handle = handle
	go func() {
		defer close(fork.ended)
		fork.status = handle.awaitStatus()
	}()
	return fork, nil
}

func (p *Process) passCredentials(on int) error {
	raw, err := p.Channel.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_PASSCRED, on) })
	return errors.Join(closed, err)
}

// sender reads one byte from the channel, and returns who sent it.
func (p *Process) sender() (pidfd, error) {
	// There is room for the credentials alone, so the kernel drops any descriptors.
	control := make([]byte, unix.CmsgSpace(unix.SizeofUcred))
	n, controlLen, _, _, err := p.Channel.ReadMsgUnix(make([]byte, 1), control)
	headers, _ := unix.ParseSocketControlMessage(control[:max(controlLen, 0)])
	if err != nil || n == 0 || len(headers) == 0 {
		return pidfd{}, errors.New("the process could not fork")
	}
	credentials, err := unix.ParseUnixCredentials(&headers[0])
	if err = errors.Join(err, p.passCredentials(0)); err != nil {
		return pidfd{}, err
	}
	fd, err := unix.PidfdOpen(int(credentials.Pid), 0)
	if err != nil {
		return pidfd{}, fmt.Errorf("the fork %w", ErrGone)
	}
	return pidfd{os.NewFile(uintptr(fd), "pidfd")}, nil
}

// admitFork checks that a process is confined in this jail, and is the head of a
// new family. It returns the process's number there.
func (j *Jail) admitFork(handle pidfd) (pid int, err error) {
	dir, err := handle.procDir()
	if err != nil {
		return 0, err
	}
	seen, err := inspect(dir)
	if err != nil {
		return 0, err
	}
	in := j.inside.Load()
	if err := seen.verify(outside{filters: in.filters - 1}, in, j.root.warden.guest); err != nil {
		return 0, err
	}
	// If it is alive now, its number was its own all along.
	pid = seen.innermost("NSpid")
	if handle.ended() || seen.innermost("NSsid") != pid || !j.addLeader(pid) {
		return 0, errors.New("the fork is not the leader of a new session")
	}
	return pid, nil
}

// awaitStatus waits for a process that is no child of a template, and returns how it
// ended if that can be known: from its zombie, or since Linux 6.15 from the pidfd.
func (p pidfd) awaitStatus() *syscall.WaitStatus {
	p.wait(time.Time{})
	if dir, err := p.procDir(); err == nil {
		const exitCode = 49
		stat, _ := kernfs.Read(dir + "/stat")
		if fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]); len(fields) > exitCode && fields[0] == "Z" {
			return new(syscall.WaitStatus(kernfs.Number(fields[exitCode])))
		}
	}
	info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
	if withDescriptor(p.File, func(fd int) error { return unix.IoctlPidfdInfo(fd, &info) }) != nil || info.Mask&unix.PIDFD_INFO_EXIT == 0 {
		return nil
	}
	return new(syscall.WaitStatus(info.Exit_code))
}
