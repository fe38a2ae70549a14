package engine

import (
	"context"
	"io"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// Export says how to write out a frame.
type Export struct {
	// Format is json (a list of records), csv, xlsx, arrow, parquet, pickle or columns.
	Format string
	// Offset rows are skipped. MaxRows, unless zero, takes only the first of the rest.
	Offset, MaxRows int
}

// ExportFrame writes a frame to w. The server never decodes one: a sandbox that
// has run no user's code does.
func (e *Engine) ExportFrame(ctx context.Context, c store.Caller, id string, x Export, w io.Writer) error {
	if x == (Export{Format: "arrow"}) {
		return e.copyFrame(ctx, c, id, w)
	}
	task, err := e.exportTask(ctx, c, id, x, w)
	if err != nil {
		return err
	}
	return e.RunTask(ctx, c.Owner, task, nil)
}

func (e *Engine) copyFrame(ctx context.Context, c store.Caller, id string, w io.Writer) error {
	file, err := e.store.OpenFrame(ctx, c, id)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

func (e *Engine) exportTask(ctx context.Context, c store.Caller, id string, x Export, w io.Writer) (Task, error) {
	frame, err := e.store.Frame(ctx, c, id)
	if err != nil {
		return Task{}, err
	}
	path, err := e.store.FramePath(ctx, c, id)
	return Task{
		Name:   "frame_export",
		Params: map[string]any{"format": x.Format, "offset": x.Offset, "max_rows": x.MaxRows, "description": frame.Description},
		Inputs: map[string]string{"frame": path},
		Output: func(string) (io.Writer, error) { return w, nil },
	}, err
}

// AdoptFrame has an Arrow IPC file validated, and stores it with its rows and columns filled in.
func (e *Engine) AdoptFrame(ctx context.Context, o store.Owner, data *store.Staged, f store.Frame) (store.Frame, error) {
	check := Task{Name: "frame_check", Inputs: map[string]string{"frame": data.Name()}}
	err := e.admitted(ctx, o, func() error { return e.describeFrame(ctx, o, check, &f) })
	if err != nil {
		return f, err
	}
	return e.store.PutFrame(ctx, o, data, f)
}

func (e *Engine) describeFrame(ctx context.Context, o store.Owner, task Task, f *store.Frame) error {
	var shape struct {
		Rows    int64          `json:"rows"`
		Columns []store.Column `json:"columns"`
	}
	if err := e.runTask(ctx, o, task, &shape); err != nil {
		return err
	}
	if shape.Rows < 0 {
		return fault.Invalid.Errorf("the frame has %d rows", shape.Rows)
	}
	f.Rows, f.Columns = shape.Rows, append([]store.Column{}, shape.Columns...)
	return nil
}
