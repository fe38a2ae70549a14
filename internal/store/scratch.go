package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const scratchPrefix = "process_"

// scratch is one process's directory of temporary files. The process holds a
// lock on a file in it, which the kernel drops however the process ends. So a
// directory whose lock can be taken is abandoned, whatever its age.
type scratch struct {
	dir  string
	lock *os.File
}

func newScratch(parent string) (*scratch, error) {
	for range raceRetries {
		dir := filepath.Join(parent, NewID(scratchPrefix))
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		// Until it is locked, a sweeping process may take the directory for an abandoned one.
		if claimed, err := claimScratch(dir); claimed != nil || err != nil {
			return claimed, err
		}
	}
	return nil, fmt.Errorf("something keeps removing new directories in %s", parent)
}

// claimScratch returns nil if dir is gone or is another process's.
func claimScratch(dir string) (*scratch, error) {
	path := filepath.Join(dir, "lock")
	lock, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, ignoreMissing(err)
	}
	if err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		err = stillAt(lock, path)
	}
	if err == nil {
		return &scratch{dir, lock}, nil
	}
	if errors.Is(err, unix.EWOULDBLOCK) {
		err = nil
	}
	return nil, errors.Join(ignoreMissing(err), lock.Close())
}

func stillAt(file *os.File, path string) error {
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

func (s *scratch) remove() error {
	err := os.RemoveAll(s.dir)
	if errors.Is(err, unix.ENOTEMPTY) {
		err = nil // another process made a new lock there, and will finish the job
	}
	return errors.Join(err, s.lock.Close())
}

// sweepScratch removes what dead processes left.
func sweepScratch(parent string) error {
	children, err := os.ReadDir(parent)
	failures := []error{ignoreMissing(err)}
	for _, child := range children {
		if !isID(scratchPrefix, child.Name()) {
			continue
		}
		dead, err := claimScratch(filepath.Join(parent, child.Name()))
		if dead != nil {
			err = dead.remove()
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
