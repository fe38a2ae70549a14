package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// lockPatience bounds the wait for another process's lock, which is held for a
// read and a rename, unless that process is stopped.
const lockPatience = 10 * time.Second

func versionOf(content []byte) Version {
	sum := sha256.Sum256(content)
	return Version(hex.EncodeToString(sum[:]))
}

func (d disk) Read(_ context.Context, key string) ([]byte, Version, error) {
	content, err := os.ReadFile(d.path(key))
	if err != nil {
		return nil, Absent, err
	}
	return content, versionOf(content), nil
}

func (d disk) Replace(_ context.Context, file Upload, expected Version) (Version, error) {
	content, err := os.ReadFile(file.Path)
	if err == nil {
		err = syncPath(file.Path)
	}
	if err != nil {
		return Absent, err
	}
	target := d.path(file.Key)
	if expected == Absent {
		// Unlike rename, link never replaces its target.
		err = withParent(target, func() error { return os.Link(file.Path, target) })
	} else {
		err = renameOver(file.Path, target, expected)
	}
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		err = ErrChanged
	}
	if err != nil {
		return Absent, err
	}
	return versionOf(content), ignoreMissing(syncPath(filepath.Dir(target)))
}

func renameOver(source, target string, expected Version) error {
	current, err := openLocked(target)
	if err != nil {
		return err
	}
	defer current.Close()
	content, err := io.ReadAll(current)
	if err != nil {
		return err
	}
	if versionOf(content) != expected {
		return ErrChanged
	}
	return os.Rename(source, target)
}

// removeLocked takes the lock so that a Replace under way can't bring the object back.
func removeLocked(path string) error {
	file, err := openLocked(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return os.Remove(path)
}

// openLocked opens the file that is at path, which stays there until it is closed.
func openLocked(path string) (*os.File, error) {
	for deadline := time.Now().Add(lockPatience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		file, err := os.OpenFile(path, os.O_RDWR, 0) // NFS locks only what is open for writing
		if err != nil {
			return nil, err
		}
		if err = lockInPlace(file, path); err == nil {
			return file, nil
		}
		file.Close()
		if !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return nil, errors.New("another process keeps " + path + " locked")
}

// lockInPlace locks file without waiting. It returns fs.ErrNotExist if the last
// holder of the lock removed the file, or put another at path.
func lockInPlace(file *os.File, path string) error {
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return err
	}
	held, err := file.Stat()
	if err != nil {
		return err
	}
	named, err := os.Stat(path)
	if err == nil && !os.SameFile(held, named) {
		return fs.ErrNotExist
	}
	return err
}
