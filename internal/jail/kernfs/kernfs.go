// Package kernfs reads and writes the small files of /proc and /sys/fs/cgroup.
// It avoids package os, which would register each of them with the poller.
package kernfs

import (
	"io/fs"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Read returns the content of the file at path.
func Read(path string) (string, error) {
	return ReadAt(unix.AT_FDCWD, path)
}

// ReadAt is Read for a path relative to the directory dir.
func ReadAt(dir int, path string) (string, error) {
	fd, err := unix.Openat(dir, path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	var content strings.Builder
	var buffer [4096]byte
	for {
		n, err := unix.Read(fd, buffer[:])
		if err != nil {
			return "", &fs.PathError{Op: "read", Path: path, Err: err}
		}
		if n == 0 {
			return content.String(), nil
		}
		content.Write(buffer[:n])
	}
}

// Write gives value to the existing file at path, in one call.
func Write(path, value string) error {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	for {
		// Writes that wait for the kernel, as lowering a memory limit does, give up at any signal.
		if _, err = unix.Write(fd, []byte(value)); err == nil {
			return nil
		} else if err != unix.EINTR {
			return &fs.PathError{Op: "write", Path: path, Err: err}
		}
	}
}

// Field returns what follows key in a table of "key value" or "key: value" lines.
func Field(table, key string) string {
	for line := range strings.Lines(table) {
		if rest, ok := strings.CutPrefix(line, key); ok && rest != "" && strings.IndexByte(": \t", rest[0]) >= 0 {
			return strings.TrimSpace(rest[1:])
		}
	}
	return ""
}

// Number returns the integer that text starts with, or zero.
func Number(text string) int64 {
	first, _, _ := strings.Cut(strings.TrimSpace(text), " ")
	n, _ := strconv.ParseInt(first, 10, 64)
	return n
}
