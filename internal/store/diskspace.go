package store

import (
	"cmp"
	"errors"

	"golang.org/x/sys/unix"

	"glovebox/internal/fault"
)

const (
	// By default a twentieth of the disk stays free, up to these bounds.
	reserveShare     = 20
	maxReserveBytes  = 1 << 30
	maxReserveInodes = 1000
	// recheckBytes is how much of a file is written on one look at the disk.
	recheckBytes = 256 << 10

	makeRoom = "so this was not stored: delete frames, files or reports, or make room on the disk"
)

// diskSpace keeps one file's writes out of the disk's reserve. The reserve is for
// logs, for the other programs on the disk, and for reading and deleting.
type diskSpace struct {
	dir     string
	minFree int64
	allowed int64 // bytes that can be written before the next look
}

func (s *Store) diskSpace() *diskSpace {
	return &diskSpace{dir: s.options.Dir, minFree: s.options.MinFreeBytes}
}

func (d *diskSpace) take(size int64) error {
	if size < d.allowed {
		d.allowed -= size
		return nil
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(d.dir, &disk); err != nil || disk.Blocks == 0 {
		return nil //nolint:nilerr // a file system that has no size to give still refuses a write when it is full
	}
	total, free := int64(disk.Blocks)*disk.Frsize, int64(disk.Bavail)*disk.Frsize //nolint:gosec // no disk has 8 EiB
	reserve := cmp.Or(d.minFree, min(total/reserveShare, maxReserveBytes))
	if free-size < reserve {
		return fault.StorageFull.Errorf("the disk that holds the data directory is full, but for the %s that are kept free (storage.min_free), %s",
			inUnits(reserve), makeRoom)
	}
	if disk.Ffree < min(disk.Files/reserveShare, maxReserveInodes) {
		return fault.StorageFull.Errorf("the disk that holds the data directory is full (it has few inodes left), %s", makeRoom)
	}
	d.allowed = min(free-size-reserve, recheckBytes)
	return nil
}

// ExplainFull turns a full disk into an error for the caller, without the host's
// paths. It returns any other error as it is.
func ExplainFull(err error) error {
	for _, errno := range []error{unix.ENOSPC, unix.EDQUOT} {
		if errors.Is(err, errno) {
			return fault.StorageFull.Errorf("the disk that holds the data directory is full (%w), %s", errno, makeRoom)
		}
	}
	return err
}
