package engine

import (
	"bytes"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/jail"
	"glovebox/internal/store"
)

const (
	// maxRowsJSON bounds a frame that is sent to JavaScript, which is near the
	// longest string that V8 can hold.
	maxRowsJSON        = 256 << 20
	maxDescriptionSize = 4 << 10
	maxOriginSize      = 16 << 10
)

// loadFrame answers load_dataframe.
func (j *job) loadFrame(name, format string) (guest.Reply, error) {
	id, ok := j.frames[name]
	if !ok {
		return guest.Reply{}, fault.NotFound.Errorf("there is no frame %.100q; %s", name, j.listFrames())
	}
	ctx, e := j.supervisor.ctx, j.engine
	frame, err := e.store.Frame(ctx, j.caller(), id)
	if err != nil {
		return guest.Reply{}, err
	}
	j.notes = store.JoinNotes(j.notes, frame.Notes)
	if format == "json" {
		var rows bytes.Buffer
		task, err := e.exportTask(ctx, j.caller(), id, Export{Format: format}, &rows)
		if err == nil {
			task.MaxOutputBytes = min(maxRowsJSON, int64(j.request.MemoryMB)<<20)
			err = e.runTask(ctx, task, nil)
		}
		return guest.Reply{Body: rows.Bytes()}, err
	}
	// Asked for even if it is mounted, so that a deleted frame stays deleted.
	hostPath, err := e.store.FramePath(ctx, j.caller(), id)
	if err == nil && !j.attached[id] {
		err = unavailable(j.box.jail.Attach(id, hostPath))
		j.attached[id] = err == nil
	}
	return guest.Reply{Path: path.Join(jail.DataDir, id)}, err
}

func (w *workspace) listFrames() string {
	const most = 50
	names := maps.Clone(w.frames)
	for name, id := range w.frames {
		if name != id {
			delete(names, id)
		}
	}
	list := slices.Sorted(maps.Keys(names))
	switch {
	case len(list) == 0:
		return "this sandbox has no frames"
	case len(list) > most:
		list = append(list[:most], "…")
	}
	return "this sandbox has " + strings.Join(list, ", ")
}

// incomingFrame gathers what a guest sends ahead of save_frame. A failure waits
// for that call, since the chunks get no reply.
type incomingFrame struct {
	data  *store.Staged
	err   error
	total int64 // of all the frames of this run
}

func (f *incomingFrame) write(e *Engine, chunk []byte) {
	if f.total += int64(len(chunk)); f.total > e.limits.UploadBytes {
		f.err = fault.TooLarge.Errorf("the frames saved by one run are above the limit of %d bytes", e.limits.UploadBytes)
	}
	if f.err == nil && f.data == nil {
		if f.data, f.err = e.store.Stage(); f.err == nil {
			f.data.WriteBehind()
		}
	}
	if f.err == nil {
		_, f.err = f.data.Write(chunk)
	}
}

func (f *incomingFrame) reset() {
	if f.data != nil {
		f.data.Discard()
	}
	f.data, f.err = nil, nil
}

// saveFrame answers save_dataframe.
func (j *job) saveFrame(description, format string) (id string, err error) {
	defer j.frame.reset()
	ctx, e, data := j.supervisor.ctx, j.engine, j.frame.data
	switch {
	case j.frame.err != nil:
		return "", j.frame.err
	case data == nil:
		return "", fault.Invalid.Errorf("the frame has no data")
	case len(j.execution.Frames) >= e.limits.Frames:
		return "", fault.TooLarge.Errorf("one run can save at most %d frames", e.limits.Frames)
	}
	task := Task{Name: "frame_check", Inputs: map[string]string{"frame": data.Name()}}
	if format == "json" {
		rows := data.Name()
		if data, err = e.store.Stage(); err != nil {
			return "", err
		}
		defer data.Discard()
		task = Task{
			Name: "frame_from_json", Inputs: map[string]string{"rows": rows},
			Output: func(string) (io.Writer, error) { return data, nil },
		}
	}
	frame := store.Frame{
		Description: clip(description, maxDescriptionSize),
		Origin:      store.Origin{Kind: "code", Text: clip(j.request.Code, maxOriginSize)},
		Notes:       j.notes,
		Lineage:     *j.lineage.Load(),
	}
	if err := e.describeFrame(ctx, task, &frame); err != nil {
		return "", err
	}
	if j.request.Transient {
		var release func()
		if frame, release, err = e.store.PutTemporaryFrame(ctx, j.owner, data, frame); err == nil {
			j.releases = append(j.releases, release)
		}
	} else {
		frame, err = e.store.PutFrame(ctx, j.owner, data, frame)
	}
	if err != nil {
		return "", err
	}
	j.frames[frame.ID] = frame.ID
	j.execution.Frames = append(j.execution.Frames, frame)
	return frame.ID, nil
}
