package box

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"glovebox/internal/engine/pool"
	"glovebox/internal/engine/snapshot"
	"glovebox/internal/fault"
	"glovebox/internal/jail"
	"glovebox/internal/store"
)

// maxPathBytes bounds a list of files, of which the server holds several for a session.
const maxPathBytes = 4 << 20

// captured is what a file held when it had a stamp.
type captured struct {
	stamp      jail.Stamp
	content    snapshot.Blob
	attributes jail.Attributes
}

// list returns what is on a disk, as the ledger knows it.
func (l *ledger) list(disk *jail.Disk) (files []snapshot.File, omitted []string) {
	entries, omitted := disk.Entries()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, entry := range entries {
		file := snapshot.File{Entry: entry, Given: l.granted[ledgerName(jail.Path(entry.Path))] > 0}
		if name, inWork := entry.WorkName(); inWork {
			file.Version = l.versions[name]
			file.Delivered = l.known[name] == entry.Stamp.FileInfo
		}
		files = append(files, file)
	}
	return files, omitted
}

// CaptureFiles adds the files that have changed since it was last called to chunks, and
// returns all that is in the work directory and /tmp, and the paths that it can't read.
func (b *Box) CaptureFiles(chunks *store.Chunks) (files []snapshot.File, omitted []string, err error) {
	files, omitted = b.files.list(b.jail().Disk)
	pathBytes := len(strings.Join(omitted, ""))
	for _, file := range files {
		pathBytes += len(file.Path) + len(file.Target)
	}
	if pathBytes > maxPathBytes {
		return nil, nil, fault.TooLarge.Errorf("the paths of the session's files take more than %d MiB: delete some, or shorten them", maxPathBytes>>20)
	}
	w, fresh := snapshot.NewWriter(chunks), map[int]*snapshot.Blob{}
	for i := range files {
		file := &files[i]
		last := b.captured[file.Path]
		gone := func(piece *snapshot.Piece) bool { return !chunks.Has(piece.Chunk) }
		if file.Kind != jail.Regular || last.stamp == file.Stamp && !slices.ContainsFunc(last.content, gone) {
			file.Content, file.Attributes = last.content, last.attributes
			continue
		}
		file.Stamp.AwaitNextTick() // a change from now on will show in the stamp
		fresh[i] = w.Begin()
		if source, err := b.jail().Disk.OpenEntry(file.Entry); err == nil { // or else something has just removed it
			_, _ = w.ReadFrom(io.LimitReader(source, file.Size)) // Close has the writer's error, and a tmpfs has none
			file.Attributes = jail.AttributesOf(source)
			source.Close()
		}
	}
	for _, file := range files {
		if pathBytes += file.Attributes.Size(); pathBytes > maxPathBytes {
			return nil, nil, fault.TooLarge.Errorf("the paths and extended attributes of the session's files take more than %d MiB", maxPathBytes>>20)
		}
	}
	if err := w.Close(); err != nil {
		return nil, nil, err
	}
	b.captured = make(map[string]captured, len(files))
	for i := range files {
		if blob := fresh[i]; blob != nil {
			files[i].Content = *blob
		}
		if files[i].Kind == jail.Regular {
			b.captured[files[i].Path] = captured{files[i].Stamp, files[i].Content, files[i].Attributes}
		} else {
			files[i].Content = nil
		}
	}
	return files, omitted, nil
}

// RestoreFiles makes the work directory and /tmp hold files. It rewrites only those that
// differ, and leaves alone those that were omitted when they were captured.
func (b *Box) RestoreFiles(ctx context.Context, files []snapshot.File, omitted []string, chunks *store.Chunks) error {
	files = slices.Clone(files)
	contents := make(map[string]snapshot.File, len(files))
	for i, file := range files {
		contents[file.Path], files[i].Stamp = file, jail.Stamp{}
		if last, ok := b.captured[file.Path]; ok && last.stamp.Describes(file.Entry) && slices.EqualFunc(last.content, file.Content, samePiece) &&
			maps.Equal(last.attributes, file.Attributes) {
			files[i].Stamp = last.stamp
		}
	}
	reader := snapshot.NewReader(ctx, chunks)
	placed, err := b.place(b.jail().Disk, files, omitted, func(e jail.Entry) (io.ReadCloser, error) {
		return io.NopCloser(damagedAsMissing{reader.Open(contents[e.Path].Content)}), nil
	})
	b.captured = make(map[string]captured, len(placed))
	for _, entry := range placed {
		if entry.Kind == jail.Regular {
			entry.Stamp.AwaitNextTick()
			b.captured[entry.Path] = captured{entry.Stamp, contents[entry.Path].Content, contents[entry.Path].Attributes}
		}
	}
	return err
}

