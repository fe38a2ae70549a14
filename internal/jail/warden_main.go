package jail

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail/cgroup"
)

// Any binary that links this package can be its own warden, test binaries too.
// During init the main goroutine holds the main thread, so no order runs on the
// one thread that Go can't throw away.
func init() {
	if len(os.Args) == 0 || os.Args[0] != wardenName || os.Getpid() != 1 {
		return
	}
	go func() {
		if err := serveOrders(os.Args[1:]); err != nil {
			fmt.Fprintln(os.Stderr, "glovebox: warden:", err)
			os.Exit(1)
		}
		syscall.Exit(0)
	}()
	select {}
}

func serveOrders(cgroups []string) error {
	// The kernel reaps the children of a process that ignores SIGCHLD. Each jail's
	// PID 1 inherits that.
	signal.Ignore(unix.SIGCHLD)
	// Catching these undoes an ignore that the server inherited, as under nohup.
	signal.Notify(make(chan os.Signal, 1), unix.SIGINT, unix.SIGHUP, unix.SIGTERM)
	unix.Umask(0o022)
	// Setting the limit that Go raised makes it that of the templates too. A guest
	// that hoards descriptors in flight then can't exhaust theirs.
	var files syscall.Rlimit
	if err := syscall.Getrlimit(unix.RLIMIT_NOFILE, &files); err != nil {
		return err
	}
	if err := syscall.Setrlimit(unix.RLIMIT_NOFILE, &files); err != nil {
		return err
	}
	// A fork that joins a jail can be signalled before it has set its own limits. One
	// byte stops a core from being piped to the host's handler; a hard limit of zero can't be raised.
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{Cur: 1, Max: 1})
	conn, err := unixConn(3)
	if err != nil {
		return err
	}
	server := newWire(conn)
	for {
		var o order
		given, err := server.receive(&o)
		if err != nil {
			break
		}
		go carryOut(server, o, given)
	}
	// The server has died, and can't clean up.
	_ = unix.Kill(-1, unix.SIGKILL) // there may be nobody left
	return cgroup.Remove(cgroups)
}

func carryOut(server *wire, o order, given []*os.File) {
	// Namespaces and capabilities belong to a thread. This one is never unlocked, so
	// it ends with the goroutine.
	runtime.LockOSThread()
	defer closeAll(given)

	made, err := execute(o, given)
	defer closeAll(made)
	reply := answer{ID: o.ID}
	if failure, ok := errors.AsType[*StepError](err); ok {
		reply.Step = failure.Step
		if !errors.As(err, &reply.Errno) {
			reply.Step, reply.Errno = failure.Step+": "+failure.Err.Error(), unix.EINVAL
		}
	}
	if server.send(reply, made...) != nil {
		_ = server.send(answer{ID: o.ID, Step: "answer the server", Errno: unix.EIO}) // or it has gone
	}
}

// execute returns only StepErrors.
func execute(o order, given []*os.File) ([]*os.File, error) {
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return nil, &StepError{"give a thread its own root", err}
	}
	switch {
	case o.Root != nil:
		return buildRoot()
	case o.Bind != nil && len(given) == 1:
		return nil, o.Bind.mount(given[0])
	case o.Uncover != nil && len(given) == 3:
		return nil, o.Uncover.mount(given[0], given[1], given[2])
	case o.Template != nil && len(given) == 3:
		return o.Template.start(given[0], given[1], given[2])
	case o.Jail != nil && len(given) == 1:
		return o.Jail.build(given[0])
	case o.Attach != nil && len(given) == 2:
		return nil, o.Attach.mount(given[0], given[1])
	case o.Resize != nil && len(given) == 1:
		return nil, resizeDisk(given[0], *o.Resize)
	case o.Listen != nil && len(given) == 1:
		return listenInside(given[0])
	case o.Home != nil && len(given) == 1:
		return nil, mountHome(given[0])
	}
	return nil, &StepError{"receive descriptors from the server", unix.EMFILE}
}

// templateCapabilities let a fork enter a jail. They hold only within the warden's user namespace.
var templateCapabilities = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT}

// templateOrder starts a template in the root.
type templateOrder struct {
	Command Command
	Guest   identity
}

func (o *templateOrder) start(root, control, output *os.File) ([]*os.File, error) {
	var template *os.File
	err := perform(
		step{"enter the root", func() error { return unix.Setns(int(root.Fd()), unix.CLONE_NEWNS) }},
		step{"start " + o.Command.Argv[0], func() error {
			null, err := os.Open(os.DevNull)
			if err != nil {
				return err
			}
			defer null.Close()
			template, err = launch(o.Command, o.Guest, syscall.SysProcAttr{AmbientCaps: templateCapabilities},
				null.Fd(), output.Fd(), output.Fd(), control.Fd())
			return err
		}},
	)
	if err != nil {
		return nil, err
	}
	return []*os.File{template}, nil
}

// launch starts a program in this thread's namespaces, as the guests' user and
// with no capabilities but those in attributes. It returns a pidfd.
func launch(command Command, guest identity, attributes syscall.SysProcAttr, files ...uintptr) (*os.File, error) {
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return nil, err
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	if guest.UID != os.Geteuid() {
		attributes.Credential = &syscall.Credential{Uid: uint32(guest.UID), Gid: uint32(guest.GID)}
	}
	var pidfd int
	attributes.PidFD = &pidfd
	_, err := syscall.ForkExec(command.path(), command.Argv, &syscall.ProcAttr{
		Dir: WorkDir, Env: command.Env, Files: files, Sys: &attributes,
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(pidfd), "pidfd"), nil
}
