package store

import (
	"context"
	"os"
	"sync"
)

// temporaryFrame is a frame that exists only in this process.
type temporaryFrame struct {
	header  header
	path    string
	release func()
}

// PutTemporaryFrame is PutFrame for a client that can't delete. The frame is in no
// list, and only this process can read it. It counts against the quotas until
// release is called, and is gone then, or when the process ends.
func (s *Store) PutTemporaryFrame(ctx context.Context, o Owner, data *Staged, f Frame) (_ Frame, release func(), err error) {
	defer data.Discard()
	t := &temporaryFrame{header: s.newFrameHeader(o, f), path: data.Name() + dataSuffix}
	key := frameKind.key(o, t.header.ID)
	info, err := os.Stat(data.Name())
	if err != nil {
		return Frame{}, nil, err
	}
	finish, err := s.reserve(ctx, o, key, info.Size())
	if err != nil {
		return Frame{}, nil, err
	}
	t.release = sync.OnceFunc(func() {
		s.temporary.Delete(key)
		_ = os.Remove(t.path) // what stays goes with the scratch directory
		finish(false)
	})
	if err := os.Rename(data.Name(), t.path); err != nil {
		t.release()
		return Frame{}, nil, ExplainFull(err)
	}
	s.temporary.Store(key, t)
	return describeFrame(&record{header: t.header}), t.release, nil
}

func (s *Store) temporaryFrame(key string) *temporaryFrame {
	found, _ := s.temporary.Load(key)
	t, _ := found.(*temporaryFrame)
	return t
}
