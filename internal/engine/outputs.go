package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"glovebox/internal/engine/box"
	"glovebox/internal/engine/process"
	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/store"
)

const (
	pngSignature = "\x89PNG\r\n\x1a\n"
	// heldBesideStore is the size up to which an inline output is not read back from the store.
	heldBesideStore = 4 << 20
)

// A delivery is a file that is in the Execution, and that a session won't offer again.
type delivery struct {
	box.Change
	id string
}

// addImage takes a picture from the code. One that can't be kept is a warning, and the code goes on.
func (r *run) addImage(ctx context.Context, running *process.Run, message *guest.Message) error {
	if r.request.DropOutputs {
		return nil
	}
	png := r.engine.budget.NewSpool()
	defer png.Close()
	r.imagesSeen++
	r.imageBytes += message.Body.N
	_, err := io.Copy(png, message.Body)
	signature := make([]byte, len(pngSignature))
	if _, short := png.ReadAt(signature, 0); message.Body.N == 0 && (short != nil || string(signature) != pngSignature) {
		return guest.Violation("an image is not a PNG")
	}

	x, limits, index := r.execution, r.engine.limits, NoImage
	image := Output{SavedAs: clip(message.SavedAs, 1024)}
	image.Name, image.MimeType = fmt.Sprintf("figure-%d.png", r.imagesSeen), "image/png"
	switch {
	case r.imagesSeen > limits.Images:
		if x.Truncated = true; r.imagesSeen == limits.Images+1 {
			r.warn("%s and any later images were not delivered: one run returns at most %d (limits.images)", image.Name, limits.Images)
		}
	case r.imageBytes > int64(limits.WorkDirMB)<<20:
		x.Truncated = true
		r.warn("%s was not delivered: one run's images may take %d MiB in all (limits.work_dir)", image.Name, limits.WorkDirMB)
	case err != nil:
		r.warn("%s was not delivered: %s", image.Name, r.explain(err))
	case message.Body.N > 0: // the process died in the middle of it
	case r.keep(&image, png.Reader(), "", func(content io.Reader) (store.Asset, error) {
		return r.engine.store.PutAsset(ctx, r.box.Caller(), image.Name, image.MimeType, content)
	}):
		index, x.Images = len(x.Images), append(x.Images, image)
		if r.request.Events != nil {
			running.FlushOutput() // what was printed before it goes first
			r.emit(Event{Image: &image})
		}
	}
	return r.displayImage(running, index, message.IsResult)
}

// collectFiles adds the files that the code has made or changed. Each that it leaves out is a warning.
func (r *run) collectFiles(ctx context.Context) {
	if r.request.DropOutputs || r.request.DropFiles {
		return
	}
	x, limit, again := r.execution, r.engine.limits.Files, ""
	if r.inSession {
		again = "; the session's next call will offer it again"
	}
	changes, unread := r.box.Changes()
	for _, dir := range unread {
		x.Truncated = true
		r.warn("any files in %s were not delivered: the directory can't be read, or is nested too deeply", dir)
	}
	if len(unread) == 0 { // or else a file may be there unseen
		x.Removed = r.removedInputs()
	}
	// Sparse files and hard links can add up to far more than the disk holds.
	room := r.box.DiskBytes()
	for _, change := range changes {
		switch dir := r.request.OutputDir; {
		case dir != "" && !strings.HasPrefix(change.Name, dir+"/"):
		case len(x.Files) >= limit:
			x.Truncated = true
			r.warn("%s was not delivered: one run returns at most %d files (limits.files)%s", change.Name, limit, again)
		case change.Size > room:
			r.cannotDeliver(change, "as a sparse file or a hard link, it takes the files past the work directory's size")
		default:
			room -= change.Size
			r.addFile(ctx, change, again)
		}
	}
}

func (r *run) removedInputs() (names []string) {
	if len(r.input.files) == 0 {
		return nil
	}
	present := map[string]bool{}
	for _, file := range r.box.Files() {
		present[file.Name] = true
	}
	for _, file := range r.input.files {
		if name := path.Clean(file.name); !present[name] {
			names = append(names, name)
		}
	}
	return names
}

