package jail

import (
	"errors"
	"io"
	"os"
	"path"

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
