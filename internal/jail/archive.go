package jail

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Archive writes the work directory as a tar stream: files, directories, links and
// named pipes, with their modes and times. It returns the names of what it had to
// leave out: what it may not read, and sparse files that are larger than the disk.
func (d *Disk) Archive(w io.Writer) (omitted []string, err error) {
	a := archiver{disk: d, out: tar.NewWriter(w), room: d.Size(), firstNames: map[uint64]string{}}
	unread := d.walk(func(name string, stat *unix.Stat_t) {
		if a.err == nil && !a.add(name, stat) {
			omitted = append(omitted, name)
		}
	})
	return append(omitted, unread...), cmp.Or(a.err, a.out.Close())
}

type archiver struct {
	disk       *Disk
	out        *tar.Writer
	room       int64
	firstNames map[uint64]string // of files, by inode, for their hard links
	err        error             // of writing
}

// add reports whether it could read name.
func (a *archiver) add(name string, stat *unix.Stat_t) bool {
	header := &tar.Header{Name: name, Mode: int64(stat.Mode & 0o777), ModTime: time.Unix(stat.Mtim.Unix()), Format: tar.FormatPAX}
	var content io.Reader
	switch kind := stat.Mode & unix.S_IFMT; {
	case kind == unix.S_IFSOCK:
		return true // nothing listens on it elsewhere
	case kind == unix.S_IFDIR:
		header.Typeflag = tar.TypeDir
	case kind == unix.S_IFIFO:
		header.Typeflag = tar.TypeFifo
	case kind == unix.S_IFLNK:
		target := make([]byte, unix.PathMax)
		err := a.disk.inParent(name, false, func(dir int, base string) error {
			n, err := unix.Readlinkat(dir, base, target)
			target = target[:max(n, 0)]
			return err
		})
		if err != nil {
			return false
		}
		header.Typeflag, header.Linkname = tar.TypeSymlink, string(target)
	case a.firstNames[stat.Ino] != "":
		header.Typeflag, header.Linkname = tar.TypeLink, a.firstNames[stat.Ino]
	case stat.Size > a.room:
		return false
	default:
		file, err := a.disk.Open(name)
		if err != nil {
			return false
		}
		defer file.Close()
		header.Typeflag, header.Size, content = tar.TypeReg, stat.Size, file
		a.firstNames[stat.Ino], a.room = name, a.room-stat.Size
	}
	if a.err = a.out.WriteHeader(header); a.err == nil && content != nil {
		_, a.err = io.CopyN(a.out, content, header.Size)
	}
	return true
}

// Restore puts what Archive wrote into the work directory.
func (d *Disk) Restore(r io.Reader) error {
	var made []*tar.Header
	for in := tar.NewReader(r); ; {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = d.create(header, in)
		}
		if err != nil {
			return err
		}
		made = append(made, header)
	}
	// Children go first: a directory may be about to close, and its time changes with its entries.
	for _, header := range slices.Backward(made) {
		if err := d.setAttributes(header); err != nil {
			return err
		}
	}
	return nil
}

func (d *Disk) create(header *tar.Header, content io.Reader) error {
	switch name := header.Name; header.Typeflag {
	case tar.TypeDir:
		return d.Mkdir(name)
	case tar.TypeSymlink:
		return d.Link(name, header.Linkname)
	case tar.TypeFifo:
		return d.inParent(name, true, func(dir int, base string) error { return unix.Mkfifoat(dir, base, 0o600) })
	case tar.TypeLink:
		return d.inParent(header.Linkname, false, func(from int, original string) error {
			return d.inParent(name, true, func(to int, base string) error { return unix.Linkat(from, original, to, base, 0) })
		})
	case tar.TypeReg:
		_, err := d.Write(name, content)
		return err
	}
	return fmt.Errorf("%.100q is of a kind that no work directory holds", path.Base(header.Name))
}

func (d *Disk) setAttributes(header *tar.Header) error {
	if header.Typeflag == tar.TypeSymlink || header.Typeflag == tar.TypeLink {
		return nil
	}
	file, err := d.open(header.Name, unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	modified := unix.NsecToTimeval(header.ModTime.UnixNano())
	return errors.Join(d.warden.guest.own(file), withDescriptor(file, func(fd int) error {
		return errors.Join(unix.Futimes(fd, []unix.Timeval{modified, modified}), unix.Fchmod(fd, uint32(header.Mode&0o777)))
	}))
}
