package jail

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// maxLinks is as many as the kernel follows in one path.
const maxLinks = 40

// ErrOutside says that a path, or a link in it, leads off the disk.
var ErrOutside = errors.New("it is outside the work directory and /tmp")

// diskNames are the names that guests have for the disk's directories.
var diskNames = map[string]string{WorkDir: diskWork, HomeDir: diskWork, "/mnt/data": diskWork, "/tmp": diskTemp, "/var/tmp": diskTemp}

// Path is a guest's path under WorkDir or /tmp, as Resolve returns it. The methods
// that take one follow no link, so a guest that adds one meanwhile only makes them fail.
type Path string

func (p Path) onDisk() string { return onDisk(string(p)) }

// Holds reports whether other is p, or beneath it.
func (p Path) Holds(other Path) bool {
	return other == p || strings.HasPrefix(string(other), string(p)+"/")
}

// WorkName returns the path's name in the work directory, if it is there.
func (p Path) WorkName() (string, bool) { return strings.CutPrefix(string(p), WorkDir+"/") }

// Resolve returns what a guest means by an absolute path, which need not exist. It reads
// the links on the way, and with followLast one at the end, and never has the kernel follow them.
func (d *Disk) Resolve(guestPath string, followLast bool) (Path, error) {
	for range maxLinks {
		name, found := diskName(path.Clean(guestPath))
		if !found {
			return "", ErrOutside
		}
		if guestPath = d.throughFirstLink(name, followLast); guestPath == "" {
			return Path("/" + name), nil
		}
	}
	return "", unix.ELOOP
}

func diskName(guestPath string) (name string, found bool) {
	for dir, top := range diskNames {
		if Path(dir).Holds(Path(guestPath)) {
			return top + guestPath[len(dir):], true
		}
	}
	return "", false
}

// throughFirstLink returns the guest's path that name's first link leads to, or "" if it has none.
func (d *Disk) throughFirstLink(name string, followLast bool) string {
	parts := strings.Split(name, "/")
	for i := 1; i < len(parts)-1 || followLast && i < len(parts); i++ {
		dir := path.Join(parts[:i]...)
		switch target, err := d.readLink(dir + "/" + parts[i]); {
		case errors.Is(err, unix.EINVAL): // it is no link
		case err != nil:
			return "" // whoever uses the path meets this too
		case path.IsAbs(target):
			return path.Join(target, path.Join(parts[i+1:]...))
		default:
			return path.Join("/", dir, target, path.Join(parts[i+1:]...))
		}
	}
	return ""
}

// Status describes a file of any kind. It compares equal while the file is unchanged.
type Status struct {
	Path     Path
	Mode     fs.FileMode
	Size     int64
	Modified time.Time
	Inode    uint64
	Changed  time.Time // of its content or its attributes
}

var fileTypes = map[uint32]fs.FileMode{unix.S_IFDIR: fs.ModeDir, unix.S_IFLNK: fs.ModeSymlink, unix.S_IFIFO: fs.ModeNamedPipe, unix.S_IFSOCK: fs.ModeSocket}

func statusOf(p Path, stat *unix.Stat_t) Status {
	return Status{
		Path: p, Mode: fs.FileMode(stat.Mode&0o777) | fileTypes[stat.Mode&unix.S_IFMT], Size: stat.Size, Inode: stat.Ino,
		Modified: time.Unix(stat.Mtim.Unix()).UTC(), Changed: time.Unix(stat.Ctim.Unix()).UTC(),
	}
}

// Stat describes what is at p.
func (d *Disk) Stat(p Path) (_ Status, err error) {
	var stat unix.Stat_t
	look := func(dir int, base string) error { return unix.Fstatat(dir, base, &stat, unix.AT_SYMLINK_NOFOLLOW) }
	if p.isTop() {
		err = withDescriptor(d.top, func(top int) error { return look(top, p.onDisk()) })
	} else {
		err = d.inParent(p.onDisk(), false, look)
	}
	return statusOf(p, &stat), err
}

// ReadLink returns a link's target, as it was written.
func (d *Disk) ReadLink(p Path) (string, error) { return d.readLink(p.onDisk()) }

// Walk visits what is in a directory, down to depth levels, by name and parents first.
// It passes over the directories beneath that it can't read.
func (d *Disk) Walk(dir Path, depth int, visit func(Status)) error {
	listing, err := d.open(dir.onDisk(), unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer listing.Close()
	names, err := listing.Readdirnames(-1)
	slices.Sort(names)
	for _, base := range names {
		var stat unix.Stat_t
		if withDescriptor(listing, func(fd int) error { return unix.Fstatat(fd, base, &stat, unix.AT_SYMLINK_NOFOLLOW) }) != nil {
			continue // the guest has removed it
		}
		found := statusOf(dir+Path("/"+base), &stat)
		if visit(found); found.Mode.IsDir() && depth > 1 {
			_ = d.Walk(found.Path, min(depth-1, maxDepth), visit)
		}
	}
	return err
}

// OpenPath opens a regular file to read.
func (d *Disk) OpenPath(p Path) (*os.File, error) {
	if status, err := d.Stat(p); err == nil && status.Mode.IsDir() {
		return nil, unix.EISDIR
	}
	return d.openRegular(p.onDisk())
}

// WritePath is Write for a Path. A file that it replaces passes on its mode.
func (d *Disk) WritePath(p Path, content io.Reader) (FileInfo, error) {
	before, missing := d.Stat(p)
	if missing == nil && before.Mode.IsDir() {
		return FileInfo{}, unix.EISDIR
	}
	stat, err := d.write(p.onDisk(), content)
	if err == nil && missing == nil && before.Mode.IsRegular() {
		err = d.withFile(p, func(fd int) error { return unix.Fchmod(fd, uint32(before.Mode.Perm())) })
	}
	name, _ := p.WorkName()
	return fileInfo(name, &stat), err
}

func (d *Disk) withFile(p Path, use func(fd int) error) error {
	file, err := d.openRegular(p.onDisk())
	if err != nil {
		return err
	}
	defer file.Close()
	return withDescriptor(file, use)
}

// MkdirPath is Mkdir for a Path.
func (d *Disk) MkdirPath(p Path) error { return d.mkdir(p.onDisk()) }

// isTop reports whether p is one of the directories that a jail has mounted.
func (p Path) isTop() bool { return !strings.Contains(p.onDisk(), "/") }

// Move renames from, and makes the directories that to needs.
func (d *Disk) Move(from, to Path) error {
	if from.isTop() || to.isTop() {
		return unix.EBUSY
	}
	if _, err := d.Stat(from); err != nil {
		return err
	}
	return d.inParent(from.onDisk(), false, func(fromDir int, fromBase string) error {
		return d.inParent(to.onDisk(), true, func(toDir int, toBase string) error { return unix.Renameat(fromDir, fromBase, toDir, toBase) })
	})
}

// RemoveAll removes p and all that is beneath it. That there is nothing is no error.
func (d *Disk) RemoveAll(p Path) (err error) {
	if p.isTop() {
		return unix.EBUSY
	}
	doomed := []Path{p}
	_ = d.Walk(p, maxDepth, func(s Status) { doomed = append(doomed, s.Path) }) // it may be no directory
	for _, each := range slices.Backward(doomed) {
		// Whatever stays is in the way of p, which is the last.
		err = d.inParent(each.onDisk(), false, func(dir int, base string) error {
			if err := unix.Unlinkat(dir, base, 0); !errors.Is(err, unix.EISDIR) {
				return err
			}
			return unix.Unlinkat(dir, base, unix.AT_REMOVEDIR)
		})
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
