package store

import (
	"context"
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

// OwnedKeys lists every object that has an owner.
func (s *Store) OwnedKeys(ctx context.Context) (keys []string, err error) {
	err = s.backend.Walk(ctx, ownersPrefix, func(e Entry) error {
		keys = append(keys, e.Key)
		return nil
	})
	return keys, err
}