// cannotDeliver warns of a file that no later call could deliver either, and so only once.
func (r *run) cannotDeliver(change box.Change, why string) {
	if !change.Repeated {
		r.execution.Truncated = true
		r.warn("%s was not delivered: %s", change.Name, why)
	}
}

func (r *run) addFile(ctx context.Context, change box.Change, again string) {
	source, err := r.box.OpenChange(change)
	if errors.Is(err, fs.ErrPermission) {
		r.cannotDeliver(change, "its mode lets nobody read it")
	}
	if err != nil { // or else the code has removed it
		return
	}
	defer source.Close()
	var file Output
	file.Name, file.MimeType = strings.ToValidUTF8(change.Name, "\ufffd"), MimeType(change.Name)
	st, c := r.engine.store, r.box.Caller()
	kept := r.keep(&file, io.NewSectionReader(source, 0, change.Size), again, func(content io.Reader) (store.Asset, error) {
		if !r.inSession {
			return st.PutAsset(ctx, c, file.Name, file.MimeType, content)
		}
		return st.PutFileVersion(ctx, c, file.Name, file.MimeType, change.Replaces, content)
	})
	if kept {
		r.execution.Files = append(r.execution.Files, file)
	}
	if kept && (file.ID != "" || r.request.Transient) {
		r.delivered = append(r.delivered, delivery{change, file.ID})
	}
}

// keep stores an output with put. If the caller takes content, then what is not
// stored stays with the Execution. It reports whether the output can be opened.
func (r *run) keep(o *Output, content *io.SectionReader, again string, put func(io.Reader) (store.Asset, error)) bool {
	var refusal error
	if !r.request.Transient {
		var asset store.Asset
		if asset, refusal = put(content); refusal == nil {
			st, c := r.engine.store, r.box.Caller()
			o.Asset, o.open = asset, func(ctx context.Context) (io.ReadCloser, error) { return st.OpenAsset(ctx, c, asset.ID) }
			// A reply that has begun can't report that the store has failed. What is held can't fail.
			if r.request.Inline && content.Size() <= heldBesideStore {
				_ = r.hold(o, content) // without room for it, the store has it
			}
			return true
		}
	}
	err := refusal
	if r.request.Transient || r.request.Inline && fault.KindOf(refusal) != fault.Forbidden {
		err = r.hold(o, content)
	}
	if err != nil {
		r.warn("%s was not delivered: %s%s", o.Name, r.explain(err), again)
		return false
	}
	if refusal != nil {
		r.warn("%s has its content but no URL: %s%s", o.Name, r.explain(refusal), again)
	}
	return true
}

// hold keeps an output's content with the Execution.
func (r *run) hold(o *Output, content *io.SectionReader) error {
	held, err := r.execution.content.Append(io.NewSectionReader(content, 0, content.Size()))
	if err != nil {
		return err
	}
	o.Size = held.Size()
	o.open = func(context.Context) (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(held, 0, held.Size())), nil
	}
	return nil
}

// deleteUnreported removes what a run stored before it ended in an error, since
// nobody has its ids. A session's code may hold those of its frames, and a stream
// has sent its images.
func (r *run) deleteUnreported(ctx context.Context) {
	if r.box == nil || r.request.Transient {
		return
	}
	// What can't be deleted now is in the owner's lists.
	ctx = context.WithoutCancel(ctx)
	st, c, x := r.engine.store, r.box.Caller(), r.execution
	for _, file := range x.Files {
		_ = st.DeleteAsset(ctx, c, file.ID)
	}
	if r.request.Events == nil {
		for _, image := range x.Images {
			_ = st.DeleteAsset(ctx, c, image.ID)
		}
	}
	if !r.inSession {
		for _, frame := range x.Frames {
			_ = st.DeleteFrame(ctx, c, frame.ID)
		}
	}
}
