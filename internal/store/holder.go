package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// With a bucket, a process that holds sessions rewrites an object every beatInterval.
// Others take it for dead once they have seen that unchanged for HolderTimeout, by
// their own clocks. It stops serving a margin sooner, so two never serve one session.
const (
	holdersPrefix = "holders/"
	beatInterval  = 2 * time.Second
	holderMargin  = time.Second
	// HolderTimeout is the longest that a dead process keeps its sessions from others.
	HolderTimeout = 8 * time.Second
)

// Holder is a process that has sessions awake.
type Holder struct {
	ID      string `json:"id"`
	Replica string `json:"replica,omitempty"`
}

// Lease is this process's standing as a Holder. All its sessions share one.
type Lease struct {
	ID    string
	store *Store
	stop  context.CancelFunc

	users int // the store's leases.mu guards this

	mu     sync.Mutex
	until  time.Time // zero is for as long as the process lives
	lapses int
}

type leases struct {
	mu      sync.Mutex
	current *Lease
	seen    map[string]sighting // of other holders
}

type sighting struct {
	version Version
	since   time.Time
}

// Lease returns this process's lease, which is kept up until each caller has released it.
func (s *Store) Lease() (*Lease, error) {
	s.leases.mu.Lock()
	defer s.leases.mu.Unlock()
	l := s.leases.current
	switch {
	case l != nil:
	case s.options.Remote == nil:
		// Processes that share a directory can see each other's locks, so they need no beats.
		dir, err := s.scratchDir()
		if err != nil {
			return nil, err
		}
		l = &Lease{ID: filepath.Base(dir), store: s, stop: func() {}}
	default:
		l = &Lease{ID: NewID(scratchPrefix), store: s, until: time.Now().Add(HolderTimeout - holderMargin)}
		var ctx context.Context
		ctx, l.stop = context.WithCancel(s.life)
		s.background.Go(func() { l.beat(ctx) })
	}
	l.users++
	s.leases.current = l
	return l, nil
}

// Release ends one caller's use of the lease.
func (l *Lease) Release() {
	all := &l.store.leases
	all.mu.Lock()
	defer all.mu.Unlock()
	if l.users--; l.users == 0 {
		l.stop()
		all.current = nil
	}
}

// Check reports whether others still take this process for alive, and how many times
// they may not have. After each of those, any of its sessions may have been taken.
func (l *Lease) Check() (valid bool, lapses int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.until.IsZero() || time.Now().Before(l.until), l.lapses
}

func (l *Lease) beat(ctx context.Context) {
	ticker := time.NewTicker(beatInterval)
	defer ticker.Stop()
	for {
		began := time.Now()
		if l.write(ctx, began) == nil {
			l.mu.Lock()
			if time.Now().After(l.until) {
				l.lapses++
			}
			l.until = began.Add(HolderTimeout - holderMargin)
			l.mu.Unlock()
		}
		select {
		case <-ctx.Done():
			return // the sweep removes the object
		case <-ticker.C:
		}
	}
}

func (l *Lease) write(ctx context.Context, now time.Time) error {
	staged, err := l.store.stageInReserve()
	if err != nil {
		return err
	}
	defer staged.Discard()
	if _, err := staged.WriteString(now.UTC().Format(time.RFC3339Nano) + "\n"); err != nil {
		return err
	}
	return l.store.backend.Put(ctx, Upload{Key: holdersPrefix + l.ID, Path: staged.Name()})
}

// IsSelf reports whether h is this process.
func (s *Store) IsSelf(h Holder) bool {
	s.leases.mu.Lock()
	current := s.leases.current
	s.leases.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	return current != nil && current.ID == h.ID || s.scratch != nil && filepath.Base(s.scratch.dir) == h.ID
}

// MayBeAlive is false once h can't be serving any session. With a bucket, that takes
// HolderTimeout from the first time that this process asks about a dead holder.
func (s *Store) MayBeAlive(ctx context.Context, h Holder) (bool, error) {
	switch {
	case !isID(scratchPrefix, h.ID):
		return false, nil
	case s.options.Remote == nil:
		dir := filepath.Join(s.stagingDir(), h.ID)
		if _, err := os.Stat(dir); err != nil {
			return false, ignoreMissing(err)
		}
		dead, err := claimScratch(dir)
		if dead == nil {
			return true, err
		}
		return false, dead.remove()
	}
	_, version, err := s.backend.Read(ctx, holdersPrefix+h.ID)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return true, err
	}
	all := &s.leases
	all.mu.Lock()
	defer all.mu.Unlock()
	if last, ok := all.seen[h.ID]; ok && last.version == version {
		return time.Since(last.since) < HolderTimeout, nil
	}
	if all.seen == nil {
		all.seen = map[string]sighting{}
	}
	all.seen[h.ID] = sighting{version, time.Now()}
	return true, nil
}

// sweepHolders forgets those that have long been silent.
func (s *Store) sweepHolders(ctx context.Context) error {
	const forget = 24 * time.Hour
	s.leases.mu.Lock()
	for id, last := range s.leases.seen {
		if time.Since(last.since) > forget {
			delete(s.leases.seen, id)
		}
	}
	s.leases.mu.Unlock()
	return s.backend.Walk(ctx, holdersPrefix, "", func(e Entry) error {
		if s.now().Sub(e.Modified) < forget {
			return nil
		}
		return s.backend.Delete(ctx, e.Key)
	})
}
