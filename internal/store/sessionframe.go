package store

import (
	"context"
	"errors"
	"io/fs"

	"glovebox/internal/fault"
)

// unusedSuffix names the empty object that marks a session's frame as not yet
// used outside it. Being stored, the mark can be lifted by any process.
const unusedSuffix = ".unused"

// PutSessionFrame is PutFrame for a frame that goes with its session, unless it is kept.
func (s *Store) PutSessionFrame(ctx context.Context, o Owner, data *Staged, f Frame) (Frame, error) {
	mark, err := s.Stage()
	if err != nil {
		data.Discard()
		return Frame{}, err
	}
	defer mark.Discard()
	h := s.newHeader(frameKind, o, f.Lineage.Scope)
	key := frameKind.key(o, h.ID)
	if f, err = s.putFrame(ctx, h, data, f, Upload{Key: key + unusedSuffix, Path: mark.Name()}); err == nil {
		s.sessionFrames.Store(key, true)
	}
	return f, err
}

// KeepFrame marks a frame as used, so that it outlasts its session.
func (s *Store) KeepFrame(ctx context.Context, c Caller, id string) error {
	if _, err := s.get(ctx, c, frameKind, id); err != nil {
		return err
	}
	key := frameKind.key(c.Owner, id)
	s.sessionFrames.Delete(key)
	return s.backend.Delete(ctx, key+unusedSuffix)
}

// ReleaseFrames deletes those of an ended session's frames that were never kept.
func (s *Store) ReleaseFrames(ctx context.Context, o Owner, ids []string) error {
	var failures []error
	for _, id := range ids {
		key := frameKind.key(o, id)
		if _, ours := s.sessionFrames.LoadAndDelete(key); !ours {
			continue
		}
		unused, err := s.exists(ctx, key+unusedSuffix)
		if unused {
			err = s.DeleteFrame(ctx, Caller{Owner: o}, id)
		}
		if fault.KindOf(err) != fault.NotFound {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

func (s *Store) exists(ctx context.Context, key string) (bool, error) {
	object, _, err := s.backend.Open(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, object.Close()
}
