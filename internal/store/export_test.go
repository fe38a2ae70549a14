package store

import (
	"context"
	"strings"
	"time"
)

// Advance moves the store's clock.
func (s *Store) Advance(by time.Duration) {
	before := s.now
	s.now = func() time.Time { return before().Add(by) }
	if s.cache != nil {
		s.cache.now = s.now
	}
}

// Backend returns what the store keeps its objects in.
func (s *Store) Backend() Backend { return s.backend }

// Sweep sweeps now.
func (s *Store) Sweep(ctx context.Context) error { return s.sweep(ctx) }

// AgeCounts makes the quotas' counts seem older.
func (s *Store) AgeCounts(by time.Duration) {
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	for _, a := range s.ledger.accounts {
		a.counted = a.counted.Add(-by)
	}
}

// OwnedKeys lists the objects that have an owner: the index, and the rest.
func (s *Store) OwnedKeys(ctx context.Context) (keys, index []string) {
	err := s.backend.Walk(ctx, ownersPrefix, "", func(e Entry) error {
		if strings.Contains(e.Key, "/"+indexDir) {
			index = append(index, e.Key)
		} else {
			keys = append(keys, e.Key)
		}
		return nil
	})
	if err != nil {
		panic(err)
	}
	return keys, index
}

// KeepUnusedWorkspaces lowers their bound.
func (s *Store) KeepUnusedWorkspaces(most int) { s.unused.most = most }
