package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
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
	if err := d.renameIf(file.Path, target, expected); err != nil {
		return Absent, err
	}
	return versionOf(content), ignoreMissing(syncPath(filepath.Dir(target)))
}

func (d disk) renameIf(source, target string, expected Version) error {
	lock, err := d.lock(os.O_CREATE, unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer lock.Close()
	current := Absent
	if content, err := os.ReadFile(target); err == nil {
		current = versionOf(content)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if current != expected {
		return ErrChanged
	}
	if expected == Absent {
		return withParent(target, func() error { return os.Rename(source, target) })
	}
	if err = os.Rename(source, target); errors.Is(err, fs.ErrNotExist) {
		return ErrChanged // DeleteAll has taken its directory
	}
	return err
}

// lock takes the data directory's lock, until the file is closed. Replace holds it
// alone, and Delete shares it so that a Replace can't bring an object back. The
// objects themselves won't do as locks, since a sandbox can lock a frame that it has.
func (d disk) lock(openFlags, how int) (*os.File, error) {
	file, err := os.OpenFile(d.path("lock"), os.O_RDWR|openFlags, 0o600)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(time.Millisecond) {
		err = unix.Flock(int(file.Fd()), how|unix.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) || time.Now().After(deadline) {
			return nil, errors.Join(fmt.Errorf("locking %s: %w", file.Name(), err), file.Close())
		}
	}
}
