package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"glovebox/internal/engine"
)

// How much a model is shown. A year by month fits in a preview; a table doesn't.
const (
	previewRows     = 15
	previewColumns  = 24
	maxPreviewBytes = 4000
	maxNotesBytes   = 2000
	maxCellRunes    = 80
	maxOutputBytes  = 6000
	maxErrorBytes   = 4000
)

// Describe tells a model of a frame: its name, size, columns, notes and first rows.
func (w *Workspace) Describe(ctx context.Context, f Frame) string {
	return w.describe(ctx, f, previewRows)
}

func (w *Workspace) describe(ctx context.Context, f Frame, rows int) string {
	if f.Rows == 0 {
		return heading(f)
	}
	table, shown, err := w.preview(ctx, f, rows)
	switch {
	case err != nil:
		// The frame is usable all the same.
		return heading(f) + "\nIts rows can't be previewed."
	case int64(shown) < f.Rows:
		return fmt.Sprintf("%s\nThe first %s:\n%s", heading(f), count(shown, "row"), table)
	}
	return heading(f) + "\n" + table
}

func heading(f Frame) string {
	columns := make([]string, len(f.Columns))
	for i, column := range f.Columns {
		columns[i] = fmt.Sprintf("%s (%s)", column.Name, column.Type)
	}
	about := ""
	if f.Description != "" {
		about = ", " + OneLine(f.Description, 2*maxCellRunes)
	}
	text := fmt.Sprintf("frame %s: %s%s\nColumns: %s", f.Name, count(f.Rows, "row"), about, Trim(strings.Join(columns, ", "), maxPreviewBytes))
	if len(f.Notes) > 0 {
		text += "\nNotes on how its data was read:\n- " + Trim(strings.Join(f.Notes, "\n- "), maxNotesBytes)
	}
	return text
}

// preview returns the first rows as a Markdown table, and how many of them fit.
func (w *Workspace) preview(ctx context.Context, f Frame, rows int) (table string, shown int, err error) {
	var exported bytes.Buffer
	if err := w.services.Engine.ExportFrame(ctx, w.Caller(), f.ID, engine.Export{Format: "columns", MaxRows: rows}, &exported); err != nil {
		return "", 0, err
	}
	var head struct{ Data [][]json.RawMessage }
	if err := json.Unmarshal(exported.Bytes(), &head); err != nil {
		return "", 0, err
	}
	width := min(len(head.Data), len(f.Columns), previewColumns)
	line := func(cell func(column int) string) string {
		cells := make([]string, width)
		for column := range cells {
			cells[column] = strings.ReplaceAll(OneLine(cell(column), maxCellRunes), "|", `\|`)
		}
		return "| " + strings.Join(cells, " | ") + " |"
	}
	for _, column := range head.Data {
		rows = min(rows, len(column))
	}
	table = line(func(column int) string { return f.Columns[column].Name })
	for ; shown < rows && len(table) < maxPreviewBytes; shown++ {
		table += "\n" + line(func(column int) string { return plain(head.Data[column][shown]) })
	}
	return table, shown, nil
}

// plain returns a JSON string without its quotes, and any other value as it is.
func plain(value json.RawMessage) string {
	var text string
	if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

// DescribeExecution tells a model what its code did, but for the frames that it saved.
func DescribeExecution(e *engine.Execution) string {
	parts := []string{trimOutput(e.Stdout, e.StdoutEnd, maxOutputBytes)}
	if e.Stderr != "" {
		parts = append(parts, "stderr:\n"+trimOutput(e.Stderr, e.StderrEnd, maxErrorBytes/2))
	}
	if result := plain(e.Result); result != "" && result != "null" {
		parts = append(parts, "Result: "+Trim(result, maxOutputBytes))
	}
	if e.Error != nil {
		parts = append(parts, Trim(e.Error.Text(), maxErrorBytes))
	}
	if e.Undone {
		parts = append(parts, "This call was undone: the variables and files are as they were before it. Try a lighter way, such as SQL, fewer columns or chunks.")
	}
	if e.Restarted {
		parts = append(parts, "The session restarted, so variables may be gone: make again any that you miss. Its files and frames are still there.")
	}
	if len(e.Lost) > 0 {
		parts = append(parts, "These variables could not be brought back: "+Trim(strings.Join(e.Lost, ", "), maxErrorBytes/2)+".")
	}
	if len(e.Images) > 0 {
		parts = append(parts, "Captured "+count(len(e.Images), "image")+".")
	}
	if len(e.Files) > 0 && !e.Undone {
		names := make([]string, len(e.Files))
		for i, file := range e.Files {
			names[i] = file.Name
		}
		parts = append(parts, "Wrote "+Trim(strings.Join(names, ", "), maxErrorBytes/2))
	}
	parts = append(parts, Trim(strings.Join(e.Warnings, "\n"), maxErrorBytes/2))
	return cmp.Or(paragraphs(parts...), "The code ran and printed nothing.")
}
