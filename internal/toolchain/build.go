package toolchain

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Build returns the cached directory for name and key, and has fill make it if
// there is none. The key is any text that changes when the contents should.
//
// Whatever the number of callers and processes, one fill runs at a time. It is
// given an empty directory, which becomes world-readable and is renamed into
// place only if fill succeeds, so fill must not record that path.
func (t *Toolchain) Build(ctx context.Context, name, key string, fill func(dir string) error) (string, error) {
	return t.build(ctx, name+"-"+digest(key), fill)
}

// build makes the directory at a path relative to the cache.
func (t *Toolchain) build(ctx context.Context, relative string, fill func(dir string) error) (string, error) {
	if t.options.CacheDir == "" {
		return "", errNoCacheDir
	}
	dir := t.path(relative)
	if exists(dir) {
		return dir, nil
	}
	id := strings.ReplaceAll(relative, "/", "_")
	unlock, err := t.lock(ctx, id)
	if err != nil {
		return "", err
	}
	defer unlock()
	if exists(dir) {
		return dir, nil
	}

	// The lock is ours, so what is here was left by an install that was killed.
	// Its children may still be writing, hence a new name for each attempt.
	attempts := t.path("staging", id)
	_ = os.RemoveAll(attempts)
	if err := makeDirs(attempts); err != nil {
		return "", unwritable(err)
	}
	defer os.RemoveAll(attempts)
	staged, err := os.MkdirTemp(attempts, "")
	if err != nil {
		return "", unwritable(err)
	}
	if err := fill(staged); err != nil {
		return "", err
	}
	if err := publish(staged, dir); err != nil {
		return "", unwritable(err)
	}
	return dir, nil
}

// lock takes the named lock, which the kernel releases if the process dies.
func (t *Toolchain) lock(ctx context.Context, id string) (unlock func(), err error) {
	if err := makeDirs(t.path("locks")); err != nil {
		return nil, unwritable(err)
	}
	file, err := os.OpenFile(t.path("locks", id), os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, unwritable(err)
	}
	// A blocking flock can't be cancelled.
	retry := time.NewTicker(25 * time.Millisecond)
	defer retry.Stop()
	notice := time.After(2 * time.Second)
	for {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return func() { _ = file.Close() }, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) {
			_ = file.Close()
			return nil, fmt.Errorf("locking %s: %w", file.Name(), err)
		}
		select {
		case <-retry.C:
		case <-notice:
			t.progress("Waiting for another install of %s to finish", id)
		case <-ctx.Done():
			_ = file.Close()
			return nil, ctx.Err()
		}
	}
}

// publish opens staged to all readers, since guests may have another user id,
// and moves it to dir once a power cut can no longer leave it incomplete.
func publish(staged, dir string) error {
	var entries []string
	err := filepath.WalkDir(staged, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		entries = append(entries, path)
		if entry.IsDir() || info.Mode()&0o100 != 0 {
			return os.Chmod(path, 0o755)
		}
		return os.Chmod(path, 0o644)
	})
	if err != nil {
		return err
	}
	if err := flush(entries); err != nil {
		return err
	}
	if err := makeDirs(filepath.Dir(dir)); err != nil {
		return err
	}
	return os.Rename(staged, dir)
}

// flush writes paths to disk. Past a few files, one flush of the whole file
// system is quicker than a flush of each.
func flush(paths []string) error {
	sync := unix.Fsync
	if len(paths) > 64 {
		sync, paths = unix.Syncfs, paths[:1]
	}
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(sync(int(file.Fd())), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// makeDirs is os.MkdirAll for world-readable directories, whatever the umask.
func makeDirs(dir string) error {
	if exists(dir) {
		return nil
	}
	if err := makeDirs(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// replaceFile writes a world-readable file that no reader sees half written.
func replaceFile(path string, data []byte) error {
	if err := makeDirs(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Chmod(0o644), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func unwritable(err error) error {
	return fmt.Errorf("the cache directory can't be written (GLOVEBOX_CACHE_DIR names another): %w", err)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// digest names a cache entry after its inputs.
func digest(inputs ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(inputs, "\x00")))
	return hex.EncodeToString(sum[:6])
}
