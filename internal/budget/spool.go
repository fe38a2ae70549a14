package budget

import (
	"io"
	"runtime"
	"sync"

	"glovebox/internal/fault"
)

// pageSize is the unit in which spools take memory. The first page of each is free.
const pageSize = 64 << 10

// File is a temporary file.
type File interface {
	io.Writer
	io.ReaderAt
	Discard()
}

// Spool holds bytes: in memory while the budget has room, and the rest on disk. It
// is written to its end, and can be read any number of times, by other goroutines too. One that is dropped
// without Close gives its room back when it is collected.
type Spool struct {
	mu sync.RWMutex
	*storage
	size int64
}

// storage is apart from its Spool so that it can be freed after that has been collected.
type storage struct {
	budget    *Budget
	pages     [][]byte
	file      File // what follows the pages
	fileBytes int64
	keptBytes int64 // of Budget.kept
	watched   bool  // by the garbage collector
}

// NewSpool returns an empty spool.
func (b *Budget) NewSpool() *Spool { return &Spool{storage: &storage{budget: b}} }

// Size returns the bytes written so far.
func (s *Spool) Size() int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.size
}

func (s *Spool) Write(p []byte) (written int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(p) > 0 && err == nil {
		n := 0
		switch last := len(s.pages) - 1; {
		case s.file != nil:
			n, err = s.writeFile(p)
		case last < 0 || len(s.pages[last]) == pageSize:
			err = s.grow()
		default:
			n = min(len(p), pageSize-len(s.pages[last]))
			s.pages[last] = append(s.pages[last], p[:n]...)
		}
		p, written, s.size = p[n:], written+n, s.size+int64(n)
	}
	return written, err
}

func (s *Spool) writeFile(p []byte) (int, error) {
	if s.budget.onDisk.Load()+int64(len(p)) > s.budget.mostOnDisk {
		return 0, fault.Busy.Errorf("the server has %d MiB of requests and replies waiting, which is its limit (limits.server_memory)", s.budget.mostOnDisk>>20)
	}
	n, err := s.file.Write(p)
	s.budget.onDisk.Add(int64(n))
	s.fileBytes += int64(n)
	return n, err
}

func (s *Spool) grow() error {
	if len(s.pages) == 0 {
		s.pages = [][]byte{nil} // most spools stay far smaller than a page
		return nil
	}
	b := s.budget
	s.watch()
	if b == nil || b.pages.Add(1) <= b.mostPages {
		s.pages = append(s.pages, make([]byte, 0, pageSize))
		return nil
	}
	b.pages.Add(-1)
	file, err := b.newFile()
	if err == nil {
		s.file = file
	}
	return err
}

func (s *Spool) watch() {
	if s.budget != nil && !s.watched {
		s.watched = true
		runtime.AddCleanup(s, (*storage).free, s.storage)
	}
}

// Keep is for a spool that is complete, and will last for long. Even its first page then
// counts against the budget. One that is larger, or that there is no room for, moves to disk.
func (s *Spool) Keep() {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.budget
	if b == nil || s.size == 0 {
		return
	}
	s.watch()
	if s.size > pageSize || b.kept.Load()+s.size > b.mostPages*pageSize/2 {
		if s.moveToDisk() == nil {
			return
		}
	}
	s.keptBytes = min(s.size, pageSize)
	b.kept.Add(s.keptBytes)
}

func (s *Spool) moveToDisk() (err error) {
	moved := &Spool{storage: &storage{budget: s.budget, watched: true}}
	if moved.file, err = s.budget.newFile(); err != nil {
		return err
	}
	if _, err := io.Copy(moved, io.NewSectionReader(&Spool{storage: s.storage, size: s.size}, 0, s.size)); err != nil {
		moved.free()
		return err
	}
	s.free()
	*s.storage = *moved.storage
	return nil
}

// ReadAt implements io.ReaderAt.
func (s *Spool) ReadAt(p []byte, offset int64) (read int, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock() // which also keeps it from being collected
	for inMemory := int64(len(s.pages)) * pageSize; len(p) > 0 && err == nil; {
		n := 0
		switch {
		case offset >= s.size:
			err = io.EOF
		case offset >= inMemory:
			n, err = s.file.ReadAt(p, offset-inMemory)
		default:
			n = copy(p, s.pages[offset/pageSize][offset%pageSize:])
		}
		p, read, offset = p[n:], read+n, offset+int64(n)
	}
	return read, err
}

// Append copies r to the spool's end, and returns a reader of that part.
func (s *Spool) Append(r io.Reader) (*io.SectionReader, error) {
	start := s.size
	_, err := io.Copy(s, r)
	return io.NewSectionReader(s, start, s.size-start), err
}

// Reader returns a reader of all that has been written.
func (s *Spool) Reader() *io.SectionReader { return io.NewSectionReader(s, 0, s.size) }

// Bytes returns the content in memory. Callers Hold it first.
func (s *Spool) Bytes() ([]byte, error) {
	if len(s.pages) == 1 && s.file == nil {
		return s.pages[0], nil
	}
	content := make([]byte, s.size)
	_, err := s.ReadAt(content, 0)
	return content, err
}

// Close empties the spool.
func (s *Spool) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free()
	s.size = 0
}

func (s *storage) free() {
	if s.budget != nil && len(s.pages) > 1 {
		s.budget.pages.Add(1 - int64(len(s.pages)))
	}
	if s.keptBytes > 0 {
		s.budget.kept.Add(-s.keptBytes)
	}
	if s.file != nil {
		s.file.Discard()
		s.budget.onDisk.Add(-s.fileBytes)
	}
	s.pages, s.file, s.fileBytes, s.keptBytes = nil, nil, 0, 0
}
