package store

import (
	"context"
	"strings"
	"time"

	"glovebox/internal/fault"
)

const (
	// deletedPrefix holds the time at which each tenant was last deleted.
	deletedPrefix = "deleted/"
	// rememberDeletion is longer than any request lasts.
	rememberDeletion = 7 * 24 * time.Hour
)

func (o Owner) deletionKey() string {
	return deletedPrefix + strings.TrimSuffix(strings.TrimPrefix(o.prefix(), ownersPrefix), "/")
}

// DeleteTenant removes all that o owns. Requests that began earlier, in any process,
// can't store for o afterwards: this records the time and then deletes, while a write
// stores and then reads the time, so one of the two sees the other.
func (s *Store) DeleteTenant(ctx context.Context, o Owner) error {
	defer s.ledger.invalidate(o)
	defer s.cache.drop(o.prefix())
	err := s.advanceTime(ctx, o.deletionKey(), time.Now())
	if fault.KindOf(err) == fault.StorageFull {
		if err = s.backend.DeleteAll(ctx, o.prefix()); err == nil {
			err = s.advanceTime(ctx, o.deletionKey(), time.Now())
		}
	}
	// Where even that made no room for the time, there is none for a late write either.
	if err != nil && fault.KindOf(err) != fault.StorageFull {
		return err
	}
	return s.backend.DeleteAll(ctx, o.prefix())
}

// checkNotDeleted refuses work for o that began before o was last deleted.
func (s *Store) checkNotDeleted(ctx context.Context, o Owner, began time.Time) error {
	deleted, err := s.readTime(ctx, o.deletionKey())
	if err == nil && deleted.After(began) {
		return fault.Forbidden.Errorf("the tenant was deleted while this request was in progress, so this was not stored")
	}
	return err
}

func (s *Store) sweepDeletions(ctx context.Context) error {
	return s.backend.Walk(ctx, deletedPrefix, "", func(e Entry) error {
		if s.now().Sub(e.Modified) < rememberDeletion {
			return nil
		}
		return s.backend.Delete(ctx, e.Key)
	})
}
