package report

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/web"
)

const (
	renderMemoryMB = 1536
	maxTitleLength = 120
	maxWarnings    = 30
)

// draft is one report on its way through verification.
type draft struct {
	*Builder
	caller  store.Caller
	spec    Spec
	source  string
	dataDir string

	bundles    *kit
	sourceMap  string
	inspection inspection
	frames     []loadedFrame
	scope      store.Scope
	title      string
	warnings   []string
}

// inspection is the result of web/verify/inspect.ts, from a sandbox that ran none
// of the report's code. Even so, its parts go only inside the report's frame.
type inspection struct {
	Diagnostics Diagnostics
	References  []reference
	Bindings    json.RawMessage
	Icons       json.RawMessage
	Styles      string
	Bundle      string
	Program     string
}

func (d *draft) verify(ctx context.Context) error {
	if strings.TrimSpace(d.source) == "" {
		return Diagnostics{{Kind: "syntax", Message: "there is no code", Suggestion: "write a React component in JSX"}}.refuse("")
	}
	compiled, err := d.compiler.compile(ctx, transformation{Code: d.source})
	if err != nil {
		return err
	}
	d.sourceMap = compiled.SourceMap
	if d.bundles, err = d.loadKit(ctx); err != nil {
		return err
	}
	inspect := engine.Task{Name: web.InspectTask, Params: map[string]string{"code": compiled.Code, "sourceMap": d.sourceMap}}
	if err := d.runTask(ctx, inspect, &d.inspection); err != nil {
		return err
	}
	unknown, err := d.findFrames(ctx)
	if err != nil {
		return err
	}
	found := slices.Concat(d.inspection.Diagnostics, unknown)
	slices.SortStableFunc(found, func(a, b Diagnostic) int { return cmp.Compare(a.Line, b.Line) })
	if err := found.refuse(d.source); err != nil {
		return err
	}
	if err := d.exportFrames(ctx); err != nil {
		return err
	}
	return d.render(ctx)
}

// render runs the report's code. All that is taken from that sandbox is bounded
// text (diagnostics, warnings and a title), and a choice among the frames' columns.
func (d *draft) render(ctx context.Context) error {
	var frames []map[string]any
	for _, frame := range d.frames {
		frames = append(frames, map[string]any{"path": "/data/frames/" + frame.Slot, "names": frame.Names})
	}
	task := engine.Task{
		Name: web.RenderTask, Inputs: map[string]string{"frames": d.dataDir},
		Timeout: d.options.RenderTimeout, MemoryMB: renderMemoryMB,
		Params: map[string]any{
			"program": d.inspection.Program, "bindings": d.inspection.Bindings, "icons": d.inspection.Icons,
			"sourceMap": d.sourceMap, "frames": frames, "timeZone": d.spec.TimeZone, "locale": d.spec.Locale,
			// That leaves as long again for the second trial, and for opening the report in each.
			"exploreMS": d.options.RenderTimeout.Milliseconds() / 5,
		},
	}
	var rendering struct {
		Diagnostics Diagnostics
		Title       string
		Warnings    []string
		Columns     [][]string
	}
	err := d.runTask(ctx, task, &rendering)
	if err != nil {
		return d.blame(ctx, err)
	}
	if err := rendering.Diagnostics.refuse(d.source); err != nil {
		return err
	}
	if len(rendering.Columns) != len(d.frames) {
		return fmt.Errorf("the trial chose columns for %d of %d frames", len(rendering.Columns), len(d.frames))
	}
	for i := range d.frames {
		if d.frames[i].kept, err = keepColumns(d.frames[i].exported, rendering.Columns[i]); err != nil {
			return err
		}
	}
	d.title = cmp.Or(printable(d.spec.Title, maxTitleLength), printable(rendering.Title, maxTitleLength), "Report")
	for _, warning := range slices.Concat(d.spec.warnings, rendering.Warnings[:min(len(rendering.Warnings), maxWarnings)]) {
		d.warnings = append(d.warnings, printable(warning, maxTextLength))
	}
	return nil
}

// blame turns a render that never ended, ran out of memory or crashed into a diagnostic.
func (d *draft) blame(ctx context.Context, err error) error {
	if thrown, ok := errors.AsType[*engine.TaskError](err); ok {
		return Diagnostics{{Kind: "exception", Message: thrown.Cause.Name + ": " + thrown.Cause.Message}}.refuse(d.source)
	}
	kind := fault.KindOf(err)
	if ctx.Err() != nil || (kind != fault.Invalid && kind != fault.TooLarge) {
		return err
	}
	return Diagnostics{{
		Kind: "render", Message: "the report did not finish rendering: " + err.Error(),
		Suggestion: "look for an endless loop, or for work that is repeated for every row",
	}}.refuse(d.source)
}

func (d *draft) runTask(ctx context.Context, task engine.Task, result any) error {
	inputs := map[string]string{task.Name: filepath.Join(d.bundles.dir, task.Name)}
	maps.Copy(inputs, task.Inputs)
	task.Language, task.Inputs = engine.Node, inputs
	return d.engine.RunTask(ctx, d.caller.Owner, task, result)
}
