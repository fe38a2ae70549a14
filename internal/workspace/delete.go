package workspace

import (
	"context"
	"maps"
	"slices"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// Delete ends a workspace with its turns, uploads and session. To purge is to delete
// also the frames, charts, files and reports that it lists, but for frames that it was given.
func (s *Service) Delete(ctx context.Context, c store.Caller, id string, purge bool) error {
	record, err := s.Store.Workspace(ctx, c, id)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if questions := s.questionsIn(record); len(questions) > 0 {
		for _, q := range questions {
			q.stop(fault.NotFound.Errorf("the workspace was deleted"))
		}
		// Once they have left the queue, their turns list all that they made.
		leave, err := s.questions.Wait(ctx, address{c.Owner, id})
		if err != nil {
			return err
		}
		defer leave()
		if record, err = s.Store.ReloadWorkspace(ctx, record); err != nil {
			return err
		}
	}
	if purge {
		if err := s.purge(ctx, c, record); err != nil {
			return err
		}
	}
	if err := s.Store.DeleteWorkspace(ctx, record); err != nil {
		return err
	}
	session, err := s.Engine.Session(ctx, c, record.Session)
	if err != nil {
		return ignoreGone(err)
	}
	return session.Delete(ctx)
}

func (s *Service) purge(ctx context.Context, c store.Caller, record store.Workspace) error {
	deletions := map[string]func(context.Context, store.Caller, string) error{}
	for _, frame := range record.Frames {
		deletions[frame.ID] = s.Store.DeleteFrame
	}
	for _, file := range record.Files {
		deletions[file.Asset] = s.Store.DeleteAsset
	}
	err := store.Turns(ctx, s.Store, record, func(t storedTurn) error {
		deletions[t.Report] = s.Store.DeleteReport
		for _, frame := range t.Frames {
			deletions[frame.ID] = s.Store.DeleteFrame
		}
		for id := range maps.Values(t.Reply.Assets()) {
			deletions[id] = s.Store.DeleteAsset
		}
		for _, step := range t.Steps {
			for _, image := range step.Images {
				deletions[image.ID] = s.Store.DeleteAsset
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	given := slices.Collect(maps.Values(record.Given))
	for id, remove := range deletions {
		if slices.Contains(given, id) {
			continue
		}
		if err := ignoreGone(remove(ctx, c, id)); err != nil {
			return err
		}
	}
	return nil
}

// ignoreGone is for what a workspace names, which its owner may have deleted by another route.
func ignoreGone(err error) error {
	if fault.KindOf(err) == fault.NotFound {
		return nil
	}
	return err
}
