package jail

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

const hostname = "glovebox"

// systemPaths are what every jail sees of the host, where the host has them. The
// rest of /usr is left out, since people keep applications and settings there.
var systemPaths = []string{
	"/bin", "/sbin", "/lib", "/lib64", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec",
	"/usr/share/zoneinfo", "/etc/alternatives",
}

// copiedFiles are small enough to copy, which spares every jail a mount.
var copiedFiles = []string{
	"/etc/ld.so.cache", "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/mime.types", "/etc/protocols", "/etc/services",
}

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}

var emptyDirs = []string{"/proc", "/tmp", "/dev/shm", WorkDir, DataDir}

// templateCapabilities let a fork enter a jail. They hold only within the warden's user namespace.
var templateCapabilities = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT}

// templateOrder builds a root and starts a template in it.
type templateOrder struct {
	Binds   []Bind
	Command Command
	Guest   identity
}

func (o *templateOrder) start(control, output *os.File) ([]*os.File, error) {
	root := newRoot()
	defer root.release()
	var template *os.File
	err := perform(
		step{"create a mount namespace", func() error { return unix.Unshare(unix.CLONE_NEWNS) }},
		step{"make mounts private", func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") }},
		step{stepMountProc, root.takeProc},
		step{"take the system's files", root.takeSystem},
	)
	for _, bind := range o.Binds {
		if err == nil {
			err = perform(step{"bind " + bind.Host, func() error { return root.take(bind, readOnly) }})
		}
	}
	if err == nil {
		err = perform(
			step{"leave the host's root", enterEmptyRoot},
			step{"fill the root", root.fill},
			step{"make the root read-only", func() error { return restrict("/") }},
			step{"set the host name", func() error { return unix.Sethostname([]byte(hostname)) }},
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
	}
	if err != nil {
		return nil, err
	}
	return []*os.File{template}, nil
}

// root gathers what a jail's root will hold while the host's is still in view.
type root struct {
	mounts []detachedMount
	files  map[string][]byte
	links  map[string]string
}

type detachedMount struct {
	tree   *os.File
	target string
}

func newRoot() *root {
	return &root{
		files: map[string][]byte{
			initPath:             initProgram(),
			"/etc/passwd":        fmt.Appendf(nil, "guest:x:%d:%d::/tmp:/bin/sh\n", guestID, guestID),
			"/etc/group":         fmt.Appendf(nil, "guest:x:%d:\n", guestID),
			"/etc/hosts":         []byte("127.0.0.1 localhost " + hostname + "\n::1 localhost\n"),
			"/etc/nsswitch.conf": []byte("passwd: files\ngroup: files\nhosts: files\n"),
		},
		links: map[string]string{
			"/dev/fd": "/proc/self/fd", "/dev/stdin": "fd/0", "/dev/stdout": "fd/1", "/dev/stderr": "fd/2",
			"/etc/localtime": "/usr/share/zoneinfo/UTC", "/var/tmp": "/tmp",
		},
	}
}

func (r *root) release() {
	for _, mount := range r.mounts {
		mount.tree.Close()
	}
}

// takeProc gives the template a /proc. The kernel lets a fork mount its own only
// where a whole one is already in view.
func (r *root) takeProc() error {
	context, err := unix.Fsopen("proc", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(context)
	if err := unix.FsconfigCreate(context); err != nil {
		return err
	}
	// The new mount must treat access times as the host's does.
	for _, atime := range []int{unix.MOUNT_ATTR_RELATIME, unix.MOUNT_ATTR_NOATIME, unix.MOUNT_ATTR_STRICTATIME} {
		var fd int
		if fd, err = unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, procAttributes|atime); err == nil {
			r.mounts = append(r.mounts, detachedMount{os.NewFile(uintptr(fd), "proc"), "/proc"})
			break
		}
	}
	return err
}

func (r *root) takeSystem() error {
	for _, path := range systemPaths {
		if target, err := os.Readlink(path); err == nil && filepath.Dir(path) != "/usr/share" {
			r.links[path] = target
		} else if err := r.take(Bind{path, path}, readOnly); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, path := range copiedFiles {
		if content, err := os.ReadFile(path); err == nil {
			r.files[path] = content
		}
	}
	for _, path := range devices {
		if err := r.take(Bind{path, path}, readOnly&^unix.MOUNT_ATTR_NODEV); err != nil {
			return err
		}
	}
	return nil
}

func (r *root) take(bind Bind, attributes uint64) error {
	tree, err := cloneTree(bind.Host, attributes)
	if err == nil {
		r.mounts = append(r.mounts, detachedMount{tree, bind.Guest})
	}
	return err
}

func enterEmptyRoot() error {
	const anyDirectory = "/proc" // one that every host has; the mount is seen by this thread alone
	return errors.Join(
		unix.Mount("root", anyDirectory, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755"),
		unix.Chdir(anyDirectory),
		unix.PivotRoot(".", "."),
		unix.Unmount(".", unix.MNT_DETACH),
		unix.Chdir("/"),
	)
}

func (r *root) fill() error {
	var failures []error
	create := func(path string, place func() error) {
		failures = append(failures, os.MkdirAll(filepath.Dir(path), 0o755), place())
	}
	for _, path := range emptyDirs {
		create(path, func() error { return os.Mkdir(path, 0o755) })
	}
	for path, target := range r.links {
		create(path, func() error { return os.Symlink(target, path) })
	}
	for path, content := range r.files {
		create(path, func() error { return writeRootFile(path, content) })
	}
	// Parents go first, or they would hide their children.
	slices.SortStableFunc(r.mounts, func(a, b detachedMount) int { return cmp.Compare(len(a.target), len(b.target)) })
	for _, mount := range r.mounts {
		create(mount.target, mount.attach)
	}
	return errors.Join(failures...)
}

func writeRootFile(path string, content []byte) error {
	// A concurrent fork must not inherit a descriptor that is open for writing: until
	// it execs, the root couldn't be made read-only, nor the file be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, content, 0o555)
}

func (m detachedMount) attach() error {
	source, err := m.tree.Stat()
	if err != nil {
		return err
	}
	present, err := os.Stat(m.target)
	if err == nil && os.SameFile(source, present) {
		return nil // a parent's bind already shows it
	}
	if err != nil {
		if err := makeMountPoint(unix.AT_FDCWD, m.target, source.IsDir()); err != nil {
			return err
		}
	}
	return moveMount(m.tree, m.target)
}
