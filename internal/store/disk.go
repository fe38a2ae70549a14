package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// disk is the Backend of a data directory. Objects appear by rename, so processes
// can't see each other's half-done work.
type disk struct{ root string }

// raceRetries bounds the attempts of a step that another process can undo, by
// deleting a tenant while we write to it or the other way round.
const raceRetries = 8

func (d disk) path(key string) string { return filepath.Join(d.root, filepath.FromSlash(key)) }

func (d disk) Put(_ context.Context, files ...Upload) error {
	// Syncs that are in flight together share one commit of the journal.
	var syncs errgroup.Group
	for _, file := range files {
		if file.Path != "" {
			syncs.Go(func() error { return syncPath(file.Path) })
		}
	}
	if err := syncs.Wait(); err != nil {
		return err
	}
	dirs := map[string]bool{}
	for _, file := range files {
		target := d.path(file.Key)
		err := withParent(target, func() error {
			if file.Path == "" {
				return os.WriteFile(target, nil, 0o600)
			}
			return os.Rename(file.Path, target)
		})
		if err != nil {
			return err
		}
		dirs[filepath.Dir(target)] = true
	}
	for dir := range dirs {
		if err := ignoreMissing(syncPath(dir)); err != nil {
			return err
		}
	}
	return nil
}

// withParent calls create, and makes the target's directory if that is what it lacks.
func withParent(target string, create func() error) error {
	err := create()
	for try := 0; try < raceRetries && errors.Is(err, fs.ErrNotExist); try++ {
		if err = makeDir(filepath.Dir(target)); err == nil {
			err = create()
		}
	}
	return err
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

func (d disk) Stat(_ context.Context, key string) (int64, error) {
	info, err := os.Stat(d.path(key))
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (d disk) Delete(_ context.Context, keys ...string) error {
	// If there is no lock, nothing has been replaced here, and a full disk may have no room for one.
	if lock, err := d.lock(0, unix.LOCK_SH); err == nil {
		defer lock.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, key := range keys {
		if err := ignoreMissing(os.Remove(d.path(key))); err != nil {
			return err
		}
	}
	return nil
}

func (d disk) DeleteAll(_ context.Context, prefix string) error {
	err := os.RemoveAll(d.path(prefix))
	for try := 0; try < raceRetries && errors.Is(err, unix.ENOTEMPTY); try++ {
		err = os.RemoveAll(d.path(prefix))
	}
	return err
}

func (d disk) Walk(ctx context.Context, prefix, after string, visit func(Entry) error) error {
	children, err := os.ReadDir(d.path(prefix))
	if err != nil {
		return ignoreMissing(err)
	}
	for _, child := range children {
		if err := ctx.Err(); err != nil {
			return err
		}
		key := prefix + child.Name()
		if key <= after && !strings.HasPrefix(after, key+"/") {
			continue
		}
		if child.IsDir() {
			err = d.Walk(ctx, key+"/", after, visit)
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
