package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"glovebox/internal/fault"
)

const (
	workspaceIndexDir = indexDir + workspacesDir
	// expiringSuffix marks an entry whose workspace expires, which spares the sweep reading the others.
	expiringSuffix = ".expiring"
)

var workspaceCursor = regexp.MustCompile(`^[0-9a-f]{16}-[a-z2-7]{32}(\.expiring)?$`)

func (w Workspace) cursor() string {
	if w.IdleMS != 0 {
		return w.instance() + expiringSuffix
	}
	return w.instance()
}

func workspaceIndexKey(o Owner, cursor string) string {
	return o.prefix() + workspaceIndexDir + cursor[:shardDigits] + "/" + cursor[shardDigits:]
}

func (w Workspace) indexKey() string { return workspaceIndexKey(w.Owner, w.cursor()) }

// indexedWorkspace returns the key of the record that an entry of the index, or a turn's directory, is for.
func indexedWorkspace(ownerPrefix, key string) string {
	return ownerPrefix + workspacesDir + strings.TrimSuffix(indexedID(key), expiringSuffix)
}

// Workspaces is Frames for workspaces. It leaves out those that expire and hold nothing, which any MCP handshake makes.
func (s *Store) Workspaces(ctx context.Context, c Caller, page Page, visit func(Workspace) error) (string, error) {
	var after, last string
	if page.Cursor != "" {
		if !workspaceCursor.MatchString(page.Cursor) {
			return "", fault.Invalid.Errorf("the cursor %.80q is not one of this list's: pass next_cursor as it was given", page.Cursor)
		}
		after = workspaceIndexKey(c.Owner, page.Cursor)
	}
	visited := 0
	err := s.backend.Walk(ctx, c.prefix()+workspaceIndexDir, after, func(e Entry) error {
		w, err := s.readWorkspace(ctx, indexedWorkspace(c.prefix(), e.Key))
		switch {
		case err != nil:
			return s.passOver(ignoreMissing(err))
		case w.indexKey() != e.Key || !c.Reaches(w.Owner, w.Scope) || s.workspaceExpired(w) || w.IdleMS != 0 && w.IsEmpty():
			return nil
		case page.Limit > 0 && visited == page.Limit:
			return errPageFull
		}
		visited, last = visited+1, w.cursor()
		return visit(w)
	})
	if errors.Is(err, errPageFull) {
		return last, nil
	}
	return "", err
}

// IsEmpty reports whether there is nothing in w to come back to.
func (w Workspace) IsEmpty() bool {
	return w.Session == "" && w.Title == "" && len(w.Frames)+len(w.Files) == 0
}

func isOfWorkspace(key string) bool {
	return strings.HasPrefix(key, workspacesDir) || strings.HasPrefix(key, workspaceIndexDir) || strings.HasPrefix(key, turnsDir)
}

// sweepWorkspaces removes an owner's expired workspaces, and the entries and turns of those that have no record.
func (s *Store) sweepWorkspaces(ctx context.Context, owned *inventory) (firstFailure error) {
	recorded := map[string]bool{}
	for _, e := range owned.workspaces {
		recorded[e.Key] = true
	}
	for _, e := range owned.workspaces {
		var key string
		switch rest := strings.TrimPrefix(e.Key, owned.prefix); {
		case strings.HasPrefix(rest, turnsDir):
			key = indexedWorkspace(owned.prefix, path.Dir(e.Key))
		case strings.HasPrefix(rest, indexDir):
			key = indexedWorkspace(owned.prefix, e.Key)
		default:
			continue
		}
		if recorded[key] && !strings.HasSuffix(e.Key, expiringSuffix) {
			continue
		}
		w, err := s.readWorkspace(ctx, key)
		switch {
		case err == nil && s.workspaceExpired(w):
			err = s.DeleteWorkspace(ctx, w)
		case errors.Is(err, fs.ErrNotExist) && s.now().Sub(e.Modified) >= strayAfter:
			err = s.backend.Delete(ctx, e.Key)
		}
		firstFailure = cmp.Or(firstFailure, s.passOver(ignoreMissing(err)))
	}
	return firstFailure
}