func samePiece(a, b *snapshot.Piece) bool { return *a == *b }

// damagedAsMissing has Disk.Match leave out a file whose chunks are damaged, and go on.
type damagedAsMissing struct{ io.Reader }

func (d damagedAsMissing) Read(p []byte) (int, error) {
	n, err := d.Reader.Read(p)
	if errors.Is(err, store.ErrDamagedChunk) {
		err = fs.ErrNotExist
	}
	return n, err
}

// place makes a disk hold files, and brings the ledger in step. It returns them as that disk has them.
func (b *Box) place(disk *jail.Disk, files []snapshot.File, omitted []string, content func(jail.Entry) (io.ReadCloser, error)) ([]jail.Entry, error) {
	entries, byPath := make([]jail.Entry, len(files)), make(map[string]snapshot.File, len(files))
	var total int64
	for i, file := range files {
		entries[i], byPath[file.Path] = file.Entry, file
		total += wholePages(file.Size)
	}
	if err := disk.Grant(total); err != nil {
		return nil, pool.Unavailable(err)
	}
	missing, err := disk.Match(entries, omitted, content)
	if err != nil {
		disk.Release(total)
		return nil, pool.Unavailable(err)
	}
	for _, file := range files {
		if disk.SetAttributes(jail.Path(file.Path), file.Attributes) != nil {
			b.Warn(file.Path + " has lost its extended attributes")
		}
	}
	for _, path := range missing {
		b.Warn(path + " was lost: its stored copy is missing or damaged")
	}
	for _, path := range omitted {
		b.Warn(strings.TrimPrefix(path, jail.WorkDir+"/") + " could not be saved or put back: " +
			"it can't be read, is nested too deeply, or is a sparse file larger than the room in the work directory")
	}

	placed, _ := disk.Entries()
	l := &b.files
	l.mu.Lock()
	defer l.mu.Unlock()
	l.known, l.granted, l.written = map[string]jail.FileInfo{}, map[string]int64{}, 0
	var given int64
	for _, entry := range placed {
		file := byPath[entry.Path]
		name, _ := entry.WorkName()
		if file.Delivered {
			l.known[name] = entry.Stamp.FileInfo
		}
		if file.Version != "" {
			l.versions[name] = file.Version
		}
		if size := wholePages(entry.Size); file.Given && given+size <= b.services.UploadBytes {
			l.granted[name], given = size, given+size
		} else {
			l.written += size
		}
	}
	// What the code made stays within its quota, unless that has been lowered since.
	return placed, pool.Unavailable(disk.Grant(given + max(0, l.written-(disk.Size()-disk.Granted())) - disk.Granted()))
}

// moveTo gives the box a new jail. If it had one, that has died with the warden, or
// its files leave no memory for an interpreter; the server's descriptor keeps its
// disk readable.
func (b *Box) moveTo(fresh *pool.Sandbox) error {
	b.moving.Lock()
	defer b.moving.Unlock()
	if b.sandbox != nil {
		old := b.jail().Disk
		files, omitted := b.files.list(old)
		open := func(e jail.Entry) (io.ReadCloser, error) {
			file, err := old.OpenEntry(e)
			if err != nil {
				return nil, os.ErrNotExist
			}
			return file, nil
		}
		if _, err := b.place(fresh.Group.Jail.Disk, files, omitted, open); err != nil {
			return err
		}
		// One that can't be mounted has been deleted, and whoever asks for it is told so.
		maps.DeleteFunc(b.mounts, func(name, hostPath string) bool { return fresh.Group.Jail.Attach(name, hostPath) != nil })
		for flavour := range b.processes {
			b.lost[flavour] = true
		}
		b.leaveJail()
	}
	b.sandbox = fresh
	return nil
}
