package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/jail"
	"glovebox/internal/store"
)

// A workspace's files are assets, and its session's work directory is a copy of them.
// So an upload wakes nothing, and a new session starts with all the files of the last.

// MaxFiles bounds a workspace's record.
const MaxFiles = 1000

// FileIndex returns the place of a file in the record, or -1.
func FileIndex(record store.Workspace, path string) int {
	return slices.IndexFunc(record.Files, func(f store.WorkspaceFile) bool { return f.Path == path })
}

// placeFiles gives the session the files that it lacks. It returns what the model should know of those that it replaced or couldn't place.
func (w *Workspace) placeFiles(ctx context.Context, session *engine.Session) (news string, err error) {
	files := w.Record().Files
	if len(files) == 0 {
		return "", nil
	}
	present, err := listFiles(ctx, session)
	if err != nil {
		return "", err
	}
	placed, deleted := map[string]bool{}, map[string]bool{}
	for _, file := range files {
		// After a crash or a rollback, the session may have gone back to an earlier upload.
		held, ok := present[file.Path]
		if ok && !file.Pending && (file.Asset != file.Upload || !held.Modified().Before(file.Modified)) {
			continue
		}
		content, err := w.services.Store.OpenAsset(ctx, w.Caller(), file.Asset)
		if mendable(err) {
			deleted[file.Asset] = true
			continue
		} else if err != nil {
			return "", err
		}
		_, err = session.PutFile(ctx, file.Path, content)
		content.Close()
		if mendable(err) {
			news = paragraphs(news, fmt.Sprintf("The file %q could not be put in the work directory: %v", file.Path, err))
		} else if err != nil {
			return "", err
		} else if ok && file.Pending {
			news = paragraphs(news, fmt.Sprintf("The user has replaced %q. Variables that came from its earlier version are out of date: load it again.", file.Path))
		}
		placed[file.Asset] = err == nil
	}
	if len(placed)+len(deleted) == 0 {
		return "", nil
	}
	return Trim(news, maxErrorBytes/2), w.Update(ctx, func(record *store.Workspace) error {
		record.Files = slices.DeleteFunc(record.Files, func(f store.WorkspaceFile) bool { return deleted[f.Asset] && (f.Upload == "" || f.Upload == f.Asset) })
		for i, file := range record.Files {
			record.Files[i].Pending = file.Pending && !placed[file.Asset]
		}
		return nil
	})
}

func listFiles(ctx context.Context, session *engine.Session) (map[string]jail.FileInfo, error) {
	files, err := session.Files(ctx)
	byPath := map[string]jail.FileInfo{}
	for _, file := range files {
		byPath[file.Name] = file
	}
	return byPath, err
}

// recordFiles notes the files that a call wrote, and forgets those of the code's own that it removed.
func (w *Workspace) recordFiles(ctx context.Context, session *engine.Session, e *engine.Execution) error {
	written, files := Links(e.Files), w.Record().Files
	if e.Undone {
		// The versions that it stored have marked those before them as replaced, which they no longer are.
		for _, link := range written {
			if at := FileIndex(w.Record(), link.Name); at >= 0 {
				_ = w.services.Store.KeepAsset(ctx, w.Caller(), w.Record().Files[at].Asset) // it fails if the file is gone already
			}
		}
		return nil
	}
	if len(written)+len(files) == 0 {
		return nil
	}
	present, err := listFiles(ctx, session)
	if err != nil {
		return err
	}
	removed := func(f store.WorkspaceFile) bool {
		// If a new version could not be delivered, the old one must not pass for it.
		undelivered := present[f.Path].Size != f.Size && !slices.ContainsFunc(written, func(link Link) bool { return link.Name == f.Path })
		return f.Upload == "" && (present[f.Path].Name == "" || undelivered)
	}
	if len(written) == 0 && !slices.ContainsFunc(files, removed) {
		return nil
	}
	return w.Update(ctx, func(record *store.Workspace) error {
		record.Files = slices.DeleteFunc(record.Files, removed)
		for _, link := range written {
			file := store.WorkspaceFile{Path: link.Name, Size: link.Size, Modified: time.Now().UTC(), Asset: link.ID}
			if at := FileIndex(*record, link.Name); at < 0 && len(record.Files) < MaxFiles {
				record.Files = append(record.Files, file)
			} else if at >= 0 && !record.Files[at].Pending { // an upload that came meanwhile wins
				file.Upload = record.Files[at].Upload
				record.Files[at] = file
			}
		}
		return nil
	})
}

// describeFiles tells a model what its code can open.
func (w *Workspace) describeFiles() string {
	var lines []string
	for _, file := range w.Record().Files {
		lines = append(lines, fmt.Sprintf("- %q, %s", file.Path, count(file.Size, "byte")))
	}
	if len(lines) == 0 {
		return ""
	}
	return "Files in the work directory, which code can open:\n" + Trim(strings.Join(lines, "\n"), maxNotesBytes)
}
