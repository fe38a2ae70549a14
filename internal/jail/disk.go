package jail

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// maxDepth is how far below the work directory the server looks.
const maxDepth = 32

// Disk is the server's way into a jail's work directory, which a guest may be
// changing at any moment. Names are relative to that directory, and no method
// follows a link or opens anything but a regular file.
type Disk struct {
	top    *os.File
	warden *warden

	mu      sync.Mutex
	size    int64
	granted int64
	owed    int64 // what the kernel has yet to take off the disk's size
}

// FileInfo is a regular file as Files found it. It compares equal while the file is unchanged.
type FileInfo struct {
	Name     string
	Size     int64
	inode    uint64
	modified unix.Timespec
}

func fileInfo(name string, stat *unix.Stat_t) FileInfo {
	return FileInfo{name, stat.Size, stat.Ino, stat.Mtim}
}

// Modified returns when the file was last written.
func (f FileInfo) Modified() time.Time { return time.Unix(f.modified.Unix()).UTC() }

// ValidName reports whether name is a clean path below the work directory.
func ValidName(name string) bool {
	return name != "." && filepath.IsLocal(name) && path.Clean(name) == name && !strings.Contains(name, "\x00")
}

// AwaitNextTick waits, for a clock tick at most, until a change to the file would give it another time.
func (f FileInfo) AwaitNextTick() { awaitTickAfter(f.modified) }

func awaitTickAfter(t unix.Timespec) {
	var now unix.Timespec
	for range 10 {
		if unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) != nil || now.Nano() > t.Nano() || t.Sec > now.Sec+1 {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// Size returns the quota in bytes.
func (d *Disk) Size() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.size + d.granted
}

// Granted returns how much of the quota Grant has added.
func (d *Disk) Granted() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.granted
}

