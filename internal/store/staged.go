package store

import (
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// Staged is a temporary file that can become a stored one without being copied.
// A sandbox can read it once it is mounted; other users of the host can't reach it.
type Staged struct {
	*os.File
	space       *diskSpace // nil for a file that may use the reserve
	writeBehind bool
	unflushed   int
}

// Stage creates an empty temporary file. Its writes fail before the disk is full.
func (s *Store) Stage() (*Staged, error) {
	staged, err := s.stageInReserve()
	if err == nil {
		staged.space = s.diskSpace()
	}
	return staged, err
}

// stageInReserve is Stage for what reading and deleting need, which may take the last of the disk.
func (s *Store) stageInReserve() (*Staged, error) {
	dir, err := s.scratchDir()
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "staged-")
	if err != nil {
		return nil, ExplainFull(err)
	}
	staged := &Staged{File: file}
	if err := file.Chmod(0o644); err != nil {
		staged.Discard()
		return nil, err
	}
	return staged, nil
}

// StageDir creates an empty temporary directory, which the caller removes. Like
// a staged file, it is swept if the process dies first.
func (s *Store) StageDir() (string, error) {
	parent, err := s.scratchDir()
	if err != nil {
		return "", err
	}
	if err := s.diskSpace().take(0); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "staged-")
	if err != nil {
		return "", ExplainFull(err)
	}
	return dir, os.Chmod(dir, 0o755) //nolint:gosec // guests have another uid, and the parent is private
}

// Discard removes the file. It may be called again, and after the file was stored.
func (f *Staged) Discard() {
	// What can't be removed now goes with the scratch directory.
	_ = f.Close()
	_ = os.Remove(f.Name())
}

// WriteBehind sends data to the disk while more is being written, so that the
// sync of a large file has little left to wait for.
func (f *Staged) WriteBehind() { f.writeBehind = true }

const writeBehindBytes = 2 << 20

func (f *Staged) Write(p []byte) (int, error) {
	if f.space != nil {
		if err := f.space.take(int64(len(p))); err != nil {
			return 0, err
		}
	}
	n, err := f.File.Write(p)
	if f.unflushed += n; f.writeBehind && f.unflushed >= writeBehindBytes {
		f.unflushed = 0
		// Only a hint: the sync reports any failure.
		_ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
	}
	return n, ExplainFull(err)
}

// WriteString is Write for a string.
func (f *Staged) WriteString(text string) (int, error) { return f.Write([]byte(text)) }

var copyBuffers = sync.Pool{New: func() any { return new([512 << 10]byte) }}

// ReadFrom appends all of r.
func (f *Staged) ReadFrom(r io.Reader) (int64, error) {
	buffer, _ := copyBuffers.Get().(*[512 << 10]byte)
	defer copyBuffers.Put(buffer)
	// The wrapper hides this method, which io.CopyBuffer would call again.
	return io.CopyBuffer(struct{ io.Writer }{f}, r, buffer[:])
}

// Sync waits until the file is on the disk.
func (f *Staged) Sync() error { return ExplainFull(f.File.Sync()) }
