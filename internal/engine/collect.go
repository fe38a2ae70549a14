package engine

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"mime"
	"path"
	"strings"

	"glovebox/internal/jail"
	"glovebox/internal/store"
)

// mimeTypes covers what analysis code writes, the same on every host.
var mimeTypes = map[string]string{
	".csv": "text/csv", ".tsv": "text/tab-separated-values", ".txt": "text/plain", ".log": "text/plain",
	".md": "text/markdown", ".html": "text/html", ".htm": "text/html", ".json": "application/json",
	".jsonl": "application/jsonl", ".py": "text/x-python", ".zip": "application/zip", ".gz": "application/gzip",
	".parquet": "application/vnd.apache.parquet", ".arrow": "application/vnd.apache.arrow.file",
	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".svg": "image/svg+xml", ".pdf": "application/pdf",
	".xls":  "application/vnd.ms-excel",
	".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
	".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
	".pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
}

func mimeType(name string) string {
	extension := strings.ToLower(path.Ext(name))
	if known, ok := mimeTypes[extension]; ok {
		return known
	}
	if guess, _, _ := strings.Cut(mime.TypeByExtension(extension), ";"); guess != "" {
		return guess
	}
	return "application/octet-stream"
}

// changedFiles returns the files that are new or changed since it was last called,
// and whether there may be more.
func (w *workspace) changedFiles() (changed []jail.FileInfo, partial bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	present, partial := w.disk.Files()
	known := make(map[string]jail.FileInfo, len(present))
	for _, file := range present {
		known[file.Name] = file
		if w.known[file.Name] != file && !strings.Contains("/"+file.Name, "/__pycache__/") {
			changed = append(changed, file)
		}
	}
	w.known = known
	return changed, partial
}

func (j *job) collectFiles() error {
	disk := j.box.jail.Disk
	// Sparse files and hard links can add up to far more than the disk holds.
	room := disk.Size()
	changed, partial := j.changedFiles()
	j.execution.Truncated = j.execution.Truncated || partial
	for _, info := range changed {
		if len(j.execution.Files) >= j.engine.limits.Files || info.Size > room {
			j.execution.Truncated = true
			continue
		}
		room -= info.Size
		if err := j.collect(disk, info); err != nil {
			return err
		}
		if j.session {
			info.Settle()
		}
	}
	return nil
}

func (j *job) collect(disk *jail.Disk, info jail.FileInfo) error {
	source, err := disk.Open(info.Name)
	if err != nil {
		j.execution.Truncated = j.execution.Truncated || errors.Is(err, fs.ErrPermission)
		return nil // the code has locked or removed it
	}
	defer source.Close()
	file := File{Name: strings.ToValidUTF8(info.Name, "\ufffd"), MimeType: mimeType(info.Name)}
	content := io.LimitReader(source, info.Size)
	if j.request.Inline {
		file.Content = make([]byte, info.Size)
		n, _ := io.ReadFull(content, file.Content) // short if the code has cut it since
		file.Content, file.Size = file.Content[:n], int64(n)
		content = bytes.NewReader(file.Content)
	}
	if !j.request.Transient {
		asset, err := j.storeFile(file, content)
		if err != nil {
			return err
		}
		file.ID, file.URL, file.Expires, file.Size = asset.ID, asset.URL, asset.Expires, asset.Size
	}
	j.execution.Files = append(j.execution.Files, file)
	return nil
}

func (j *job) storeFile(file File, content io.Reader) (store.Asset, error) {
	if !j.session {
		return j.engine.store.PutAsset(j.ctx, j.caller(), file.Name, file.MimeType, content)
	}
	asset, err := j.engine.store.PutFileVersion(j.ctx, j.caller(), file.Name, file.MimeType, j.versions[file.Name], content)
	if err == nil {
		j.versions[file.Name] = asset.ID
	}
	return asset, err
}

// deleteUnreported removes what a one-shot run stored before it ended in an error,
// since nobody has its ids. A session's code may hold them, and a stream has sent its images.
func (j *job) deleteUnreported() {
	if j.session || j.request.Transient {
		return
	}
	// What can't be deleted now is in the owner's lists.
	ctx, st, c := context.WithoutCancel(j.ctx), j.engine.store, j.caller()
	for _, frame := range j.execution.Frames {
		_ = st.DeleteFrame(ctx, c, frame.ID)
	}
	for _, file := range j.execution.Files {
		_ = st.DeleteAsset(ctx, c, file.ID)
	}
	if j.request.Events == nil {
		for _, image := range j.execution.Images {
			_ = st.DeleteAsset(ctx, c, image.ID)
		}
	}
}
