package store

import (
	"context"
	"fmt"

	"glovebox/internal/fault"
)

// Quota bounds the bytes stored under one API key. Zero is no bound.
type Quota struct {
	KeyBytes    int64 // by all of its tenants together
	TenantBytes int64 // by each of them
}

func (s *Store) quotaOf(o Owner) Quota {
	if quota, named := s.options.KeyQuotas[o.Key]; named {
		return quota
	}
	return s.options.Quota
}

// reserve sets size bytes of o's quotas aside for the record at key and its
// companions. The caller calls finish once it knows whether they were stored.
func (s *Store) reserve(ctx context.Context, o Owner, key string, size int64) (finish func(stored bool), err error) {
	var held []*account
	finish = func(stored bool) {
		for _, a := range held {
			s.ledger.finish(a, key, stored)
		}
	}
	quota := s.quotaOf(o)
	for _, bound := range []struct {
		holder, prefix string
		limit          int64
	}{{"tenant", o.prefix(), quota.TenantBytes}, {"API key", o.keyPrefix(), quota.KeyBytes}} {
		if bound.limit <= 0 {
			continue
		}
		a, used, err := s.ledger.reserve(ctx, bound.prefix, key, size, bound.limit)
		if err == nil && a == nil {
			err = fault.StorageFull.Errorf("storing %s would pass this %s's storage quota of %s, of which %s is in use: "+
				"delete frames, files, reports, sessions or workspaces", inUnits(size), bound.holder, inUnits(bound.limit), inUnits(used))
		}
		if err != nil {
			finish(false)
			return nil, err
		}
		held = append(held, a)
	}
	return finish, nil
}

func inUnits(bytes int64) string {
	switch {
	case bytes >= 1<<30:
		return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
	case bytes >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
	}
	return fmt.Sprintf("%d bytes", bytes)
}
