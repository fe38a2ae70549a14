package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"glovebox/internal/datasource"
)

const (
	maxMatches = 10
	// maxCatalogueBytes bounds a listing, so that a thousand tables don't fill a model's context.
	maxCatalogueBytes = 6000
	maxTableBytes     = 12_000
)

// ShowTable returns the tool that describes one table or frame, or lists them all.
func ShowTable() Tool {
	type arguments struct {
		Table      string `json:"table,omitempty" jsonschema:"A table or frame. Leave it out to list them all."`
		Datasource string `json:"datasource,omitempty" jsonschema:"Only if there are several."`
	}
	tool := NewTool("show_table", toolPrompt("show_table"), func(ctx context.Context, w *Workspace, a arguments) (Result, error) {
		if a.Table == "" && a.Datasource == "" {
			text, err := w.overview(ctx)
			return Result{Text: text}, err
		}
		view, err := w.viewFor(ctx, a.Datasource, a.Table)
		if err != nil {
			return Result{}, err
		}
		if a.Table == "" {
			text, err := listTables(ctx, view)
			return Result{Text: text}, err
		}
		table, err := view.Describe(ctx, w.tablesIn(view, a.Table), a.Table)
		return Result{Text: Trim(table.String(), maxTableBytes)}, err
	})
	tool.ReadOnly = true
	return tool
}

// SearchMetadata returns the tool that finds tables by their names, descriptions and values.
func SearchMetadata() Tool {
	type arguments struct {
		Query      string `json:"query" jsonschema:"A few words, or a value such as a city's name."`
		Datasource string `json:"datasource,omitempty" jsonschema:"Only if there are several."`
	}
	tool := NewTool("search_metadata", toolPrompt("search_metadata"), func(ctx context.Context, w *Workspace, a arguments) (Result, error) {
		matches, err := w.search(ctx, a.Datasource, a.Query)
		if err != nil {
			return Result{}, err
		}
		if len(matches) == 0 {
			return Result{Text: "Nothing matches. Try other words, or call show_table to list the tables."}, nil
		}
		found := make([]string, len(matches))
		for i, match := range matches {
			found[i] = match.String()
		}
		const next = "These tables match. Next, see one's columns with show_table, or query it with execute_sql."
		return Result{Text: paragraphs(Trim(paragraphs(found...), maxCatalogueBytes), next)}, nil
	})
	tool.ReadOnly = true
	return tool
}

// overview says what data there is: the frames, the files, and each datasource's tables.
func (w *Workspace) overview(ctx context.Context) (string, error) {
	const previewed, firstRows = 4, 3
	var parts []string
	frames := w.list()
	for _, frame := range frames {
		if len(frames) <= previewed {
			parts = append(parts, w.describe(ctx, frame, firstRows))
		} else {
			parts = append(parts, heading(frame))
		}
	}
	listed := Trim(paragraphs(parts...), maxTableBytes)
	parts = []string{listed, warnOfOutdated(w.Record().Frames, listed), w.describeFiles()}
	for _, view := range w.views {
		if view.Name() == "" {
			continue
		}
		tables, err := listTables(ctx, view)
		if err != nil {
			return "", err
		}
		parts = append(parts, tables)
	}
	return cmp.Or(paragraphs(parts...), "There are no tables or frames yet."), nil
}

// roleNotice keeps a model from calling one rep's sales the company's. It names no rule, which may use a hidden column.
func roleNotice(view *datasource.View, tables []datasource.Table) string {
	switch {
	case view.HasOwnLogin():
		return prompt("filtered", "any of these tables may be filtered")
	case slices.ContainsFunc(tables, func(t datasource.Table) bool { return t.Filtered }):
		return prompt("filtered", "the tables marked so are filtered")
	}
	return ""
}

// listTables gives as much as fits: tables with their columns, their names
// alone, or the first names and advice to search.
func listTables(ctx context.Context, view *datasource.View) (string, error) {
	tables, err := view.Tables(ctx, nil)
	if err != nil {
		return "", err
	}
	title := strings.TrimSpace(fmt.Sprintf("The datasource %s has %s. Its SQL dialect is %s. %s",
		view.Name(), count(len(tables), "table"), view.Dialect(), view.Description()))
	if notice := roleNotice(view, tables); notice != "" {
		title += "\n" + notice
	}
	var detailed, names strings.Builder
	listed := 0
	for _, table := range tables {
		columns := make([]string, len(table.Columns))
		for i, column := range table.Columns {
			columns[i] = column.Name
		}
		fmt.Fprintf(&detailed, "\n- %s(%s)", table.Name, strings.Join(columns, ", "))
		mark := ""
		if table.Filtered {
			mark = " [filtered]"
		}
		detailed.WriteString(mark)
		if table.Description != "" {
			detailed.WriteString(": " + OneLine(table.Description, maxCellRunes))
		}
		if names.Len() < maxCatalogueBytes/2 {
			names.WriteString("\n- " + table.Name + mark)
			listed++
		}
	}
	switch {
	case detailed.Len() <= maxCatalogueBytes:
		return title + detailed.String(), nil
	case listed == len(tables):
		return title + names.String(), nil
	}
	return fmt.Sprintf("%s%s\n… and %d more. Find them with search_metadata.", title, &names, len(tables)-listed), nil
}
