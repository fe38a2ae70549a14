package workspace

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"glovebox/internal/agent"
	"glovebox/internal/engine"
	"glovebox/internal/engine/box"
	"glovebox/internal/fault"
	"glovebox/internal/ingest"
	"glovebox/internal/store"
)

// Upload is a file on its way into a workspace.
type Upload struct {
	Path    string
	Content io.Reader
	Options ingest.Options
	// NoTables keeps it only as a file.
	NoTables bool
}

// Uploaded is a file that has been added, and what was made of it.
type Uploaded struct {
	FileInfo
	Frames   []agent.Frame `json:"frames"`
	Warnings []string      `json:"warnings" doc:"The notes of all the frames, or why the file has none."`
}

// PutFile adds a file, in place of any at the same path. If it fails, the workspace is as it was.
func (s *Service) PutFile(ctx context.Context, r Request, u Upload) (Uploaded, error) {
	w, err := s.find(ctx, r, noDatasource)
	if err != nil {
		return Uploaded{}, err
	}
	return s.AddFile(ctx, w, u)
}

// AddFile is PutFile for a workspace that is open.
func (s *Service) AddFile(ctx context.Context, w *agent.Workspace, u Upload) (_ Uploaded, err error) {
	if u.Path, err = cleanPath(u.Path); err != nil {
		return Uploaded{}, err
	}
	file := store.WorkspaceFile{Path: u.Path, Pending: true}
	if err := s.checkRoom(w.Record(), file); err != nil {
		return Uploaded{}, err
	}
	staged, err := s.stage(u.Content)
	if err != nil {
		return Uploaded{}, err
	}
	defer staged.Discard()
	tables, warnings, err := s.tablesOf(ctx, w.Caller(), staged.Name(), u)
	if err != nil {
		return Uploaded{}, err
	}
	defer func() {
		if err != nil {
			s.discard(ctx, w.Caller(), file, tables)
		}
	}()
	asset, err := s.putAsset(ctx, w.Caller(), u.Path, staged.Name())
	if err != nil {
		return Uploaded{}, err
	}
	file.Size, file.Modified, file.Asset, file.Upload = asset.Size, time.Now().UTC(), asset.ID, asset.ID

	var old store.WorkspaceFile
	var named []agent.Frame
	var replaced []store.FrameName
	err = w.Update(context.WithoutCancel(ctx), func(record *store.Workspace) (err error) {
		if err := s.checkRoom(*record, file); err != nil {
			return err
		}
		old = removeFile(record, file.Path)
		record.Files = append(record.Files, file)
		named, replaced, err = agent.NameTables(record, file.Path, tables)
		return err
	})
	if err != nil {
		return Uploaded{}, err
	}
	s.discard(ctx, w.Caller(), old, framesOf(replaced))
	return Uploaded{describeFile(file, asset), named, append([]string{}, warnings...)}, nil
}

func cleanPath(path string) (string, error) {
	if !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) || strings.HasSuffix(path, "/") {
		return "", fault.Invalid.Errorf("%.100q can't name a file: use UTF-8 with no control characters, and no slash at the end", path)
	}
	return box.CleanName(path)
}

// checkRoom refuses now what the work directory would refuse later, when only a model would hear of it.
func (s *Service) checkRoom(record store.Workspace, file store.WorkspaceFile) error {
	count, total := 1, file.Size
	for _, other := range record.Files {
		switch {
		case other.Path == file.Path:
		case strings.HasPrefix(other.Path, file.Path+"/") || strings.HasPrefix(file.Path, other.Path+"/"):
			return fault.Invalid.Errorf("%.100q can't be beside %.100q, since one name would be both a file and a folder", file.Path, other.Path)
		default:
			count, total = count+1, total+other.Size
		}
	}
	if count > agent.MaxFiles {
		return fault.TooLarge.Errorf("the workspace has its limit of %d files: delete some", agent.MaxFiles)
	}
	if limit := s.Engine.Limits().UploadBytes; total > limit {
		return fault.TooLarge.Errorf("the workspace's files would together be above the limit of %d bytes (limits.upload): delete some", limit)
	}
	return nil
}

