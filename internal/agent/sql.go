package agent

import (
	"context"
	"strings"

	"glovebox/internal/datasource"
)

// ExecuteSQL returns the tool that runs a query and keeps its result as a frame.
func ExecuteSQL() Tool {
	type arguments struct {
		SQL         string `json:"sql" jsonschema:"One SELECT statement."`
		Name        string `json:"name,omitempty" jsonschema:"A short name for the resulting frame."`
		Description string `json:"description,omitempty" jsonschema:"What the result holds, in a few words."`
		Datasource  string `json:"datasource,omitempty" jsonschema:"Only if there are several."`
	}
	return NewTool("execute_sql", toolPrompt("execute_sql"), func(ctx context.Context, w *Workspace, a arguments) (Result, error) {
		view, err := w.viewFor(ctx, a.Datasource, a.SQL)
		if err != nil {
			return Result{}, err
		}
		result, err := view.Query(ctx, w.tablesIn(view, a.SQL), a.SQL, a.Description)
		if err != nil {
			return Result{}, err
		}
		frame := w.Add(a.Name, result.Frame)
		text := "Saved " + w.Describe(ctx, frame)
		if frame.Rows == 0 {
			text += "\nNo row matched. If that is unexpected, loosen the filter, or check its values with show_table."
		}
		return Result{Text: text, Frames: []Frame{frame}}, nil
	})
}

// tablesIn returns the frames by the names that text may use. Models write the id
// that save_dataframe gave them, and "from sales" for sales.csv, so that works
// too where no table could be meant.
func (w *Workspace) tablesIn(view *datasource.View, text string) map[string]string {
	ids := w.Frames()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, frame := range w.frames {
		if strings.Contains(text, frame.ID) {
			ids[frame.ID] = frame.ID
		}
		stem := strings.TrimPrefix(frame.Name, framePrefix)
		if view.Name() == "" && frame.Origin.Kind == "file" && stem != "" && !w.has(stem) {
			ids[stem] = frame.ID
		}
	}
	return ids
}
