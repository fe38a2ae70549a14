package jail

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// The directories of a jail's disk. One tmpfs holds them all, under one quota.
const (
	diskWork = "work"
	diskData = "data"
	diskTemp = "tmp"
)

// jailOrder builds a jail from a copy of the root.
type jailOrder struct {
	Guest     identity
	Strict    bool
	DiskBytes int64
	Inodes    int
}

// build returns the jail's PID 1, and the top of its disk, which no guest can reach.
func (o *jailOrder) build(root *os.File) ([]*os.File, error) {
	var first, disk *os.File
	err := perform(
		step{"enter the root", func() error { return unix.Setns(int(root.Fd()), unix.CLONE_NEWNS) }},
		step{"create mount, network, IPC and UTS namespaces", func() error {
			return unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS)
		}},
		step{"mount the private disk", func() (err error) {
			disk, err = o.mountDisk()
			return err
		}},
		step{"bring up the loopback interface", func() error {
			if o.Strict {
				return nil
			}
			return raiseLoopback()
		}},
		step{"start PID 1 in a new PID namespace", func() error {
			silent, err := silence()
			if err != nil {
				return err
			}
			first, err = launch(Command{Argv: []string{initPath}}, o.Guest,
				syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID}, uintptr(silent))
			return err
		}},
	)
	if err != nil {
		disk.Close()
		return nil, err
	}
	return []*os.File{first, disk}, nil
}

// silence returns a descriptor on which a read never ends.
var silence = sync.OnceValues(func() (int, error) {
	var ends [2]int
	err := unix.Pipe2(ends[:], unix.O_CLOEXEC)
	return ends[0], err
})

func (o *jailOrder) mountDisk() (*os.File, error) {
	const top = "/tmp"
	options := fmt.Sprintf("size=%d,nr_inodes=%d,mode=0755", o.DiskBytes, o.Inodes)
	if err := unix.Mount("disk", top, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return nil, err
	}
	fd, err := unix.Open(top, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	disk := os.NewFile(uintptr(fd), "disk")
	for _, dir := range []struct {
		name, target string
		writable     bool
	}{
		{diskWork, WorkDir, !o.Strict},
		{diskData, DataDir, false},
		{"shm", "/dev/shm", true},  // semaphores live here; under strict, RLIMIT_FSIZE leaves room for no more
		{diskTemp, top, !o.Strict}, // last, since it hides the top
	} {
		source := path.Join(top, dir.name)
		err := errors.Join(
			unix.Mkdir(source, 0o755),
			unix.Chown(source, o.Guest.UID, o.Guest.GID),
			unix.Mount(source, dir.target, "", unix.MS_BIND, ""),
		)
		if err == nil && !dir.writable {
			err = restrict(dir.target)
		}
		if err != nil {
			return disk, err
		}
	}
	return disk, nil
}

// diskMounts are where a jail's disk hides the root, or may. Each but HomeDir has its own name on the disk.
var diskMounts = []string{WorkDir, DataDir, "/tmp", HomeDir}

func coveredByDisk(name string) bool {
	name = strings.TrimPrefix(name, "/var") // /var/tmp is a link to /tmp
	return slices.ContainsFunc(diskMounts, func(dir string) bool { return strings.HasPrefix(name, dir+"/") })
}

// uncoverOrder shows a jail what its disk hides: a runtime that the host has under
// /data or /tmp, say, and that must stay at its path.
type uncoverOrder struct{ HasHome bool }

func (o *uncoverOrder) mount(root, first, disk *os.File) error {
	var covered detachedMounts
	defer covered.release()
	return perform(
		step{"enter the root", func() error { return unix.Setns(int(root.Fd()), unix.CLONE_NEWNS) }},
		step{"take the runtimes that the private disk hides", func() (failures error) {
			for _, dir := range diskMounts {
				if dir == HomeDir && !o.HasHome {
					continue
				}
				entries, err := os.ReadDir(dir)
				failures = errors.Join(failures, err)
				for _, entry := range entries {
					name := path.Join(dir, entry.Name())
					failures = errors.Join(failures, covered.take(Bind{name, name}, readOnly))
				}
			}
			return failures
		}},
		step{"enter the jail", func() error { return unix.Setns(int(first.Fd()), unix.CLONE_NEWNS) }},
		step{"show the runtimes that the private disk hides", func() error {
			for _, mount := range covered {
				source, err := mount.tree.Stat()
				if err != nil {
					return err
				}
				// It exists if an earlier runtime lies beside this one.
				point := "." + mount.target
				if dir, name := path.Split(mount.target); dir == HomeDir+"/" {
					point = inWork(name)
				}
				if err := makeMountPoint(int(disk.Fd()), point, source.IsDir()); err != nil && !errors.Is(err, unix.EEXIST) {
					return err
				}
				// A guest may have put a link there, so this follows none.
				if err := unix.MoveMount(int(mount.tree.Fd()), "", unix.AT_FDCWD, mount.target, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
					return err
				}
			}
			return nil
		}},
	)
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// attachOrder shows a path of the host, read-only, as Name in a running jail's DataDir.
type attachOrder struct{ Host, Name string }

func (o *attachOrder) mount(first, disk *os.File) error {
	tree, err := cloneTree(o.Host, readOnly)
	if err != nil {
		return &StepError{"bind " + o.Name, err}
	}
	defer tree.Close()
	return perform(
		step{"make a mount point for " + o.Name, func() error {
			source, err := tree.Stat()
			if err != nil {
				return err
			}
			return makeMountPoint(int(disk.Fd()), path.Join(diskData, o.Name), source.IsDir())
		}},
		step{"enter the jail", func() error { return unix.Setns(int(first.Fd()), unix.CLONE_NEWNS) }},
		step{"attach " + o.Name, func() error { return moveMount(tree, path.Join(DataDir, o.Name)) }},
	)
}

func resizeDisk(disk *os.File, bytes int64) error {
	return perform(step{"resize the private disk", func() error {
		context, err := unix.Fspick(int(disk.Fd()), "", unix.FSPICK_EMPTY_PATH|unix.FSPICK_CLOEXEC)
		if err != nil {
			return err
		}
		defer unix.Close(context)
		return errors.Join(unix.FsconfigSetString(context, "size", strconv.FormatInt(bytes, 10)), unix.FsconfigReconfigure(context))
	}})
}

func listenInside(first *os.File) ([]*os.File, error) {
	var socket int
	err := perform(
		step{"enter the jail's network", func() error { return unix.Setns(int(first.Fd()), unix.CLONE_NEWNET) }},
		step{"open a socket", func() (err error) {
			socket, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
			return err
		}},
	)
	if err != nil {
		return nil, err
	}
	listener := os.NewFile(uintptr(socket), "listener")
	if err := errors.Join(unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}), unix.Listen(socket, 128)); err != nil {
		listener.Close()
		return nil, &StepError{"listen on the jail's loopback", err}
	}
	return []*os.File{listener}, nil
}
