package engine

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"glovebox/internal/fault"
	"glovebox/internal/jail"
	"glovebox/internal/store"
)

// A file of the host's above this size is mounted rather than copied into memory.
const mountThreshold = 32 << 20

func (w *workspace) placeInputs(ctx context.Context, files []InputFile) error {
	for _, file := range files {
		var err error
		if file.Path == "" {
			_, err = w.putFile(ctx, file.Name, bytes.NewReader(file.Content))
		} else {
			err = w.placeHostFile(ctx, file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *workspace) placeHostFile(ctx context.Context, input InputFile) error {
	file, err := os.Open(input.Path)
	if err != nil {
		return fault.Invalid.Errorf("%w", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	readableByGuest := info.Mode()&0o004 != 0 || w.engine.Isolation().GuestUID == os.Geteuid()
	if info.Size() <= mountThreshold || !readableByGuest {
		_, err := w.putFile(ctx, input.Name, file)
		return err
	}
	name := store.NewID("input_")
	if err := w.box.jail.Attach(name, input.Path); err != nil {
		return unavailable(err)
	}
	return explainFile(input.Name, w.box.jail.Disk.Link(path.Clean(input.Name), path.Join(jail.DataDir, name)))
}

// putFile writes a caller's file, outside the quota that the code has. It is safe
// to call while code runs.
func (w *workspace) putFile(ctx context.Context, name string, content io.Reader) (int64, error) {
	name, err := cleanName(name)
	if err != nil {
		return 0, err
	}
	w.mu.Lock()
	disk := w.disk
	w.mu.Unlock()
	source := &grantingReader{ctx: ctx, source: content, disk: disk, limit: w.engine.limits.UploadBytes, replaces: w.grantOf(name)}
	info, err := disk.Write(name, source)
	if err != nil {
		_ = disk.Grant(-source.granted) // refused only if the code has filled the room meanwhile
		return 0, explainFile(name, err)
	}
	page := int64(os.Getpagesize())
	size := (info.Size + page - 1) &^ (page - 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = disk.Grant(size - source.granted - w.granted[name]) // likewise
	w.known[name], w.granted[name] = info, size
	return info.Size, nil
}

func (w *workspace) grantOf(name string) int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.granted[name]
}

func (w *workspace) removeFile(name string) error {
	name, err := cleanName(name)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.disk.Remove(name); err != nil {
		return explainFile(name, err)
	}
	_ = w.disk.Grant(-w.granted[name]) // refused only if the code has filled the room
	delete(w.granted, name)
	return nil
}

func (w *workspace) openFile(name string) (*os.File, error) {
	name, err := cleanName(name)
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	file, err := w.disk.Open(name)
	if err != nil {
		return nil, fault.NotFound.Errorf("the work directory has no regular file %.100q", name)
	}
	if info, err := file.Stat(); err != nil || info.Size() > w.disk.Size() {
		file.Close()
		return nil, fault.TooLarge.Errorf("%.100q is a sparse file, larger than the work directory's limit", name)
	}
	return file, nil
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
			return 0, unavailable(err)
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
