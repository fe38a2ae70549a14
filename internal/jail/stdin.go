package jail

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"
)

// StdinPath is where a guest finds what PutStdin has written. Being a file, it
// suits every runtime and policy, and the code reads it at its own pace.
const StdinPath = DataDir + "/" + stdinName

const stdinName = ".stdin"

// PutStdin writes the file at StdinPath, outside the quota, until remove is called.
func (d *Disk) PutStdin(content *io.SectionReader) (remove func(), err error) {
	name, room := path.Join(diskData, stdinName), content.Size()+int64(os.Getpagesize())
	if err := d.Grant(room); err != nil {
		return nil, err
	}
	remove = func() {
		// A jail that has gone needs neither.
		_ = withDescriptor(d.top, func(top int) error { return unix.Unlinkat(top, name, 0) })
		d.Release(room)
	}
	err = withDescriptor(d.top, func(top int) error { // no guest can write to this directory
		fd, err := unix.Openat(top, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o444)
		if err != nil {
			return err
		}
		file := os.NewFile(uintptr(fd), name)
		_, err = io.Copy(file, content)
		return errors.Join(err, d.warden.guest.own(file), file.Close())
	})
	if err != nil {
		remove()
		return nil, err
	}
	return remove, nil
}

// A Feed is a named pipe, through which the server writes to a guest as it runs.
type Feed struct {
	// Path is where a guest opens it.
	Path string

	disk *Disk
}

// NewFeed makes one, which the caller must Remove.
func (d *Disk) NewFeed() (*Feed, error) {
	f := &Feed{path.Join(DataDir, stdinName+"-"+rand.Text()), d}
	err := withDescriptor(d.top, func(top int) error { // no guest can write to this directory
		guest := d.warden.guest
		if err := unix.Mkfifoat(top, onDisk(f.Path), 0o600); err != nil || guest.UID == os.Geteuid() {
			return err
		}
		return unix.Fchownat(top, onDisk(f.Path), guest.UID, guest.GID, unix.AT_SYMLINK_NOFOLLOW)
	})
	return f, err
}

// Open waits until a guest has the pipe open, and returns the end to write to.
func (f *Feed) Open(ctx context.Context) (*os.File, error) {
	for pause := 200 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if file, err := f.disk.open(onDisk(f.Path), unix.O_WRONLY); !errors.Is(err, unix.ENXIO) {
			return file, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// Remove takes the pipe's name away. Those who have it open keep it.
func (f *Feed) Remove() {
	_ = withDescriptor(f.disk.top, func(top int) error { return unix.Unlinkat(top, onDisk(f.Path), 0) }) // the jail may have gone
}
