package store

import (
	"context"
	"sync"
)

// maxUnusedWorkspaces bounds, for each API key, the records that MCP's handshakes
// leave. No quota refuses those, and many hosts go without a word.
const maxUnusedWorkspaces = 5000

// unusedWorkspaces are those that this process made to expire, and that then held nothing of their own.
type unusedWorkspaces struct {
	most int

	mu    sync.Mutex
	byKey map[string][]string // the keys of their records, oldest first, by API key
}

// add returns the record that has to make way for w, if one has.
func (u *unusedWorkspaces) add(w Workspace) (oldest string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.byKey == nil {
		u.byKey = map[string][]string{}
	}
	records := u.byKey[w.Owner.Key]
	if len(records) >= u.most {
		oldest, records = records[0], records[1:]
	}
	u.byKey[w.Owner.Key] = append(records, w.key())
	return oldest
}

// isUnused reports whether w expires, and holds no more than a new handshake would give it.
func (w Workspace) isUnused() bool {
	return w.IdleMS != 0 && w.Session == "" && w.Title == "" && len(w.Files) == 0 && len(w.Frames) <= len(w.Given)
}

// makeWayFor removes the oldest unused workspace of w's API key, if that has too many.
// A client that still has it gets a 404, on which MCP has it connect again.
func (s *Store) makeWayFor(ctx context.Context, w Workspace) {
	key := s.unused.add(w)
	if key == "" {
		return
	}
	ctx = context.WithoutCancel(ctx)
	oldest, err := s.readWorkspace(ctx, key)
	if err == nil && oldest.isUnused() {
		err = s.DeleteWorkspace(ctx, oldest)
	}
	if ignoreMissing(err) != nil {
		s.options.Logger.Warn("an unused workspace could not be removed, and is left to expire", "error", err)
	}
}