// Grant changes the quota by bytes, to hold what the server puts on the disk. Only growing can fail.
// The kernel won't shrink a disk below what is in use, as while a deleted file is still open,
// and then the next Grant tries again.
func (d *Disk) Grant(bytes int64) error {
	if bytes == 0 {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	_, err := d.warden.ask(order{Resize: new(d.size + d.granted + bytes)}, 0, d.top)
	switch {
	case err == nil:
		d.owed = 0
	case bytes > d.owed:
		return err
	default:
		d.owed -= bytes
	}
	d.granted += bytes
	return nil
}

// Release takes back a Grant.
func (d *Disk) Release(bytes int64) { _ = d.Grant(-bytes) }

// Used returns the bytes in use beyond those that were granted.
func (d *Disk) Used() int64 {
	var stat unix.Statfs_t
	if withDescriptor(d.top, func(fd int) error { return unix.Fstatfs(fd, &stat) }) != nil {
		return 0
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return max(0, int64(stat.Blocks-stat.Bfree)*stat.Bsize-d.granted)
}

// inWork returns the path from the top of the disk, which the unexported methods take.
// It is not cleaned, so that a name that is not valid gives a path that is not.
func inWork(name string) string { return diskWork + "/" + name }

func (d *Disk) open(name string, flags int) (file *os.File, err error) {
	if !ValidName(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	if flags&unix.O_PATH == 0 { // with which openat2 refuses this flag
		flags |= unix.O_NONBLOCK // or opening a FIFO would wait for the guest
	}
	how := unix.OpenHow{
		Flags:   uint64(flags | unix.O_CLOEXEC),
		Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV,
	}
	err = withDescriptor(d.top, func(top int) error {
		fd, err := unix.Openat2(top, name, &how)
		if err == nil {
			file = os.NewFile(uintptr(fd), name)
		}
		return err
	})
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return file, nil
}

// Open opens a regular file to read.
func (d *Disk) Open(name string) (*os.File, error) { return d.openRegular(inWork(name)) }

func (d *Disk) openRegular(name string) (*os.File, error) {
	file, err := d.open(name, unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return file, nil
}

// walk visits all that is beneath top, parents first. It returns the
// directories that are too deep for it, or that it may not read.
func (d *Disk) walk(top string, visit func(name string, stat *unix.Stat_t)) (unread []string) {
	var enter func(dir string, depth int) error
	enter = func(dir string, depth int) error {
		listing, err := d.open(dir, unix.O_RDONLY|unix.O_DIRECTORY)
		if err != nil {
			return err
		}
		defer listing.Close()
		names, _ := listing.Readdirnames(-1) // the guest may have removed it
		slices.Sort(names)
		for _, base := range names {
			var stat unix.Stat_t
			err := withDescriptor(listing, func(fd int) error { return unix.Fstatat(fd, base, &stat, unix.AT_SYMLINK_NOFOLLOW) })
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return err
			}
			name := path.Join(dir, base)
			visit(name, &stat)
			if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
				continue
			}
			if depth == maxDepth {
				unread = append(unread, name)
			} else if err := enter(name, depth+1); err != nil && !errors.Is(err, fs.ErrNotExist) {
				unread = append(unread, name)
			}
		}
		return nil
	}
	if enter(top, 0) != nil {
		unread = append(unread, top)
	}
	return unread
}

// Files lists the regular files by name, and the directories that it could not look into.
func (d *Disk) Files() (found []FileInfo, unread []string) {
	unread = d.walk(diskWork, func(name string, stat *unix.Stat_t) {
		if stat.Mode&unix.S_IFMT == unix.S_IFREG {
			found = append(found, fileInfo(strings.TrimPrefix(name, inWork("")), stat))
		}
	})
	for i, dir := range unread {
		unread[i] = path.Clean("." + strings.TrimPrefix(dir, diskWork))
	}
	slices.SortFunc(found, func(a, b FileInfo) int { return strings.Compare(a.Name, b.Name) })
	return found, unread
}

// inParent calls use with the directory that holds name, which it makes if asked to.
func (d *Disk) inParent(name string, create bool, use func(dir int, base string) error) error {
	if !ValidName(name) {
		return &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	parent, err := d.open(path.Dir(name), unix.O_RDONLY|unix.O_DIRECTORY)
	if create && errors.Is(err, fs.ErrNotExist) {
		if err = d.mkdir(path.Dir(name)); err == nil {
			parent, err = d.open(path.Dir(name), unix.O_RDONLY|unix.O_DIRECTORY)
		}
	}
	if err != nil {
		return err
	}
	defer parent.Close()
	if err := withDescriptor(parent, func(dir int) error { return use(dir, path.Base(name)) }); err != nil {
		return &fs.PathError{Op: "write", Path: name, Err: err}
	}
	return nil
}

// Mkdir makes a directory and its parents, unless they exist. The guest owns them.
func (d *Disk) Mkdir(name string) error { return d.mkdir(inWork(name)) }

func (d *Disk) mkdir(name string) error {
	err := d.inParent(name, true, func(dir int, base string) error { return unix.Mkdirat(dir, base, 0o755) })
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	made, err := d.open(name, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer made.Close()
	return d.warden.guest.own(made)
}

// Write puts a file in place whole, or not at all. The guest owns it.
func (d *Disk) Write(name string, content io.Reader) (FileInfo, error) {
	stat, err := d.write(inWork(name), content)
	return fileInfo(name, &stat), err
}

func (d *Disk) write(name string, content io.Reader) (stat unix.Stat_t, err error) {
	if !ValidName(name) {
		return stat, &fs.PathError{Op: "write", Path: name, Err: fs.ErrInvalid}
	}
	staged := "staged-" + rand.Text() // at the top, out of the guest's sight
	var file *os.File
	err = withDescriptor(d.top, func(top int) error {
		fd, err := unix.Openat(top, staged, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o644)
		file = os.NewFile(uintptr(fd), name)
		return err
	})
	if err != nil {
		return stat, &fs.PathError{Op: "write", Path: name, Err: err}
	}
	defer file.Close()
	if _, err = io.Copy(file, content); err == nil {
		// Backdated, so that a change within this clock tick shows in its time.
		past := unix.NsecToTimeval(time.Now().Add(-time.Second).UnixNano())
		err = errors.Join(unix.Futimes(int(file.Fd()), []unix.Timeval{past, past}), d.warden.guest.own(file))
	}
	placed := withDescriptor(d.top, func(top int) error {
		if err == nil {
			err = d.inParent(name, true, func(dir int, base string) error { return unix.Renameat(top, staged, dir, base) })
		}
		if err != nil {
			return unix.Unlinkat(top, staged, 0)
		}
		return nil
	})
	return stat, errors.Join(err, placed, unix.Fstat(int(file.Fd()), &stat))
}

// Link makes name a symbolic link to target, a path as the guest sees it.
func (d *Disk) Link(name, target string) error {
	return d.inParent(inWork(name), true, func(dir int, base string) error { return unix.Symlinkat(target, dir, base) })
}

// Remove removes anything but a directory.
func (d *Disk) Remove(name string) error {
	return d.inParent(inWork(name), false, func(dir int, base string) error { return unix.Unlinkat(dir, base, 0) })
}
