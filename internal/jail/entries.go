package jail

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Kind is a type of file that can be taken from one disk to another. Sockets can't.
type Kind string

// The kinds.
const (
	Regular   Kind = "file"
	Directory Kind = "directory"
	Symlink   Kind = "symlink"
	HardLink  Kind = "hardlink" // a second name for an earlier Regular entry
	Pipe      Kind = "pipe"
)

// Entry is something in the work directory or in /tmp.
type Entry struct {
	Path     string    `json:"path"` // as a guest sees it
	Kind     Kind      `json:"kind"`
	Mode     uint32    `json:"mode"`
	Modified time.Time `json:"modified"`
	Size     int64     `json:"size,omitempty"`
	Target   string    `json:"target,omitempty"` // of a link
	Stamp    Stamp     `json:"-"`
}

// Stamp is a regular file as one disk has it. It changes whenever the file does, even if the guest sets its time back.
type Stamp struct {
	FileInfo
	mode    uint32
	changed unix.Timespec
}

func stampOf(name string, stat *unix.Stat_t) Stamp {
	return Stamp{fileInfo(strings.TrimPrefix(name, inWork("")), stat), stat.Mode & 0o777, stat.Ctim}
}

// AwaitNextTick waits, for a clock tick at most, until a change to the file would give it another Stamp.
func (s Stamp) AwaitNextTick() { awaitTickAfter(s.changed) }

// Describes reports whether the file had e's mode and time.
func (s Stamp) Describes(e Entry) bool {
	return s.mode == e.Mode && time.Unix(s.modified.Unix()).Equal(e.Modified)
}

// WorkName returns the entry's name in the work directory, if it is there.
func (e Entry) WorkName() (string, bool) { return strings.CutPrefix(e.Path, WorkDir+"/") }

// onDisk is the entry's path from the top of the disk.
func onDisk(guestPath string) string { return strings.TrimPrefix(guestPath, "/") }

// Entries lists the work directory and /tmp, parents first. It also returns the paths
// of what can't be taken elsewhere: what the server may not read, what lies too
// deep, and sparse files whose holes are larger than the disk's free space.
func (d *Disk) Entries() (all []Entry, omitted []string) {
	var usage unix.Statfs_t // if this fails, there is no room for holes
	_ = withDescriptor(d.top, func(fd int) error { return unix.Fstatfs(fd, &usage) })
	room, firstPaths := int64(usage.Bavail)*usage.Bsize, map[uint64]string{}
	visit := func(name string, stat *unix.Stat_t) {
		e := Entry{Path: "/" + name, Mode: stat.Mode & 0o777, Modified: time.Unix(stat.Mtim.Unix()).UTC()}
		var err error
		holes := max(0, stat.Size-stat.Blocks*512)
		switch kind := stat.Mode & unix.S_IFMT; {
		case kind == unix.S_IFSOCK:
			return
		case len(name) >= unix.PathMax:
			err = unix.ENAMETOOLONG
		case kind == unix.S_IFDIR:
			e.Kind = Directory
		case kind == unix.S_IFIFO:
			e.Kind = Pipe
		case kind == unix.S_IFLNK:
			e.Kind = Symlink
			e.Target, err = d.readLink(name)
		case firstPaths[stat.Ino] != "":
			e.Kind, e.Target, e.Stamp = HardLink, firstPaths[stat.Ino], stampOf(name, stat)
		case holes > room:
			err = unix.EFBIG
		case stat.Mode&0o400 == 0 && os.Geteuid() != 0:
			err = unix.EACCES
		default:
			e.Kind, e.Size, e.Stamp = Regular, stat.Size, stampOf(name, stat)
			firstPaths[stat.Ino], room = e.Path, room-holes
		}
		if err != nil {
			omitted = append(omitted, e.Path)
		} else {
			all = append(all, e)
		}
	}
	for _, top := range []string{diskWork, diskTemp} {
		for _, dir := range d.walk(top, visit) {
			omitted = append(omitted, "/"+dir)
		}
	}
	return all, omitted
}

func (d *Disk) readLink(name string) (string, error) {
	target := make([]byte, unix.PathMax)
	err := d.inParent(name, false, func(dir int, base string) error {
		n, err := unix.Readlinkat(dir, base, target)
		target = target[:max(n, 0)]
		return err
	})
	return string(target), err
}

// OpenEntry opens a Regular entry to read.
func (d *Disk) OpenEntry(e Entry) (*os.File, error) { return d.openRegular(onDisk(e.Path)) }

