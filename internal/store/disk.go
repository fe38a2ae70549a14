package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// disk is the Backend of a data directory. It takes no locks: objects never
// change, and appear by rename, so processes can't see each other's half-done work.
type disk struct{ root string }

// raceRetries bounds the attempts of a step that another process can undo, by
// deleting a tenant while we write to it or the other way round.
const raceRetries = 8

func (d disk) path(key string) string { return filepath.Join(d.root, filepath.FromSlash(key)) }

func (d disk) Put(_ context.Context, files ...Upload) error {
	// Syncs that are in flight together share one commit of the journal.
	var syncs errgroup.Group
	for _, file := range files {
		syncs.Go(func() error { return syncPath(file.Path) })
	}
	if err := syncs.Wait(); err != nil {
		return err
	}
	dirs := map[string]bool{}
	for _, file := range files {
		if err := d.move(file); err != nil {
			return err
		}
		dirs[filepath.Dir(d.path(file.Key))] = true
	}
	for dir := range dirs {
		if err := ignoreMissing(syncPath(dir)); err != nil {
			return err
		}
	}
	return nil
}

func (d disk) move(file Upload) error {
	target := d.path(file.Key)
	err := os.Rename(file.Path, target)
	for try := 0; try < raceRetries && errors.Is(err, fs.ErrNotExist); try++ {
		if err = makeDir(filepath.Dir(target)); err == nil {
			err = os.Rename(file.Path, target)
		}
	}
	return err
}

func (d disk) PutOnce(_ context.Context, file Upload) error {
	if err := syncPath(file.Path); err != nil {
		return err
	}
	// Unlike rename, link never replaces its target.
	if err := os.Link(file.Path, d.path(file.Key)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncPath(filepath.Dir(d.path(file.Key)))
}

func (d disk) Open(_ context.Context, key string) (io.ReadSeekCloser, int64, error) {
	file, err := os.Open(d.path(key))
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

func (d disk) Delete(_ context.Context, keys ...string) error {
	for _, key := range keys {
		if err := ignoreMissing(os.Remove(d.path(key))); err != nil {
			return err
		}
	}
	return nil
}

func (d disk) DeleteAll(_ context.Context, prefix string) error {
	err := os.RemoveAll(d.path(prefix))
	for try := 0; try < raceRetries && errors.Is(err, syscall.ENOTEMPTY); try++ {
		err = os.RemoveAll(d.path(prefix))
	}
	return err
}

func (d disk) Walk(ctx context.Context, prefix string, visit func(Entry) error) error {
	children, err := os.ReadDir(d.path(prefix))
	if err != nil {
		return ignoreMissing(err)
	}
	for _, child := range children {
		if err := ctx.Err(); err != nil {
			return err
		}
		key := prefix + child.Name()
		if child.IsDir() {
			err = d.Walk(ctx, key+"/", visit)
		} else if info, statErr := child.Info(); statErr != nil {
			err = ignoreMissing(statErr)
		} else {
			err = visit(Entry{Key: key, Size: info.Size(), Modified: info.ModTime()})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// makeDir is a private and durable os.MkdirAll.
func makeDir(dir string) error {
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeDir(filepath.Dir(dir)); err == nil {
			err = os.Mkdir(dir, 0o700)
		}
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return err
	}
	return syncPath(filepath.Dir(dir))
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
