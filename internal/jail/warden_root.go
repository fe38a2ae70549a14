package jail

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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

var emptyDirs = []string{"/proc", "/tmp", "/dev/shm", WorkDir, DataDir, HomeDir}

// buildRoot returns the two mount namespaces that the type root describes.
func buildRoot() ([]*os.File, error) {
	contents := newRootContents()
	defer contents.mounts.release()
	var forTemplates, forJails, thread *os.File
	keep := func(namespace **os.File) error {
		fd, err := unix.Openat(int(thread.Fd()), "ns/mnt", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		*namespace = os.NewFile(uintptr(fd), "mount namespace")
		return err
	}
	err := perform(
		step{"create a mount namespace", func() error { return unix.Unshare(unix.CLONE_NEWNS) }},
		step{"make mounts private", func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") }},
		step{stepMountProc, contents.takeProc},
		step{"take the system's files", contents.takeSystem},
		step{"leave the host's root", enterEmptyRoot},
		step{"fill the root", contents.fill},
		step{"make the root read-only", func() error { return restrict("/") }},
		step{"set the host name", func() error { return unix.Sethostname([]byte(hostname)) }},
		step{"keep the templates' mount namespace", func() (err error) {
			if thread, err = os.Open("/proc/thread-self"); err != nil {
				return err
			}
			return errors.Join(unix.Mount("", "/", "", unix.MS_SHARED, ""), keep(&forTemplates))
		}},
		step{"create the jails' mount namespace", func() error { return unix.Unshare(unix.CLONE_NEWNS) }},
		step{"stop mounts from passing back", func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "") }},
		step{"keep the jails' mount namespace", func() error { return keep(&forJails) }},
		step{"remove the templates' /proc", func() error { return unix.Unmount("/proc", unix.MNT_DETACH) }},
	)
	thread.Close()
	if err != nil {
		closeAll([]*os.File{forTemplates, forJails})
		return nil, err
	}
	return []*os.File{forTemplates, forJails}, nil
}

// bindOrder adds paths of the host to the root.
type bindOrder struct{ Binds []Bind }

func (o *bindOrder) mount(forTemplates *os.File) error {
	var mounts detachedMounts
	defer mounts.release()
	for _, bind := range o.Binds {
		if err := mounts.take(bind, readOnly); err != nil {
			return &StepError{"bind " + bind.Host, err}
		}
	}
	return perform(
		step{"enter the root", func() error { return unix.Setns(int(forTemplates.Fd()), unix.CLONE_NEWNS) }},
		step{"add a runtime to the root", func() error {
			// Mount points are made through a writable copy that only this thread has,
			// so that no jail can ever be copied from a writable root.
			writable, err := unix.OpenTree(unix.AT_FDCWD, "/", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
			if err != nil {
				return err
			}
			defer unix.Close(writable)
			change := unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE}
			if err := cmp.Or(unix.MountSetattr(writable, "", unix.AT_EMPTY_PATH, &change), unix.Fchdir(writable)); err != nil {
				return err
			}
			return mounts.attach()
		}},
	)
}

// rootContents gathers what the root will hold while the host's is still in view.
type rootContents struct {
	mounts detachedMounts
	files  map[string][]byte
	links  map[string]string
}

func newRootContents() *rootContents {
	return &rootContents{
		files: map[string][]byte{
			initPath:             initProgram(),
			"/etc/passwd":        fmt.Appendf(nil, "guest:x:%d:%d::/tmp:/bin/sh\n", guestID, guestID),
			"/etc/group":         fmt.Appendf(nil, "guest:x:%d:\n", guestID),
			"/etc/hosts":         []byte("127.0.0.1 localhost " + hostname + "\n::1 localhost\n"),
			"/etc/nsswitch.conf": []byte("passwd: files\ngroup: files\nhosts: files\n"),
		},
		links: map[string]string{
			"/dev/fd": "/proc/self/fd", "/dev/stdin": "fd/0", "/dev/stdout": "fd/1", "/dev/stderr": "fd/2",
			"/etc/localtime": "/usr/share/zoneinfo/UTC", "/var/tmp": "../tmp",
			"/mnt/data": WorkDir, // where models have learnt to find files, and to leave them

			"/usr/share/misc/magic.mgc": "/usr/lib/file/magic.mgc", // for Debian's file(1)
		},
	}
}

// takeProc gives templates a /proc. The kernel lets a fork mount its own only
// where a whole one is already in view.
func (r *rootContents) takeProc() error {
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

func (r *rootContents) takeSystem() error {
	for _, path := range systemPaths {
		if target, err := os.Readlink(path); err == nil && filepath.Dir(path) != "/usr/share" {
			r.links[path] = target
		} else if err := r.mounts.take(Bind{path, path}, readOnly); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, path := range copiedFiles {
		if content, err := os.ReadFile(path); err == nil {
			r.files[path] = content
		}
	}
	for _, path := range devices {
		if err := r.mounts.take(Bind{path, path}, readOnly&^unix.MOUNT_ATTR_NODEV); err != nil {
			return err
		}
	}
	return nil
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

func (r *rootContents) fill() error {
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
	return errors.Join(append(failures, r.mounts.attach())...)
}

func writeRootFile(path string, content []byte) error {
	// A concurrent fork must not inherit a descriptor that is open for writing: until
	// it execs, the root couldn't be made read-only, nor the file be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, content, 0o555)
}
