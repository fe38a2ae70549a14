package report

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/store"
)

const maxFrames = 100

var errTooMuchData = fault.TooLarge.Errorf("too much data for a report")

// reference is a call of load_dataframe.
type reference struct {
	Name         string
	Line, Column int
}

// loadedFrame is a frame that goes in the report.
type loadedFrame struct {
	store.Frame
	// Names are those by which the code loads it.
	Names []string
	// Slot names its file in the draft's directory, and its element in the page.
	Slot string
	// exported is all of its data, and kept what goes in the file.
	exported []byte
	kept     table
}

// findFrames resolves the code's references, and returns a diagnostic for each that names no frame.
func (d *draft) findFrames(ctx context.Context) (Diagnostics, error) {
	if len(d.inspection.References) > maxFrames {
		return Diagnostics{{Kind: "frame", Message: fmt.Sprintf("the report loads more than %d frames", maxFrames), Suggestion: "join them first"}}, nil
	}
	var unknown Diagnostics
	for _, ref := range d.inspection.References {
		frame, err := d.store.Frame(ctx, d.caller, cmp.Or(d.spec.Frames[ref.Name], ref.Name))
		if fault.KindOf(err) == fault.NotFound {
			unknown = append(unknown, d.noSuchFrame(ref))
			continue
		}
		if err != nil {
			return nil, err
		}
		scope := frame.Lineage.Scope
		if d.scope = cmp.Or(d.scope, scope); scope != "" && scope != d.scope {
			return nil, fault.Forbidden.Errorf("the frame %q was made under another role, or other variables, than the report's other frames", ref.Name)
		}
		at := slices.IndexFunc(d.frames, func(known loadedFrame) bool { return known.ID == frame.ID })
		if at < 0 {
			at = len(d.frames)
			d.frames = append(d.frames, loadedFrame{Frame: frame, Slot: fmt.Sprint("frame-", at)})
		}
		d.frames[at].Names = append(d.frames[at].Names, ref.Name)
	}
	return unknown, nil
}

func (d *draft) noSuchFrame(ref reference) Diagnostic {
	found := Diagnostic{Kind: "frame", Message: fmt.Sprintf("no frame %q", ref.Name), Line: ref.Line, Column: ref.Column}
	switch id, named := d.spec.Frames[ref.Name]; {
	case named:
		found.Suggestion = fmt.Sprintf("it stands for %q, which doesn't exist or was deleted", id)
	case len(d.spec.Frames) > 0:
		found.Suggestion = "the frames are " + strings.Join(slices.Sorted(maps.Keys(d.spec.Frames)), ", ")
	default:
		found.Suggestion = "load a frame by its id, or name it in frames"
	}
	return found
}

// exportFrames writes each frame's columns as JSON, within the limit on them all.
func (d *draft) exportFrames(ctx context.Context) error {
	room := d.options.MaxDataBytes
	for i := range d.frames {
		frame := &d.frames[i]
		err := d.exportFrame(ctx, frame, &room)
		if fault.KindOf(err) == fault.TooLarge {
			return fault.TooLarge.Errorf("%w", Diagnostics{{
				Kind: "frame",
				Message: fmt.Sprintf("%q has %d rows of %d columns, which takes the report's data past the limit of %.3g MiB (reports.max_data); aggregate first",
					frame.Names[0], frame.Rows, len(frame.Columns), float64(d.options.MaxDataBytes)/(1<<20)),
				Suggestion: "group or filter it in SQL or Python, and load that smaller frame",
			}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) exportFrame(ctx context.Context, frame *loadedFrame, room *int64) error {
	// No cell takes less than a digit and a comma.
	if frame.Rows*int64(max(1, len(frame.Columns)))*2 > *room {
		return errTooMuchData
	}
	var data bytes.Buffer
	err := d.engine.ExportFrame(ctx, d.caller, frame.ID, engine.Export{Format: "columns"}, boundedWriter{&data, room})
	if *room < 0 {
		return errTooMuchData
	} else if err != nil {
		return err
	}
	frame.exported = quoteLongIntegers(data.Bytes())
	path := filepath.Join(d.dataDir, frame.Slot)
	// The sandbox may run as another user.
	return store.ExplainFull(errors.Join(os.WriteFile(path, frame.exported, 0o600), os.Chmod(path, 0o644)))
}

type boundedWriter struct {
	io.Writer
	room *int64
}

func (w boundedWriter) Write(p []byte) (int, error) {
	if *w.room -= int64(len(p)); *w.room < 0 {
		return 0, errTooMuchData
	}
	return w.Writer.Write(p)
}
