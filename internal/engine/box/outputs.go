package box

import (
	"os"
	"slices"
	"strings"
	"sync"

	"glovebox/internal/jail"
)

// ledger remembers what has passed between a work directory and its owner.
type ledger struct {
	mu       sync.Mutex
	known    map[string]jail.FileInfo // each file as the owner last gave it, or was given it
	versions map[string]string        // the id under which each was last delivered
	granted  map[string]int64         // the quota that was added for each that the owner gave
	offered  map[string]jail.FileInfo // those that Changes has returned, and that were not delivered
	written  int64                    // the bytes of the code's own files that the server has put back
}

func newLedger() ledger {
	return ledger{known: map[string]jail.FileInfo{}, versions: map[string]string{}, granted: map[string]int64{}}
}

// Change is a file that the code has made or changed.
type Change struct {
	jail.FileInfo
	// Replaces is the id under which it was last delivered, if it was.
	Replaces string
	// Repeated says that Changes has returned it before, just as it is.
	Repeated bool
}

// Changes returns the files that the owner has not had as they now are, new changes
// first, and the directories that could not be looked into.
func (b *Box) Changes() (changes []Change, unread []string) {
	l := &b.files
	l.mu.Lock()
	defer l.mu.Unlock()
	present, unread := b.jail().Disk.Files()
	known := make(map[string]jail.FileInfo, len(l.known))
	offered := map[string]jail.FileInfo{}
	for _, file := range present {
		switch {
		case l.known[file.Name] == file:
			known[file.Name] = file
		case !strings.Contains("/"+file.Name, "/__pycache__/"):
			changes = append(changes, Change{file, l.versions[file.Name], l.offered[file.Name] == file})
			offered[file.Name] = file
		}
	}
	l.known, l.offered = known, offered
	repeated := slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return !c.Repeated })
	return append(slices.DeleteFunc(changes, func(c Change) bool { return c.Repeated }), repeated...), unread
}

// OpenChange opens a file that Changes has found.
func (b *Box) OpenChange(c Change) (*os.File, error) { return b.jail().Disk.Open(c.Name) }

// MarkDelivered keeps a file out of Changes until it changes again.
func (b *Box) MarkDelivered(c Change, id string) {
	c.AwaitNextTick()
	b.files.mu.Lock()
	defer b.files.mu.Unlock()
	b.files.known[c.Name], b.files.versions[c.Name] = c.FileInfo, id
}

// DiskBytes returns how much the work directory can hold.
func (b *Box) DiskBytes() int64 { return b.jail().Disk.Size() }