// Match makes the work directory and /tmp hold want, which lists parents first, and
// nothing else but what is beneath spared. A regular file is left alone if it still has its entry's Stamp, and is
// otherwise written from content. A file whose content fails with fs.ErrNotExist is
// left out, and its path returned.
func (d *Disk) Match(want []Entry, spared []string, content func(Entry) (io.ReadCloser, error)) (missing []string, err error) {
	kept := d.removeOthers(want, spared)
	var made []Entry
	for _, e := range want {
		if !kept[e.Path] {
			err = d.create(e, content)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			missing, err = append(missing, e.Path), nil
		case err != nil:
			return nil, err
		case e.Kind == Directory || !kept[e.Path]:
			made = append(made, e)
		}
	}
	// Children go first: a directory may be about to close, and its time changes with its entries.
	for _, e := range slices.Backward(made) {
		if err := d.setAttributes(e); err != nil {
			return nil, err
		}
	}
	return missing, nil
}

// removeOthers removes what differs from want, and returns the paths that it has kept.
func (d *Disk) removeOthers(want []Entry, spared []string) (kept map[string]bool) {
	wanted := make(map[string]Entry, len(want))
	for _, e := range want {
		wanted[e.Path] = e
	}
	kept = map[string]bool{}
	var doomed []string
	isSpared := map[string]bool{}
	for _, name := range spared {
		isSpared[onDisk(name)] = true
	}
	visit := func(name string, stat *unix.Stat_t) {
		e, kind := wanted["/"+name], stat.Mode&unix.S_IFMT
		if kind == unix.S_IFDIR && stat.Mode&0o700 != 0o700 {
			d.openUp(name)
		}
		switch {
		case e.Kind == "" && (isSpared[name] || isSpared[path.Dir(name)]):
			isSpared[name] = true
		case kind == unix.S_IFSOCK && e.Kind == "": // something may be listening
		case kind == unix.S_IFDIR && e.Kind == Directory,
			kind == unix.S_IFIFO && e.Kind == Pipe,
			kind == unix.S_IFREG && e.Kind == Regular && e.Stamp == stampOf(name, stat),
			kind == unix.S_IFREG && e.Kind == HardLink && kept[e.Target] && wanted[e.Target].Stamp.inode == stat.Ino:
			kept[e.Path] = true
		default:
			doomed = append(doomed, name)
		}
	}
	for _, top := range []string{diskWork, diskTemp} {
		d.openUp(top)
		d.walk(top, visit)
	}
	for _, name := range slices.Backward(doomed) {
		// What can't be removed is too deep to reach, and is in nobody's way.
		_ = d.inParent(name, false, func(dir int, base string) error {
			if unix.Unlinkat(dir, base, 0) == nil {
				return nil
			}
			return unix.Unlinkat(dir, base, unix.AT_REMOVEDIR)
		})
	}
	return kept
}

// openUp lets a server that is not root into a directory that the guest has closed.
func (d *Disk) openUp(name string) {
	dir, err := d.open(name, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return
	}
	defer dir.Close()
	if info, err := dir.Stat(); err == nil && info.Mode()&0o700 != 0o700 {
		_ = os.Chmod(fmt.Sprintf("/proc/self/fd/%d", dir.Fd()), info.Mode()|0o700) // if not, the next step says so
	}
}

func (d *Disk) create(e Entry, content func(Entry) (io.ReadCloser, error)) error {
	name := onDisk(e.Path)
	if top, _, _ := strings.Cut(name, "/"); top != diskWork && top != diskTemp || top == name {
		return fmt.Errorf("%.100q is outside the work directory", e.Path)
	}
	switch e.Kind {
	case Directory:
		return d.mkdir(name)
	case Symlink:
		return d.inParent(name, true, func(dir int, base string) error { return unix.Symlinkat(e.Target, dir, base) })
	case Pipe:
		return d.inParent(name, true, func(dir int, base string) error { return unix.Mkfifoat(dir, base, 0o600) })
	case HardLink:
		return d.inParent(onDisk(e.Target), false, func(from int, original string) error {
			return d.inParent(name, true, func(to int, base string) error { return unix.Linkat(from, original, to, base, 0) })
		})
	}
	source, err := content(e)
	if err != nil {
		return err
	}
	defer source.Close()
	_, err = d.write(name, source)
	return err
}

func (d *Disk) setAttributes(e Entry) error {
	if e.Kind == Symlink || e.Kind == HardLink {
		return nil
	}
	file, err := d.open(onDisk(e.Path), unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	modified := unix.Timespec{Sec: e.Modified.Unix(), Nsec: int64(e.Modified.Nanosecond())} // UnixNano ends in 2262
	return cmp.Or(d.warden.guest.own(file), withDescriptor(file, func(fd int) error {
		return cmp.Or(unix.UtimesNanoAt(fd, "", []unix.Timespec{modified, modified}, unix.AT_EMPTY_PATH), unix.Fchmod(fd, e.Mode&0o777))
	}))
}
