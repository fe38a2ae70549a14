package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"glovebox/internal/fault"
)

const (
	sessionsDir   = "sessions/"
	sessionPrefix = "ses_"
	// A session's id begins with the time in hex, so that keys are in order of age.
	sessionTimeDigits = 12
)

// Session is the stored record of a session. Every change to it is conditional, so
// that it can carry a lease.
type Session struct {
	ID      string    `json:"id"`
	Owner   Owner     `json:"owner"`
	Lineage Lineage   `json:"lineage"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	// Holder is the process that has the session, if one does.
	Holder Holder `json:"holder,omitzero"`
	// Revision makes each version differ from all before it.
	Revision int64 `json:"revision"`
	// Body is the engine's: settings, and which chunks make up the session's state.
	Body json.RawMessage `json:"body"`

	version Version
}

// NewSession returns a record that has yet to be put.
func (s *Store) NewSession(o Owner) Session {
	now := s.now().UTC()
	return Session{ID: NewID(fmt.Sprintf("%s%0*x", sessionPrefix, sessionTimeDigits, now.UnixMilli())), Owner: o, Created: now}
}

// IsSessionID reports whether NewSession could have chosen id.
func IsSessionID(id string) bool {
	const head = len(sessionPrefix) + sessionTimeDigits
	if len(id) < head || !strings.HasPrefix(id, sessionPrefix) {
		return false
	}
	_, err := strconv.ParseUint(id[len(sessionPrefix):head], 16, 64)
	return err == nil && isID(id[:head], id)
}

// SessionGone is the error for a session that the caller doesn't have.
func SessionGone(id string) error {
	return fault.NotFound.Errorf("there is no session %.100q: it may have expired, or been deleted", id)
}

func sessionKey(o Owner, id string) string { return o.prefix() + sessionsDir + id }

// Session returns the record of one of c's sessions.
func (s *Store) Session(ctx context.Context, c Caller, id string) (Session, error) {
	if !IsSessionID(id) {
		return Session{}, SessionGone(id)
	}
	record, err := s.readSession(ctx, sessionKey(c.Owner, id))
	if err == nil && (!c.Reaches(record.Owner, record.Lineage.Scope) || s.expired(ctx, record)) {
		return Session{}, SessionGone(id)
	}
	return record, err
}

// expired leaves a session that is awake to its holder, whose record may be behind.
func (s *Store) expired(ctx context.Context, record Session) bool {
	if s.now().Before(record.Expires) {
		return false
	}
	held, err := s.MayBeAlive(ctx, record.Holder)
	return err == nil && !held
}

func (s *Store) readSession(ctx context.Context, key string) (record Session, err error) {
	text, version, err := s.backend.Read(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return record, SessionGone(path.Base(key))
	} else if err != nil {
		return record, err
	}
	if json.Unmarshal(text, &record) != nil || sessionKey(record.Owner, record.ID) != key {
		return record, fmt.Errorf("%w: %s", errDamaged, key)
	}
	record.version = version
	return record, nil
}

// PutSession stores a new record, or one that Session returned. It fails with
// ErrChanged if another process has changed or deleted that since. Records are small,
// and a lease must work on a full disk, so they take no notice of quotas or the reserve.
func (s *Store) PutSession(ctx context.Context, record *Session) error {
	key, next := sessionKey(record.Owner, record.ID), *record
	next.Revision++
	var err error
	next.version, err = s.replace(ctx, key, next, record.version)
	if errors.Is(err, ErrChanged) && record.Holder != (Holder{}) {
		// An earlier write of ours may have arrived, though its reply didn't.
		if found, readErr := s.readSession(ctx, key); readErr == nil && found.Holder == record.Holder {
			next.Revision = found.Revision + 1
			next.version, err = s.replace(ctx, key, next, found.version)
		}
	}
	if err == nil && record.version == Absent {
		if err = s.checkNotDeleted(ctx, record.Owner, record.Created); fault.KindOf(err) == fault.Forbidden {
			return errors.Join(ErrChanged, s.backend.Delete(ctx, key))
		}
	}
	if next.version != Absent {
		*record = next
	}
	return err
}

func (s *Store) replace(ctx context.Context, key string, value any, expected Version) (Version, error) {
	staged, err := s.stageInReserve()
	if err != nil {
		return Absent, err
	}
	defer staged.Discard()
	if err := json.NewEncoder(staged).Encode(value); err != nil {
		return Absent, err
	}
	version, err := s.replaceRecord(ctx, Upload{Key: key, Path: staged.Name()}, expected)
	return version, ExplainFull(err)
}

// DeleteSession removes a session's record and all its chunks.
func (s *Store) DeleteSession(ctx context.Context, o Owner, id string) error {
	defer s.ledger.invalidate(o)
	if err := s.backend.Delete(ctx, sessionKey(o, id)); err != nil {
		return err
	}
	return s.backend.DeleteAll(ctx, chunksPrefix(o, id))
}

// Sessions visits the records that c reaches, the oldest first, beginning after the id after.
func (s *Store) Sessions(ctx context.Context, c Caller, after string, visit func(Session) error) error {
	if after != "" {
		if !IsSessionID(after) {
			return fault.Invalid.Errorf("the cursor %.80q is not one of this list's: pass next_cursor as it was given", after)
		}
		after = sessionKey(c.Owner, after)
	}
	return s.backend.Walk(ctx, c.prefix()+sessionsDir, after, func(e Entry) error {
		record, err := s.Session(ctx, c, path.Base(e.Key))
		if err != nil {
			return s.passOver(err)
		}
		return visit(record)
	})
}

// sweepSessions removes an owner's expired sessions, and the chunks of those that have no record.
func (s *Store) sweepSessions(ctx context.Context, owned *inventory) (firstFailure error) {
	for id, newest := range owned.sessions {
		key := owned.prefix + sessionsDir + id
		record, err := s.readSession(ctx, key)
		switch {
		case err == nil && s.expired(ctx, record):
			err = s.DeleteSession(ctx, record.Owner, id)
		case fault.KindOf(err) == fault.NotFound && s.now().Sub(newest) >= strayAfter:
			err = s.backend.DeleteAll(ctx, owned.prefix+chunksDir+id+"/")
		}
		if firstFailure == nil {
			firstFailure = s.passOver(err)
		}
	}
	return firstFailure
}
