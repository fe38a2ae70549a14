package store

import (
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"glovebox/internal/fault"
)

const (
	// strayAfter is how long a frame's data may wait for its record, which a live
	// process writes moments later.
	strayAfter = time.Hour
	// abandonedAfter is how long a session's unused frames outlast a process that
	// ended without releasing them. A live process renews their marks as it sweeps.
	abandonedAfter = 7 * 24 * time.Hour
)

func (s *Store) startSweeping() {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	s.stopSweeping = func() { cancel(); <-done }
	go func() {
		defer close(done)
		ticker := time.NewTicker(s.options.SweepInterval)
		defer ticker.Stop()
		for {
			if err := s.Sweep(ctx); err != nil && ctx.Err() == nil {
				s.options.Logger.Warn("the sweep of expired data failed", "error", err)
			}
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
		}
	}()
}

// Sweep removes expired assets and what dead processes left. Several processes
// may sweep at once. One object that can't be removed doesn't save the others.
func (s *Store) Sweep(ctx context.Context) error {
	s.ledger.prune()
	var firstFailure error
	var lastRecord string
	err := s.backend.Walk(ctx, ownersPrefix, func(e Entry) error {
		var err error
		switch id := path.Base(e.Key); {
		case isID(assetKind.idPrefix, id):
			err = s.sweepAsset(ctx, e)
		case isID(frameKind.idPrefix, id):
			lastRecord = e.Key // its companions come next
		case isID(frameKind.idPrefix, strings.TrimSuffix(id, path.Ext(id))):
			err = s.sweepCompanion(ctx, e, lastRecord)
		}
		if firstFailure == nil {
			firstFailure = err
		}
		return nil
	})
	return errors.Join(err, firstFailure, sweepScratch(s.stagingDir()), s.sweepCache(ctx))
}

func (s *Store) sweepAsset(ctx context.Context, e Entry) error {
	// The listing rules out most assets without a read. The record has the last
	// word, as the process that wrote it may have promised a longer life.
	if s.now().Sub(e.Modified) < s.options.AssetLifetime {
		return nil
	}
	r, err := s.openKey(ctx, assetKind, e.Key)
	if fault.KindOf(err) == fault.NotFound {
		return nil
	} else if err != nil {
		return err
	}
	r.close()
	if !r.expired(s.now()) {
		return nil
	}
	return s.backend.Delete(ctx, e.Key)
}

func (s *Store) sweepCompanion(ctx context.Context, e Entry, lastRecord string) error {
	suffix, age := path.Ext(e.Key), s.now().Sub(e.Modified)
	key := strings.TrimSuffix(e.Key, suffix)
	if age < strayAfter {
		return nil
	}
	if key != lastRecord {
		// A listing is no snapshot, so look again before deleting someone's data.
		if recorded, err := s.exists(ctx, key); recorded || err != nil {
			return err
		}
		return s.backend.Delete(ctx, e.Key)
	}
	if suffix != unusedSuffix {
		return nil
	}
	if _, live := s.sessionFrames.Load(key); live && age > abandonedAfter/2 {
		return s.renewMark(ctx, e.Key)
	} else if live || age < abandonedAfter {
		return nil
	}
	if unused, err := s.exists(ctx, e.Key); !unused {
		return err
	}
	return s.backend.Delete(ctx, key, key+dataSuffix, e.Key)
}

func (s *Store) renewMark(ctx context.Context, key string) error {
	mark, err := s.Stage()
	if err != nil {
		return err
	}
	defer mark.Discard()
	if unused, err := s.exists(ctx, key); !unused {
		return err
	}
	return s.backend.Put(ctx, Upload{Key: key, Path: mark.Name()})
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
