package workspace

import (
	"context"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// Delete ends a workspace with its turns, session, uploads and their tables. To purge is to delete
// also the frames, charts, files and reports that were made in it.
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
		// Once they have left the queue, all that they made has been noted.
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
		if err := s.Store.PurgeWorkspace(ctx, record); err != nil {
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

// ignoreGone is for what a workspace names, which its owner may have deleted by another route.
func ignoreGone(err error) error {
	if fault.KindOf(err) == fault.NotFound {
		return nil
	}
	return err
}
