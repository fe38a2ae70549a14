package jail

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	userAttributes = "user."
	// MaxAttributeBytes bounds the names and values of one file's attributes.
	MaxAttributeBytes = 4 << 10
)

// Attributes are a regular file's extended attributes in the namespace "user", without that prefix.
type Attributes map[string]string

// Size returns the bytes of the names and values, as the kernel lists them.
func (a Attributes) Size() (bytes int) {
	for name, value := range a {
		bytes += len(userAttributes) + len(name) + 1 + len(value)
	}
	return bytes
}

// AttributesOf returns as many of a file's as fit in MaxAttributeBytes.
func AttributesOf(file *os.File) (found Attributes) {
	_ = withDescriptor(file, func(fd int) error { // a file that is closed has none
		var names, values [MaxAttributeBytes]byte
		n, err := unix.Flistxattr(fd, names[:])
		room := values[:]
		for full := range strings.SplitSeq(string(names[:max(n, 0)]), "\x00") {
			name, isUsers := strings.CutPrefix(full, userAttributes)
			if !isUsers || len(room) == 0 {
				continue
			}
			if size, err := unix.Fgetxattr(fd, full, room); err == nil {
				if found == nil {
					found = Attributes{}
				}
				found[name], room = string(room[:size]), room[size:]
			}
		}
		return err
	})
	return found
}

// SetAttributes adds to a regular file's. Before Linux 6.6, it fails with ENOTSUP.
func (d *Disk) SetAttributes(p Path, attributes Attributes) error {
	if len(attributes) == 0 {
		return nil
	}
	return d.withFile(p, func(fd int) error {
		for name, value := range attributes {
			if err := unix.Fsetxattr(fd, userAttributes+name, []byte(value), 0); err != nil {
				return err
			}
		}
		return nil
	})
}