func (s *Service) stage(content io.Reader) (*store.Staged, error) {
	staged, err := s.Store.Stage()
	if err != nil {
		return nil, err
	}
	limit := s.Engine.Limits().UploadBytes
	size, err := staged.ReadFrom(io.LimitReader(content, limit+1))
	if err == nil && size > limit {
		err = fault.TooLarge.Errorf("the file is larger than the upload limit of %d bytes (limits.upload)", limit)
	}
	if err != nil {
		staged.Discard()
		return nil, err
	}
	return staged, nil
}

func (s *Service) putAsset(ctx context.Context, c store.Caller, name, hostPath string) (store.Asset, error) {
	content, err := os.Open(hostPath)
	if err != nil {
		return store.Asset{}, err
	}
	defer content.Close()
	return s.Store.PutAsset(ctx, c, name, engine.MimeType(name), content)
}

// removeFile returns the zero file if there is none.
func removeFile(record *store.Workspace, path string) (old store.WorkspaceFile) {
	if at := agent.FileIndex(*record, path); at >= 0 {
		old = record.Files[at]
		record.Files = slices.Delete(record.Files, at, at+1)
	}
	return old
}

func framesOf(names []store.FrameName) (frames []agent.Frame) {
	for _, f := range names {
		frames = append(frames, agent.Frame{Name: f.Name, Frame: store.Frame{ID: f.ID}})
	}
	return frames
}

// discard deletes an upload that the record doesn't name, and its frames. What stays can be deleted by its id.
func (s *Service) discard(ctx context.Context, c store.Caller, file store.WorkspaceFile, frames []agent.Frame) {
	ctx = context.WithoutCancel(ctx)
	_ = s.Store.DeleteAsset(ctx, c, file.Upload)
	for _, frame := range frames {
		_ = s.Store.DeleteFrame(ctx, c, frame.ID)
	}
}

func (s *Service) findFile(ctx context.Context, c store.Caller, id, path string) (record store.Workspace, file store.WorkspaceFile, err error) {
	if record, err = s.Store.Workspace(ctx, c, id); err != nil {
		return record, file, err
	}
	if path, err = cleanPath(path); err != nil {
		return record, file, err
	}
	at := agent.FileIndex(record, path)
	if at < 0 {
		return record, file, fault.NotFound.Errorf("the workspace has no file %.100q", path)
	}
	return record, record.Files[at], nil
}

// OpenFile opens a file that was uploaded, or that code wrote.
func (s *Service) OpenFile(ctx context.Context, c store.Caller, id, path string) (*store.Content, error) {
	_, file, err := s.findFile(ctx, c, id, path)
	if err != nil {
		return nil, err
	}
	return s.Store.OpenAsset(ctx, c, file.Asset)
}

// DeleteFile removes a file and its frames, also from the session.
func (s *Service) DeleteFile(ctx context.Context, c store.Caller, id, path string) error {
	record, file, err := s.findFile(ctx, c, id, path)
	if err != nil {
		return err
	}
	// The session goes first, so that after a failure the file is still there to be deleted.
	if err := s.deleteFromSession(ctx, c, record.Session, file.Path); err != nil {
		return err
	}
	var frames []store.FrameName
	record, err = s.Store.UpdateWorkspace(ctx, record, func(record *store.Workspace) (err error) {
		file = removeFile(record, file.Path)
		_, frames, err = agent.NameTables(record, file.Path, nil)
		return err
	})
	if err != nil {
		return err
	}
	s.discard(ctx, c, file, framesOf(frames))
	if err := ignoreGone(s.Store.DeleteAsset(ctx, c, file.Asset)); err != nil {
		return err
	}
	return s.deleteFromSession(ctx, c, record.Session, file.Path) // a call may have put it back meanwhile
}

func (s *Service) deleteFromSession(ctx context.Context, c store.Caller, id, path string) error {
	session, err := s.Engine.Session(ctx, c, id)
	if err == nil {
		err = session.DeleteFile(ctx, path)
	}
	if fault.KindOf(err) == fault.Invalid { // code has made a folder of it
		return nil
	}
	return ignoreGone(err)
}
