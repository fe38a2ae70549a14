package jail

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// wardenName is the argv[0] under which this binary is the warden.
const wardenName = "glovebox-warden"

// wardenCapabilities hold only within the warden's user namespace.
var wardenCapabilities = []uintptr{
	unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_NET_ADMIN, unix.CAP_SYS_PTRACE, unix.CAP_DAC_OVERRIDE,
}

// order is a request to the warden. One of its pointers is set.
type order struct {
	ID       int64
	Root     *struct{}      `json:",omitempty"`
	Bind     *bindOrder     `json:",omitempty"`
	Uncover  *uncoverOrder  `json:",omitempty"`
	Template *templateOrder `json:",omitempty"`
	Jail     *jailOrder     `json:",omitempty"`
	Attach   *attachOrder   `json:",omitempty"`
	Resize   *int64         `json:",omitempty"`
	Listen   *struct{}      `json:",omitempty"`
	Home     *struct{}      `json:",omitempty"`
}

// warden is the server's handle on the warden process.
type warden struct {
	*client
	process *exec.Cmd
	guest   identity
}

// startWarden starts a warden, which removes cgroups if the server dies first.
func startWarden(cgroups []string) (*warden, error) {
	guest, uids, gids, err := idMaps()
	if err != nil {
		return nil, &StepError{stepStartWarden, err}
	}
	ours, theirs, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, &StepError{"connect to the warden", err}
	}
	defer theirs.Close()
	process := &exec.Cmd{
		Path:       "/proc/self/exe",
		Args:       append([]string{wardenName}, cgroups...),
		Env:        []string{}, // none of the server's secrets
		Dir:        "/",
		Stderr:     os.Stderr,
		ExtraFiles: []*os.File{theirs},
		SysProcAttr: &syscall.SysProcAttr{
			Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
				unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
			UidMappings:                uids,
			GidMappings:                gids,
			GidMappingsEnableSetgroups: os.Geteuid() == 0,
			AmbientCaps:                wardenCapabilities,
			Setsid:                     true, // Ctrl-C is the server's to handle
		},
	}
	if err := process.Start(); err != nil {
		ours.Close()
		if pathErr, ok := errors.AsType[*os.PathError](err); ok {
			err = pathErr.Err
		}
		return nil, &StepError{stepStartWarden, err}
	}
	kill := func() { _ = process.Process.Kill() } // it may have ended already
	return &warden{newClient(ours, "warden", kill), process, guest}, nil
}

func (w *warden) ask(o order, want int, files ...*os.File) ([]*os.File, error) {
	id, answers := w.expect()
	defer w.forget(id)
	o.ID = id
	return w.call(o, answers, want, files...)
}

// stop ends the warden, and with it every template and guest.
func (w *warden) stop() error {
	// Killed before it can see the socket close, so that the cgroups stay for its successor.
	err := w.process.Process.Kill()
	ended := make(chan struct{})
	go func() {
		_ = w.process.Wait() // it was killed
		close(ended)
	}()
	defer w.conn.Close()
	select {
	case <-ended:
		return nil
	case <-time.After(time.Minute):
		return errors.Join(fmt.Errorf("the warden (pid %d) did not end", w.process.Process.Pid), err)
	}
}
