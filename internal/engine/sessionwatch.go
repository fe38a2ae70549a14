package engine

import (
	"context"
	"maps"
	"math"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"glovebox/internal/fault"
	"glovebox/internal/jail"
	"glovebox/internal/store"
)

const (
	// maxWatches bounds a session's, each of which holds a listing in the server's own memory.
	maxWatches = 8
	// watchedFileBytes is about what a file takes in such a listing, besides its path.
	watchedFileBytes = 200
)

// WatchOptions say what to watch.
type WatchOptions struct {
	Dir       string // as for List
	Recursive bool
	// Describe gives each change its Item.
	Describe bool
}

// ChangeKind is what has happened to a file.
type ChangeKind int

// The kinds. A file that is renamed is Renamed under its old name, and Created under its new.
const (
	Created ChangeKind = iota
	Written
	Removed
	Renamed
	AttributesChanged
)

// FileChange is one difference that a watch has found.
type FileChange struct {
	Name string // below the watched directory
	Kind ChangeKind
	Item *Item // if it was asked for, and the file is there
}

// A watch compares listings. inotify would see more, but its quota is the host user's, and one tenant could use it up.
type watch struct {
	WatchOptions
	bytes atomic.Int64 // of seen

	mu   sync.Mutex
	seen map[string]jail.Status
}

// watches are a session's. They end when it sleeps.
type watches struct {
	mu   sync.Mutex
	byID map[string]*watch
}

func (ws *watches) find(id string) *watch {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.byID[id]
}

func (ws *watches) add(w *watch) (id string, err error) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if len(ws.byID) >= maxWatches {
		return "", fault.Busy.Errorf("this session has its limit of %d watched directories: stop watching one", maxWatches)
	} else if ws.byID == nil {
		ws.byID = map[string]*watch{}
	}
	id = store.NewID("watch_")
	ws.byID[id] = w
	return id, nil
}

func (ws *watches) remove(which func(id string, _ *watch) bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	maps.DeleteFunc(ws.byID, which)
}

// memory counts as the session's own.
func (ws *watches) memory() (bytes int64) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.byID {
		bytes += w.bytes.Load()
	}
	return bytes
}

func (w *watch) look(r *resident) (map[string]jail.Status, error) {
	depth, bytes := 1, 0
	if w.Recursive {
		depth = math.MaxInt
	}
	found, err := r.box.Survey(w.Dir, depth)
	for _, status := range found {
		bytes += watchedFileBytes + len(status.Path)
	}
	w.bytes.Store(int64(bytes))
	return found, err
}

// Watch starts to note the changes in a directory, until Unwatch or until the session sleeps.
func (s *Session) Watch(ctx context.Context, o WatchOptions) (id string, err error) {
	err = s.withFiles(ctx, func(_ context.Context, r *resident) error {
		w := &watch{WatchOptions: o}
		if w.seen, err = w.look(r); err == nil {
			id, err = r.watches.add(w)
		}
		return err
	})
	return id, err
}

// Unwatch ends a watch, if there is one.
func (s *Session) Unwatch(id string) {
	if r := s.engine.sessions.find(s.info.ID); r != nil {
		r.watches.remove(func(other string, _ *watch) bool { return other == id })
	}
}

// Changes returns how a watched directory differs from when it was last asked. It doesn't wake the session.
func (s *Session) Changes(ctx context.Context, id string) (changes []FileChange, err error) {
	err = s.use(ctx, func(_ context.Context, r *resident) error {
		w := r.watches.find(id)
		if w == nil {
			return fault.NotFound.Errorf("there is no watch %.100q: it was stopped, or its session has slept", id)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		now, err := w.look(r)
		if err != nil && fault.KindOf(err) != fault.NotFound { // a directory that has gone is empty
			return err
		}
		changes, w.seen = differences(w.seen, now), now
		for i, change := range changes {
			if _, there := now[change.Name]; there && w.Describe {
				if item, err := r.box.Stat(path.Join(w.Dir, change.Name)); err == nil {
					changes[i].Item = &item
				}
			}
		}
		return nil
	})
	return changes, err
}

func differences(before, now map[string]jail.Status) (changes []FileChange) {
	add := func(name string, kind ChangeKind) { changes = append(changes, FileChange{Name: name, Kind: kind}) }
	hadInode, hasInode := inodes(before), inodes(now)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, stays := now[name]; !stays && hasInode[before[name].Inode] {
			add(name, Renamed)
		} else if !stays {
			add(name, Removed)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		old, existed := before[name]
		switch status := now[name]; {
		case !existed:
			if add(name, Created); status.Mode.IsRegular() && status.Size > 0 && !hadInode[status.Inode] {
				add(name, Written)
			}
		case status.Mode.IsDir() && status.Mode == old.Mode: // its time says only that its entries have changed
		case status.Inode != old.Inode || status.Size != old.Size || !status.Modified.Equal(old.Modified):
			add(name, Written)
		case status != old:
			add(name, AttributesChanged)
		}
	}
	return changes
}

func inodes(listing map[string]jail.Status) map[uint64]bool {
	found := make(map[uint64]bool, len(listing))
	for _, status := range listing {
		found[status.Inode] = true
	}
	return found
}
