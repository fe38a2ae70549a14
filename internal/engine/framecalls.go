package engine

import (
	"context"
	"io"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

const (
	// maxRowsJSON bounds a frame that is sent to JavaScript, which is near the
	// longest string that V8 can hold.
	maxRowsJSON        = 256 << 20
	maxDescriptionSize = 4 << 10
)

// loadFrame answers load_dataframe: with the path of a mounted Arrow file, or by writing rows as JSON.
func (r *run) loadFrame(ctx context.Context, name, format string, rows io.Writer) (path string, err error) {
	id, err := r.box.UseFrame(ctx, name)
	if err != nil {
		return "", err
	}
	e, c := r.engine, r.box.Caller()
	if format == "json" {
		task, err := e.exportTask(ctx, c, id, Export{Format: format}, rows)
		if err != nil {
			return "", err
		}
		task.MaxOutputBytes = min(maxRowsJSON, int64(r.request.MemoryMB)<<20)
		return "", e.runTask(ctx, c.Owner, task, nil)
	}
	hostPath, err := e.store.FramePath(ctx, c, id)
	if err != nil {
		return "", err
	}
	return r.box.Mount(id, hostPath)
}

// incomingFrame gathers what a guest sends ahead of save_frame. A failure waits
// for that call, since the chunks get no reply.
type incomingFrame struct {
	data  *store.Staged
	err   error
	total int64 // of all the frames of this run
}

func (f *incomingFrame) write(e *Engine, chunk *io.LimitedReader) {
	if f.total += chunk.N; f.total > e.limits.UploadBytes {
		f.err = fault.TooLarge.Errorf("the frames saved by one run are above the limit of %d bytes", e.limits.UploadBytes)
	}
	if f.err == nil && f.data == nil {
		if f.data, f.err = e.store.Stage(); f.err == nil {
			f.data.WriteBehind()
		}
	}
	if f.err == nil {
		_, f.err = f.data.ReadFrom(chunk)
	}
}

func (f *incomingFrame) reset() {
	if f.data != nil {
		f.data.Discard()
	}
	f.data, f.err = nil, nil
}

// saveFrame answers save_dataframe.
func (r *run) saveFrame(ctx context.Context, name, description, format string) (id string, err error) {
	defer r.frame.reset()
	e, owner, data := r.engine, r.box.Caller().Owner, r.frame.data
	switch {
	case r.frame.err != nil:
		return "", r.frame.err
	case data == nil:
		return "", fault.Invalid.Errorf("the frame has no data")
	case len(r.execution.Frames) >= e.limits.Frames:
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
		Origin:      store.Origin{Kind: "code", Text: r.input.origin},
		Notes:       r.box.Notes(),
		Lineage:     r.box.Lineage(),
	}
	if err := e.describeFrame(ctx, owner, task, &frame); err != nil {
		return "", err
	}
	if r.request.Transient {
		var release func()
		if frame, release, err = e.store.PutTemporaryFrame(ctx, owner, data, frame); err == nil {
			r.box.OnClose(release)
		}
	} else {
		frame, err = e.store.PutFrame(ctx, owner, data, frame)
	}
	if err != nil {
		return "", err
	}
	r.box.GrantSaved(frame.ID, frame)
	r.execution.Frames = append(r.execution.Frames, frame)
	if name != "" {
		r.nameFrame(clip(name, maxNameSize), frame)
	}
	return frame.ID, nil
}

func (r *run) nameFrame(name string, frame store.Frame) {
	if r.execution.FrameNames == nil {
		r.execution.FrameNames = map[string]string{}
	}
	r.execution.FrameNames[frame.ID] = name
	if r.request.NameFrame != nil {
		name = r.request.NameFrame(name)
	}
	r.box.GrantSaved(name, frame)
}
