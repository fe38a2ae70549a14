package store

import (
	"context"
	"errors"
	"maps"
	"slices"
)

// madePrefix begins the name of a list of ids. These lists are kept beside a workspace's turns, and so end with them.
const madePrefix = "made_"

// NoteMade remembers frames, assets and reports as w's own, for PurgeWorkspace.
func (s *Store) NoteMade(ctx context.Context, w Workspace, ids ...string) error {
	if len(ids) == 0 {
		return nil
	}
	return s.putBesideRecord(ctx, w, NewID(madePrefix), ids)
}

// PurgeWorkspace deletes what w names or has made, but for the frames that it was given.
func (s *Store) PurgeWorkspace(ctx context.Context, w Workspace) error {
	var named []string
	for _, frame := range w.Frames {
		named = append(named, frame.ID)
	}
	for _, file := range w.Files {
		named = append(named, file.Asset)
	}
	given := slices.Collect(maps.Values(w.Given))
	purge := func(ids []string) error {
		return s.DeleteEach(ctx, Caller{Owner: w.Owner}, slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(given, id) }))
	}
	return errors.Join(purge(named), visitBesideRecord(ctx, s, w, madePrefix, purge))
}

// DeleteEach deletes frames, assets and reports, and passes over those that are gone.
func (s *Store) DeleteEach(ctx context.Context, c Caller, ids []string) error {
	var failures []error
	for _, id := range ids {
		switch k, _ := kindOf(id); k.idPrefix {
		case frameKind.idPrefix:
			failures = append(failures, s.passOver(s.DeleteFrame(ctx, c, id)))
		case assetKind.idPrefix:
			failures = append(failures, s.passOver(s.DeleteAsset(ctx, c, id)))
		case reportKind.idPrefix:
			failures = append(failures, s.passOver(s.DeleteReport(ctx, c, id)))
		}
	}
	return errors.Join(failures...)
}
