package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"glovebox/internal/fault"
)

// The index has an empty object for each record, whose key sorts newest first:
//
//	owners/KEY/TENANT/index/frames/AAAA/BBBBBBBBBBBB-ID
//
// The hex digits count down as time passes. The first four change every three
// days, which keeps each directory of a disk small. Records are the truth: an
// entry without one is passed over, and the sweep mends the index both ways.
const (
	indexDir    = "index/"
	shardDigits = 4
	timeDigits  = 16
)

// parallelReads suits a bucket, which answers slowly but many at once.
const parallelReads = 16

func (k kind) indexPrefix(o Owner) string { return o.prefix() + indexDir + k.dir() }

// indexKey is the key of the entry at a cursor.
func (k kind) indexKey(o Owner, cursor string) string {
	return k.indexPrefix(o) + cursor[:shardDigits] + "/" + cursor[shardDigits:]
}

// cursor is h's place in a list. It stays valid after h is deleted.
func (h header) cursor() string {
	return fmt.Sprintf("%0*x-%s", timeDigits, math.MaxInt64-max(0, h.Created.UnixNano()), h.ID)
}

func indexedID(key string) string { return key[strings.LastIndexByte(key, '-')+1:] }

var cursorPattern = regexp.MustCompile(`^[0-9a-f]{16}-\w+$`)

// Page chooses a part of a list. The zero Page is all of it.
type Page struct {
	Limit  int
	Cursor string // as the last page returned it
}

var errPageFull = errors.New("the page is full")

// list visits the records of a kind that c reaches, newest first, and holds few
// at a time. It returns the next page's cursor, which is empty after the last.
func (s *Store) list(ctx context.Context, c Caller, k kind, page Page, visit func(*record) error) (string, error) {
	var after string
	if page.Cursor != "" {
		if !cursorPattern.MatchString(page.Cursor) || !isID(k.idPrefix, indexedID(page.Cursor)) {
			return "", fault.Invalid.Errorf("the cursor %.80q is not one of this list's: pass next_cursor as it was given", page.Cursor)
		}
		after = k.indexKey(c.Owner, page.Cursor)
	}
	var ids []string
	var visited int
	var last string
	flush := func() error {
		records, err := s.getAll(ctx, c, k, ids)
		if err != nil {
			return err
		}
		ids = ids[:0]
		for _, r := range records {
			if page.Limit > 0 && visited == page.Limit {
				return errPageFull
			}
			if err := visit(r); err != nil {
				return err
			}
			visited, last = visited+1, r.cursor()
		}
		return nil
	}
	err := s.backend.Walk(ctx, k.indexPrefix(c.Owner), after, func(e Entry) error {
		if ids = append(ids, indexedID(e.Key)); len(ids) < parallelReads {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if errors.Is(err, errPageFull) {
		return last, nil
	}
	return "", err
}

// getAll leaves out the records that are gone, damaged or beyond c's reach.
func (s *Store) getAll(ctx context.Context, c Caller, k kind, ids []string) ([]*record, error) {
	records := make([]*record, len(ids))
	var reads errgroup.Group
	for i, id := range ids {
		reads.Go(func() (err error) {
			records[i], err = s.get(ctx, c, k, id)
			return s.passOver(err)
		})
	}
	err := reads.Wait()
	return slices.DeleteFunc(records, func(r *record) bool { return r == nil }), err
}

// passOver drops the errors that concern one record only.
func (s *Store) passOver(err error) error {
	if errors.Is(err, errDamaged) {
		s.options.Logger.Error("a damaged record was passed over", "error", err)
	} else if kind := fault.KindOf(err); kind != fault.NotFound && kind != fault.Forbidden {
		return err
	}
	return nil
}

// completeIndex adds the entries that an owner's records lack.
func (s *Store) completeIndex(ctx context.Context, owned *inventory) error {
	var missing []string
	for id, record := range owned.records {
		if _, indexed := owned.index[id]; !indexed {
			missing = append(missing, record.Key)
		}
	}
	var work errgroup.Group
	work.SetLimit(parallelReads)
	// In batches, since each Put to a disk waits for a sync. They are small, so that an upgrade that is stopped keeps its progress.
	for keys := range slices.Chunk(missing, min(1+len(missing)/parallelReads, 64)) {
		work.Go(func() error { return s.addToIndex(ctx, keys) })
	}
	return work.Wait()
}

func (s *Store) addToIndex(ctx context.Context, keys []string) error {
	var entries []Upload
	for _, key := range keys {
		r, err := s.openKey(ctx, key)
		if err == nil {
			r.close()
			entries = append(entries, Upload{Key: r.indexKey()})
		} else if err := s.passOver(err); err != nil {
			return err
		}
	}
	return s.backend.Put(ctx, entries...)
}
