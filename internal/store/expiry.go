package store

import (
	"context"
	"io"
	"time"
)

// A session can change one large file in every call, and each version is an asset.
// Two companions decide whether a version stays. Each is only ever added, so
// processes need not agree on an order.
const (
	fetchedSuffix  = ".fetched"  // empty; the version stays
	replacedSuffix = ".replaced" // the time at which it expires, unless it is fetched
)

// PutFileVersion is PutAsset for a file of a session. The previous version, unless
// that id is empty, will expire if nobody has fetched it or does so in time.
func (s *Store) PutFileVersion(ctx context.Context, c Caller, name, mimeType, previous string, r io.Reader) (Asset, error) {
	asset, err := s.putAsset(ctx, c, NewID(assetKind.idPrefix), assetHeader{Name: name, MimeType: mimeType, Replaceable: true}, r)
	if err == nil && isID(assetKind.idPrefix, previous) {
		s.markReplaced(ctx, assetKind.key(c.Owner, previous))
	}
	return asset, err
}

func (s *Store) markReplaced(ctx context.Context, key string) {
	if err := s.advanceTime(ctx, key+replacedSuffix, s.now().Add(s.options.ReplacedLifetime)); err != nil {
		s.options.Logger.Warn("a replaced version of a file stays, as it could not be marked", "error", err)
		return
	}
	// Left to the sweep, it would take room and quota for up to an hour after it has left the lists.
	time.AfterFunc(s.options.ReplacedLifetime, func() {
		if s.life.Err() == nil {
			_ = s.deleteIfExpired(s.life, key) // the sweep tries again
		}
	})
}

// KeepAsset stops a version of a session's file from expiring when the next one comes.
func (s *Store) KeepAsset(ctx context.Context, c Caller, id string) error {
	r, err := s.get(ctx, c, assetKind, id)
	if err == nil {
		s.markFetched(ctx, r)
	}
	return err
}

// markFetched keeps a version for good. The read goes on whether or not it can.
func (s *Store) markFetched(ctx context.Context, r *record) {
	if !r.unfetched {
		return
	}
	if err := s.backend.Put(ctx, Upload{Key: r.key() + fetchedSuffix}); err != nil {
		s.options.Logger.Warn("a version of a file could not be marked as fetched", "error", err)
		_ = s.backend.Delete(ctx, r.key()+replacedSuffix) // which needs no room, and has the same effect
	}
}

// findExpiry fills in when r expires, if it does.
func (s *Store) findExpiry(ctx context.Context, r *record) error {
	// Format 1 gave every asset an end, which binds only if the operator still wants one.
	if s.options.AssetLifetime > 0 {
		r.expires = r.Expires
	}
	if r.Asset == nil || !r.Asset.Replaceable {
		return nil
	}
	fetched, err := s.exists(ctx, r.key()+fetchedSuffix)
	if fetched || err != nil {
		return err
	}
	end, err := s.readTime(ctx, r.key()+replacedSuffix)
	r.unfetched, r.expires = true, earliest(r.expires, end)
	return err
}

func (r *record) expired(now time.Time) bool { return !r.expires.IsZero() && !now.Before(r.expires) }

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
