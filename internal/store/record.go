package store

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"glovebox/internal/fault"
)

// kind is one of the three sorts of thing that are stored.
type kind struct{ noun, idPrefix string }

var (
	frameKind  = kind{"frame", "df_"}
	assetKind  = kind{"asset", "asset_"}
	reportKind = kind{"report", "report_"}
)

func (k kind) dir() string { return k.noun + "s/" }

func (k kind) key(o Owner, id string) string { return o.prefix() + k.dir() + id }

func (k kind) notFound(id string) error {
	return fault.NotFound.Errorf("there is no %s %.64q: it may have expired or been deleted", k.noun, id)
}

// header is the first line of a record. The body, if any, follows it in the
// same object, so that storing a chart takes one file and one rename.
type header struct {
	ID      string    `json:"id"`
	Owner   Owner     `json:"owner"`
	Scope   Scope     `json:"scope,omitempty"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`

	Frame  *frameHeader  `json:"frame,omitempty"`
	Asset  *assetHeader  `json:"asset,omitempty"`
	Report *reportHeader `json:"report,omitempty"`
}

func (s *Store) newHeader(k kind, o Owner, scope Scope) header {
	return header{ID: NewID(k.idPrefix), Owner: o, Scope: scope, Created: s.now().UTC()}
}

func (h header) describes(k kind) bool {
	return k == frameKind && h.Frame != nil || k == assetKind && h.Asset != nil || k == reportKind && h.Report != nil
}

func (h header) expired(now time.Time) bool { return !h.Expires.IsZero() && !now.Before(h.Expires) }

// record is a header with its open object.
type record struct {
	header
	object    io.ReadSeekCloser
	bodyStart int64
	bodySize  int64
}

// close has no error to report, as a record is only read.
func (r *record) close() { _ = r.object.Close() }

var errDamaged = errors.New("damaged record")

// put stores a record after the objects that belong to it, so that the record
// is what makes them exist. It returns the size of the body.
func (s *Store) put(ctx context.Context, k kind, h header, body io.Reader, companions ...Upload) (int64, error) {
	staged, err := s.Stage()
	if err != nil {
		return 0, err
	}
	defer staged.Discard()
	if err := json.NewEncoder(staged).Encode(h); err != nil {
		return 0, err
	}
	bodySize, err := staged.ReadFrom(body)
	if err != nil {
		return 0, err
	}
	return bodySize, s.commit(ctx, h.Owner, append(companions, Upload{Key: k.key(h.Owner, h.ID), Path: staged.Name()}))
}

// commit stores all of the files within o's quota, or none of them.
func (s *Store) commit(ctx context.Context, o Owner, files []Upload) error {
	var size int64
	var keys []string
	for _, file := range slices.Backward(files) {
		info, err := os.Stat(file.Path)
		if err != nil {
			return err
		}
		size, keys = size+info.Size(), append(keys, file.Key)
	}
	settle, err := s.ledger.reserve(ctx, o, s.quotaOf(o), size)
	if err != nil {
		return err
	}
	err = s.backend.Put(ctx, files...)
	settle(err == nil)
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = s.backend.Delete(ctx, keys...) // the sweep removes what this can't
	}
	return explainFull(err)
}

// open is the only way from a caller to a record. What belongs to someone else
// looks the same as what never was.
func (s *Store) open(ctx context.Context, c Caller, k kind, id string) (*record, error) {
	if !isID(k.idPrefix, id) {
		return nil, k.notFound(id)
	}
	r, err := s.openLive(ctx, k, k.key(c.Owner, id))
	if err == nil && !c.Reaches(r.Owner, r.Scope) {
		r.close()
		if c.Owner == r.Owner && c.Scope == "" { // it could have given the role, so this tells it nothing new
			return nil, fault.Forbidden.Errorf("%s was made under a role: give the same role and variables", id)
		}
		return nil, k.notFound(id)
	}
	return r, err
}

// openLive opens a record unless it has expired, swept yet or not.
func (s *Store) openLive(ctx context.Context, k kind, key string) (*record, error) {
	r, err := s.openKey(ctx, k, key)
	if err == nil && r.expired(s.now()) {
		r.close()
		return nil, k.notFound(r.ID)
	}
	return r, err
}

func (s *Store) openKey(ctx context.Context, k kind, key string) (*record, error) {
	object, size, err := s.backend.Open(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, k.notFound(path.Base(key))
	} else if err != nil {
		return nil, err
	}
	r := &record{object: object}
	line, err := bufio.NewReader(object).ReadBytes('\n')
	if errors.Is(err, io.EOF) || err == nil && (json.Unmarshal(line, &r.header) != nil || !r.describes(k)) {
		err = errDamaged
	}
	if err != nil {
		r.close()
		return nil, fmt.Errorf("reading %s: %w", key, err)
	}
	r.bodyStart = int64(len(line))
	r.bodySize = size - r.bodyStart
	return r, nil
}

// get returns a record whose body is not wanted.
func (s *Store) get(ctx context.Context, c Caller, k kind, id string) (*record, error) {
	r, err := s.open(ctx, c, k, id)
	if err == nil {
		r.close()
	}
	return r, err
}

// remove deletes a record, and then its companions, which have these suffixes.
func (s *Store) remove(ctx context.Context, c Caller, k kind, id string, suffixes ...string) error {
	if _, err := s.get(ctx, c, k, id); err != nil {
		return err
	}
	keys := []string{k.key(c.Owner, id)}
	for _, suffix := range suffixes {
		keys = append(keys, keys[0]+suffix)
	}
	defer s.ledger.forget(c.Owner)
	return s.backend.Delete(ctx, keys...)
}

// list describes each record of a kind that c reaches, newest first.
func list[T any](ctx context.Context, s *Store, c Caller, k kind, describe func(*record) T) ([]T, error) {
	var ids []string
	err := s.backend.Walk(ctx, c.prefix()+k.dir(), func(e Entry) error {
		ids = append(ids, path.Base(e.Key))
		return nil
	})
	if err != nil {
		return nil, err
	}
	records := make([]*record, len(ids))
	var reads errgroup.Group
	reads.SetLimit(16) // a bucket answers slowly, but many at once
	for i, id := range ids {
		reads.Go(func() (err error) {
			records[i], err = s.get(ctx, c, k, id)
			if errors.Is(err, errDamaged) {
				s.options.Logger.Error("a damaged record was left out of a list", "error", err)
			} else if fault.KindOf(err) != fault.NotFound {
				return err
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	records = slices.DeleteFunc(records, func(r *record) bool { return r == nil })
	slices.SortFunc(records, func(a, b *record) int { return b.Created.Compare(a.Created) })
	described := make([]T, len(records))
	for i, r := range records {
		described[i] = describe(r)
	}
	return described, nil
}
