package agent

import (
	"context"
	"strings"

	"glovebox/internal/datasource"
	"glovebox/internal/store"
)

// ExecuteSQL returns the tool that runs a query and keeps its result as a frame.
func ExecuteSQL() Tool {
	type arguments struct {
		SQL         string `json:"sql" jsonschema:"One SELECT statement."`
		Name        string `json:"name,omitempty" jsonschema:"A short name for the resulting frame. Give it again to replace that frame."`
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
		frames, text, err := w.AddResults(ctx, []store.Frame{result.Frame}, map[string]string{result.ID: a.Name})
		if result.Rows == 0 {
			text += "\nNo row matched. If that is unexpected, loosen the filter, or check its values with show_table."
		}
		return Result{Text: text, Frames: frames}, err
	})
}

// tablesIn returns the frames by the names that text may use. Models write the id that
// save_dataframe gave them, "from sales" for sales.csv, and a SQLite file's own names for its tables.
// The last two would turn a live query into one of DuckDB's if a column had such a name, so there they don't work.
func (w *Workspace) tablesIn(view *datasource.View, text string) map[string]string {
	ids, names := w.Frames(), w.Record().Frames
	taken := map[string]bool{}
	for name := range ids {
		taken[strings.ToLower(name)] = true
	}
	alias := func(name, id string) {
		if lower := strings.ToLower(name); view.Dialect() == "DuckDB" && name != "" && !taken[lower] {
			ids[name], taken[lower] = id, true
		}
	}
	for _, frame := range w.list() {
		if strings.Contains(text, frame.ID) {
			ids[frame.ID] = frame.ID
		}
		if frame.Origin.Kind == "file" {
			alias(strings.TrimPrefix(frame.Name, framePrefix), frame.ID)
		}
	}
	for _, f := range names {
		if ids[f.Name] == f.ID && frameName(f.Table) == f.Name {
			alias(f.Table, f.ID)
		}
	}
	return ids
}
