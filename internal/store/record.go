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
	"time"

	"golang.org/x/sync/errgroup"

	"glovebox/internal/fault"
)

// kind is one of the three sorts of thing that are stored.
type kind struct {
	noun, idPrefix string
	// companions are the suffixes of the other objects that may belong to a record.
	companions []string
}

var (
	frameKind  = kind{"frame", "df_", []string{dataSuffix}}
	assetKind  = kind{"asset", "asset_", []string{replacedSuffix, fetchedSuffix}}
	reportKind = kind{"report", "report_", nil}
)

func kindOf(id string) (kind, bool) {
	for _, k := range []kind{frameKind, assetKind, reportKind} {
		if isID(k.idPrefix, id) {
			return k, true
		}
	}
	return kind{}, false
}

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

// describes reports whether h is a whole header for the record at key.
func (h header) describes(key string) bool {
	k, _ := kindOf(h.ID)
	has := map[string]bool{frameKind.noun: h.Frame != nil, assetKind.noun: h.Asset != nil, reportKind.noun: h.Report != nil}
	return has[k.noun] && k.key(h.Owner, h.ID) == key
}

func (h header) kind() kind {
	k, _ := kindOf(h.ID)
	return k
}

func (h header) key() string { return h.kind().key(h.Owner, h.ID) }

func (h header) indexKey() string { return h.kind().indexKey(h.Owner, h.cursor()) }

// record is a header with its open object.
type record struct {
	header
	object    io.ReadSeekCloser // nil for a temporary frame
	bodyStart int64
	bodySize  int64

	expires   time.Time // zero is never
	unfetched bool      // it is a version of a session's file that nobody has fetched
}

// close has no error to report, as a record is only read.
func (r *record) close() {
	if r.object != nil {
		_ = r.object.Close()
	}
}

var errDamaged = errors.New("damaged record")

// put stores a record after the objects that belong to it, so that the record is
// what makes them exist. The body goes by way of the disk, and never all into memory.
func (s *Store) put(ctx context.Context, h header, body io.Reader, companions ...Upload) (*record, error) {
	request := requestOf(ctx)
	if err := request.recentOutage(); err != nil {
		return nil, err
	}
	staged, err := s.Stage()
	if err != nil {
		return nil, err
	}
	defer staged.Discard()
	staged.WriteBehind()
	if err := json.NewEncoder(staged).Encode(h); err != nil {
		return nil, err
	}
	r := &record{header: h, expires: h.Expires}
	if r.bodySize, err = staged.ReadFrom(body); err != nil {
		return nil, err
	}
	err = s.commit(ctx, h, append(companions, Upload{Key: h.key(), Path: staged.Name()}))
	request.noteOutage(err)
	return r, err
}

// undoTimeout keeps a bucket that is down from delaying its own error.
const undoTimeout = 2 * time.Second

// commit stores all of a record's files within its owner's quotas, or none of them.
func (s *Store) commit(ctx context.Context, h header, files []Upload) error {
	began := earliest(requestOf(ctx).Began, time.Now())
	var size int64
	for _, file := range files {
		info, err := os.Stat(file.Path)
		if err != nil {
			return err
		}
		size += info.Size()
	}
	finish, err := s.reserve(ctx, h.Owner, h.key(), size)
	if err != nil {
		return err
	}
	var writes errgroup.Group
	writes.Go(func() error { return s.backend.Put(ctx, Upload{Key: h.indexKey()}) })
	writes.Go(func() error { return s.backend.Put(ctx, files...) })
	err = writes.Wait()
	if err == nil {
		err = s.checkNotDeleted(ctx, h.Owner, began)
	}
	finish(err == nil)
	if err != nil {
		ctx := context.WithoutCancel(ctx)
		if fault.KindOf(err) == fault.Unavailable {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, undoTimeout)
			defer cancel()
		}
		_ = s.backend.Delete(ctx, h.keys()...) // what stays is swept, or else is whole and gets listed
	}
	return ExplainFull(err)
}

// keys returns the record's key, and then those of all that may belong to it.
func (h header) keys() []string {
	keys := []string{h.key(), h.indexKey()}
	for _, suffix := range h.kind().companions {
		keys = append(keys, h.key()+suffix)
	}
	return keys
}

// open is the only way from a caller to a record. What belongs to someone else
// looks the same as what never was.
func (s *Store) open(ctx context.Context, c Caller, k kind, id string) (*record, error) {
	if !isID(k.idPrefix, id) {
		return nil, k.notFound(id)
	}
	r, err := s.openLive(ctx, k.key(c.Owner, id))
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
func (s *Store) openLive(ctx context.Context, key string) (*record, error) {
	if t := s.temporaryFrame(key); t != nil {
		return &record{header: t.header}, nil
	}
	r, err := s.openKey(ctx, key)
	if err != nil {
		return nil, err
	}
	if err = s.findExpiry(ctx, r); err == nil && r.expired(s.now()) {
		err = r.kind().notFound(r.ID)
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (s *Store) openKey(ctx context.Context, key string) (*record, error) {
	object, size, err := s.backend.Open(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		k, _ := kindOf(path.Base(key))
		return nil, k.notFound(path.Base(key))
	} else if err != nil {
		return nil, err
	}
	r := &record{object: object}
	line, err := bufio.NewReader(object).ReadBytes('\n')
	if errors.Is(err, io.EOF) || err == nil && (json.Unmarshal(line, &r.header) != nil || !r.describes(key)) {
		err = fmt.Errorf("%w: %s", errDamaged, key)
	}
	if err != nil {
		r.close()
		return nil, err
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

// remove deletes one of c's records, with all that belongs to it.
func (s *Store) remove(ctx context.Context, c Caller, k kind, id string) error {
	r, err := s.get(ctx, c, k, id)
	if err != nil {
		return err
	}
	return s.delete(ctx, r)
}

func (s *Store) delete(ctx context.Context, r *record) error {
	if t := s.temporaryFrame(r.key()); t != nil {
		t.release()
		return nil
	}
	size := r.bodyStart + r.bodySize
	if r.Frame != nil && s.quotaOf(r.Owner) != (Quota{}) {
		data, _ := s.backend.Stat(ctx, r.key()+dataSuffix) // without it, the next count frees the room
		size += data
	}
	if err := s.backend.Delete(ctx, r.keys()...); err != nil {
		return err
	}
	s.ledger.credit(r.Owner, size)
	return nil
}
