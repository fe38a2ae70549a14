package store

import (
	"context"
	"errors"
	"strconv"

	"glovebox/internal/fault"
)

// noSuchVersion looks like an ETag, and is no object's.
const noSuchVersion Version = "00000000000000000000000000000000"

var errNoConditions = fault.Unavailable.Errorf("the bucket's server refuses or ignores conditional writes (If-None-Match and If-Match), " +
	"which sessions and workspaces need")

// checkConditions fails unless a bucket obeys conditional writes. Some servers take them as plain
// writes, and two replicas could then have one session. It asks until it has had an answer.
func (s *Store) checkConditions(ctx context.Context) error {
	if s.options.Remote == nil {
		return nil
	}
	obeys := s.obeysConditions.Load()
	if obeys == nil {
		found, err := s.tryFalseConditions(ctx)
		if err != nil {
			return ExplainFull(err)
		}
		obeys = &found
		s.obeysConditions.Store(obeys)
	}
	if !*obeys {
		return errNoConditions
	}
	return nil
}

// tryFalseConditions makes two writes that should fail. Each writes what the object already holds.
func (s *Store) tryFalseConditions(ctx context.Context) (obeyed bool, err error) {
	staged, err := s.stageLine(strconv.Itoa(FormatVersion))
	if err != nil {
		return false, err
	}
	defer staged.Discard()
	for _, expected := range []Version{Absent, noSuchVersion} {
		switch _, err := s.backend.Replace(ctx, Upload{Key: "format", Path: staged.Name()}, expected); {
		case err == nil || errors.Is(err, errors.ErrUnsupported):
			return false, nil
		case !errors.Is(err, ErrChanged):
			return false, err
		}
	}
	return true, nil
}
