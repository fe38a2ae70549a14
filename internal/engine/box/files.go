package box

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"glovebox/internal/engine/pool"
	"glovebox/internal/fault"
	"glovebox/internal/jail"
	"glovebox/internal/store"
)

// A file of the host's above this size is mounted rather than copied into memory.
const mountThreshold = 32 << 20

// CleanName checks the name of a file in a work directory.
func CleanName(name string) (string, error) {
	const maxPathSize = 1024
	clean := path.Clean(name)
	if !jail.ValidName(clean) || len(clean) > maxPathSize {
		return "", fault.Invalid.Errorf("%.100q can't name a file: use a relative path that stays in the work directory", name)
	}
	for part := range strings.SplitSeq(clean, "/") {
		if len(part) > unix.NAME_MAX {
			return "", fault.Invalid.Errorf("%.100q can't name a file: a file's or a directory's name may take %d bytes, and this takes %d", name, unix.NAME_MAX, len(part))
		}
	}
	return clean, nil
}

// Mount shows a file or directory of the host, read-only, and returns its path in
// the box. A name that is taken keeps what it has.
func (b *Box) Mount(name, hostPath string) (string, error) {
	if b.mounts[name] == "" {
		if err := b.jail().Attach(name, hostPath); err != nil {
			return "", pool.Unavailable(err)
		}
		b.mounts[name] = hostPath
	}
	return path.Join(jail.DataDir, name), nil
}

// Mkdir makes a directory in the work directory.
func (b *Box) Mkdir(name string) error { return explainFile(name, b.jail().Disk.Mkdir(name)) }

// PutHostFile is PutFile for a file of the host.
func (b *Box) PutHostFile(ctx context.Context, name, hostPath string) error {
	file, err := os.Open(hostPath)
	if err != nil {
		return fault.Invalid.Errorf("%w", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	readableByGuest := info.Mode()&0o004 != 0 || b.services.GuestUID == os.Geteuid()
	if info.Size() <= mountThreshold || !readableByGuest {
		_, err := b.PutFile(ctx, name, file)
		return err
	}
	mounted, err := b.Mount(store.NewID("input_"), hostPath)
	if err != nil {
		return err
	}
	return explainFile(name, b.jail().Disk.Link(path.Clean(name), mounted))
}

// withDisk keeps the box in its jail while use works on one file.
func (b *Box) withDisk(name string, use func(disk *jail.Disk, name string) error) error {
	name, err := CleanName(name)
	if err != nil {
		return err
	}
	return b.inJail(func(disk *jail.Disk) error { return explainFile(name, use(disk, name)) })
}

// inJail keeps the box in its jail while use runs.
func (b *Box) inJail(use func(*jail.Disk) error) error {
	b.moving.RLock()
	defer b.moving.RUnlock()
	if b.sandbox == nil {
		return fault.NotFound.Errorf("the session has ended")
	}
	return use(b.jail().Disk)
}

// PutFile writes a file for the owner, outside the quota that the code has, and returns its size.
func (b *Box) PutFile(ctx context.Context, name string, content io.Reader) (size int64, err error) {
	err = b.withDisk(name, func(disk *jail.Disk, name string) error {
		size, err = b.put(ctx, disk, name, content, func(source io.Reader) (jail.FileInfo, error) { return disk.Write(name, source) })
		return err
	})
	return size, err
}

// put makes room for content as write reads it.
func (b *Box) put(ctx context.Context, disk *jail.Disk, name string, content io.Reader, write func(io.Reader) (jail.FileInfo, error)) (int64, error) {
	l := &b.files
	l.mu.Lock()
	source := &grantingReader{ctx: ctx, source: content, disk: disk, limit: b.services.UploadBytes, replaces: l.granted[name]}
	l.mu.Unlock()
	info, err := write(source)
	if err != nil {
		disk.Release(source.granted)
		return 0, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	disk.Release(source.granted + l.granted[name] - wholePages(info.Size))
	l.known[name], l.granted[name] = info, wholePages(info.Size)
	return info.Size, nil
}

func wholePages(size int64) int64 {
	page := int64(os.Getpagesize())
	return (size + page - 1) &^ (page - 1)
}

// RemoveFile removes a file of the work directory.
func (b *Box) RemoveFile(name string) error {
	l := &b.files
	return b.withDisk(name, func(disk *jail.Disk, name string) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		if err := disk.Remove(name); err != nil {
			return err
		}
		disk.Release(l.granted[name])
		delete(l.granted, name)
		return nil
	})
}

// Files lists the regular files of the work directory.
func (b *Box) Files() []jail.FileInfo {
	b.moving.RLock()
	defer b.moving.RUnlock()
	if b.sandbox == nil {
		return nil
	}
	files, _ := b.jail().Disk.Files()
	return files
}

// OpenFile opens a regular file of the work directory.
func (b *Box) OpenFile(name string) (file *os.File, err error) {
	err = b.withDisk(name, func(disk *jail.Disk, name string) error {
		if file, err = disk.Open(name); err != nil {
			return fault.NotFound.Errorf("the work directory has no regular file %.100q", name)
		}
		return refuseSparse(disk, name, file)
	})
	return file, err
}

// refuseSparse closes a file that has more to read than the disk could hold.
func refuseSparse(disk *jail.Disk, name string, file *os.File) error {
	if info, err := file.Stat(); err != nil || info.Size() > disk.Size() {
		file.Close()
		return fault.TooLarge.Errorf("%.100q is a sparse file, larger than the work directory's limit", name)
	}
	return nil
}

// grantingReader makes room on a disk for what is read through it.
type grantingReader struct {
	ctx      context.Context
	source   io.Reader
	disk     *jail.Disk
	limit    int64 // on all that the disk has been granted
	replaces int64

	read, granted int64
}

func (g *grantingReader) Read(p []byte) (int, error) {
	const step = 8 << 20
	if err := context.Cause(g.ctx); err != nil {
		return 0, err
	}
	n, err := g.source.Read(p)
	g.read += int64(n)
	if others := g.disk.Granted() - g.granted - g.replaces; others+g.read > g.limit {
		return 0, fault.TooLarge.Errorf("the files given to this sandbox are above the upload limit of %d bytes", g.limit)
	}
	if g.read > g.granted {
		more := g.read - g.granted + step
		if err := g.disk.Grant(more); err != nil {
			return 0, pool.Unavailable(err)
		}
		g.granted += more
	}
	return n, err
}

// explainFile classifies what a work directory's contents can cause.
func explainFile(name string, err error) error {
	var errno unix.Errno
	switch {
	case fault.KindOf(err) != fault.Internal || !errors.As(err, &errno):
		return err
	case errors.Is(err, fs.ErrNotExist):
		return fault.NotFound.Errorf("the work directory has no file %.100q", name)
	case errno == unix.ENOSPC:
		return fault.TooLarge.Errorf("can't write %.100q: the work directory is at its limit", name)
	}
	return fault.Invalid.Errorf("can't use %.100q in the work directory: %w", name, errno)
}
