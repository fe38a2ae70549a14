package jail

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	readOnly       = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	procAttributes = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV | unix.MOUNT_ATTR_NOEXEC
)

// A detachedMount was taken in one namespace, to be attached in another.
type detachedMount struct {
	tree   *os.File
	target string
}

type detachedMounts []detachedMount

func (all *detachedMounts) take(bind Bind, attributes uint64) error {
	tree, err := cloneTree(bind.Host, attributes)
	if err == nil {
		*all = append(*all, detachedMount{tree, bind.Guest})
	}
	return err
}

func (all *detachedMounts) release() {
	for _, mount := range *all {
		mount.tree.Close()
	}
}

// attach mounts them all. It makes the mount points beneath the current
// directory, which must be the root's top and writable.
func (all *detachedMounts) attach() error {
	// Parents go first, or they would hide their children.
	slices.SortStableFunc(*all, func(a, b detachedMount) int { return cmp.Compare(len(a.target), len(b.target)) })
	for _, mount := range *all {
		source, err := mount.tree.Stat()
		if err != nil {
			return err
		}
		present, err := os.Stat(mount.target)
		if err == nil && os.SameFile(source, present) {
			continue // a parent's bind already shows it
		}
		if err != nil {
			point := "." + mount.target
			if err := cmp.Or(os.MkdirAll(filepath.Dir(point), 0o755), makeMountPoint(unix.AT_FDCWD, point, source.IsDir())); err != nil {
				return err
			}
		}
		if err := moveMount(mount.tree, mount.target); err != nil {
			return err
		}
	}
	return nil
}

// cloneTree returns a detached, private copy of the mounts at and below path.
func cloneTree(path string, attributes uint64) (*os.File, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return nil, err
	}
	change := unix.MountAttr{Attr_set: attributes, Propagation: unix.MS_PRIVATE}
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &change); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

func moveMount(tree *os.File, target string) error {
	return unix.MoveMount(int(tree.Fd()), "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS)
}

func makeMountPoint(dir int, path string, isDir bool) error {
	if isDir {
		return unix.Mkdirat(dir, path, 0o755)
	}
	return unix.Mknodat(dir, path, unix.S_IFREG|0o444, 0)
}

// restrict makes the mount at path read-only.
func restrict(path string) error {
	return unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_set: readOnly})
}
