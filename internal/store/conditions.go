package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"os"
	"strconv"
	"sync"
	"sync/atomic"

	"glovebox/internal/fault"
)

// noSuchVersion looks like an ETag, and is no object's.
const noSuchVersion Version = "00000000000000000000000000000000"

var errNoConditions = fault.Unavailable.Errorf("the bucket's server refuses or ignores conditional writes (If-None-Match and If-Match), " +
	"which replicas need for sessions and workspaces")

// conditions is what a Store knows of its bucket's conditional writes.
type conditions struct {
	obeyed atomic.Pointer[bool] // nil until the bucket has answered
	locks  [64]sync.Mutex       // by a hash of the key, if they are not obeyed
}

// obeysConditions asks until it has had an answer. Some servers take conditional
// writes as plain ones, and two replicas could then have one session.
func (s *Store) obeysConditions(ctx context.Context) (bool, error) {
	if s.options.Remote == nil {
		return true, nil
	}
	if known := s.conditions.obeyed.Load(); known != nil {
		return *known, nil
	}
	obeyed, err := s.tryFalseConditions(ctx)
	if err == nil && s.conditions.obeyed.CompareAndSwap(nil, &obeyed) && !obeyed {
		s.options.Logger.Warn("the bucket has no conditional writes, so only a server with no replicas can keep sessions and workspaces in it")
	}
	return obeyed, err
}

// replaceRecord is Backend.Replace. If the bucket won't check the condition, a server with no replicas does.
func (s *Store) replaceRecord(ctx context.Context, file Upload, expected Version) (Version, error) {
	switch obeyed, err := s.obeysConditions(ctx); {
	case err != nil:
		return Absent, err
	case obeyed:
		version, err := s.backend.Replace(ctx, file, expected)
		if s.options.Remote != nil && errors.Is(err, ErrChanged) {
			return s.findOwnWrite(ctx, file)
		}
		return version, err
	case s.options.HasReplicas:
		return Absent, errNoConditions
	}
	lock := &s.conditions.locks[crc32.ChecksumIEEE([]byte(file.Key))%uint32(len(s.conditions.locks))]
	lock.Lock()
	defer lock.Unlock()
	if _, found, err := s.readLine(ctx, file.Key); err != nil || found != expected {
		return Absent, cmp.Or(err, ErrChanged)
	}
	if err := s.backend.Put(ctx, file); err != nil {
		return Absent, err
	}
	_, version, err := s.backend.Read(ctx, file.Key)
	return version, err
}

// findOwnWrite returns the object's version if it holds what file does, and otherwise ErrChanged.
// A write whose reply is lost is sent again, and the bucket then refuses it because of the first.
func (s *Store) findOwnWrite(ctx context.Context, file Upload) (Version, error) {
	sent, err := os.ReadFile(file.Path)
	if err != nil {
		return Absent, err
	}
	found, version, err := s.backend.Read(ctx, file.Key)
	if err != nil || !bytes.Equal(found, sent) {
		return Absent, cmp.Or(ignoreMissing(err), ErrChanged)
	}
	return version, nil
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
