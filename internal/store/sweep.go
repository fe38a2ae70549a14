package store

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"
	"time"
)

// strayAfter is how long a frame's data or an entry of the index may wait for
// its record, which a live process writes moments later.
const strayAfter = time.Hour

func (s *Store) sweepRegularly(ctx context.Context) {
	ticker := time.NewTicker(s.options.SweepInterval)
	defer ticker.Stop()
	for {
		if err := s.sweep(ctx); err != nil && ctx.Err() == nil {
			s.options.Logger.Warn("the sweep of expired data failed", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// sweep removes expired assets, sessions and workspaces and what dead processes left, and mends the index.
// Several processes may sweep at once. It goes on past an object that it can't remove.
func (s *Store) sweep(ctx context.Context) error {
	s.ledger.prune()
	var firstFailure error
	err := s.eachInventory(ctx, func(owned *inventory) error {
		firstFailure = cmp.Or(firstFailure, s.sweepExpired(ctx, owned), s.sweepStrays(ctx, owned), s.completeIndex(ctx, owned),
			s.sweepSessions(ctx, owned), s.sweepWorkspaces(ctx, owned))
		return nil
	})
	return errors.Join(err, firstFailure, s.sweepDeletions(ctx), s.sweepHolders(ctx), s.sweepAnnounced(ctx), sweepScratch(s.stagingDir()), s.sweepCache(ctx))
}

// inventory is a listing of what one owner has stored.
type inventory struct {
	prefix         string
	records, index map[string]Entry     // by id
	companions     []Entry              // objects whose key is a record's with a suffix
	sessions       map[string]time.Time // by id, when any of its objects was last written
	workspaces     []Entry              // their records, turns and entries in the index
}

func (s *Store) eachInventory(ctx context.Context, visit func(*inventory) error) error {
	owned := &inventory{}
	err := s.backend.Walk(ctx, ownersPrefix, "", func(e Entry) error {
		parts := strings.SplitAfterN(e.Key, "/", 4) // owners/, KEY/, TENANT/ and the rest
		if len(parts) < 4 {
			return nil
		}
		if prefix := strings.TrimSuffix(e.Key, parts[3]); prefix != owned.prefix {
			if err := visit(owned); err != nil {
				return err
			}
			owned = &inventory{prefix: prefix, records: map[string]Entry{}, index: map[string]Entry{}, sessions: map[string]time.Time{}}
		}
		id, suffix, _ := strings.Cut(path.Base(e.Key), ".")
		switch _, known := kindOf(id); {
		case isOfWorkspace(parts[3]):
			owned.workspaces = append(owned.workspaces, e)
		case strings.HasPrefix(parts[3], indexDir):
			owned.index[indexedID(e.Key)] = e
		case strings.HasPrefix(parts[3], sessionsDir) || strings.HasPrefix(parts[3], chunksDir):
			if session := strings.Split(parts[3], "/")[1]; e.Modified.After(owned.sessions[session]) {
				owned.sessions[session] = e.Modified
			}
		case known && suffix == "":
			owned.records[id] = e
		case known:
			owned.companions = append(owned.companions, e)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return visit(owned)
}

// sweepExpired reads only the assets that the listing can't rule out.
func (s *Store) sweepExpired(ctx context.Context, owned *inventory) (firstFailure error) {
	suspects := map[string]bool{}
	for _, e := range owned.companions {
		if key, replaced := strings.CutSuffix(e.Key, replacedSuffix); replaced {
			suspects[key] = true
		}
	}
	for _, e := range owned.companions {
		if key, fetched := strings.CutSuffix(e.Key, fetchedSuffix); fetched {
			delete(suspects, key)
		}
	}
	for id, e := range owned.records {
		if lifetime := s.options.AssetLifetime; lifetime > 0 && isID(assetKind.idPrefix, id) && s.now().Sub(e.Modified) >= lifetime {
			suspects[e.Key] = true
		}
	}
	for key := range suspects {
		firstFailure = cmp.Or(firstFailure, s.passOver(s.deleteIfExpired(ctx, key)))
	}
	return firstFailure
}

func (s *Store) deleteIfExpired(ctx context.Context, key string) error {
	r, err := s.openKey(ctx, key)
	if err != nil {
		return err
	}
	r.close()
	if err := s.findExpiry(ctx, r); err != nil || !r.expired(s.now()) {
		return err
	}
	return s.delete(ctx, r)
}

// sweepStrays removes what belongs to no record.
func (s *Store) sweepStrays(ctx context.Context, owned *inventory) (firstFailure error) {
	consider := func(e Entry, id string) {
		k, known := kindOf(id)
		if _, recorded := owned.records[id]; recorded || !known || s.now().Sub(e.Modified) < strayAfter {
			return
		}
		// A listing is no snapshot, so look again before deleting someone's data.
		recorded, err := s.exists(ctx, owned.prefix+k.dir()+id)
		if err == nil && !recorded {
			err = s.backend.Delete(ctx, e.Key)
		}
		firstFailure = cmp.Or(firstFailure, err)
	}
	for _, e := range owned.companions {
		id, _, _ := strings.Cut(path.Base(e.Key), ".")
		consider(e, id)
	}
	for id, e := range owned.index {
		consider(e, id)
	}
	return firstFailure
}

// sweepCache drops the local copies of frames that other processes have deleted.
func (s *Store) sweepCache(ctx context.Context) error {
	for _, key := range s.cache.keys() {
		if stored, err := s.exists(ctx, key); err != nil {
			return err
		} else if !stored {
			s.cache.drop(key)
		}
	}
	return nil
}
