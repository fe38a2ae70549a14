package ingest

import (
	"slices"
	"strings"

	"glovebox/internal/store"
)

// note is something that the importer decided or left out.
type note struct {
	Text string `json:"text"`
	// Gist says the same with no value, count or row number from the file.
	Gist string `json:"gist"`
	// Column is the one column that the note names, if it names any.
	Column string `json:"column"`
}

// annotate gives each frame its notes. They name the file, since they pass to frames that are made from several.
func (c *Conversion) annotate(fileName string) {
	c.Warnings = []string{}
	for _, n := range c.notes {
		c.Warnings = append(c.Warnings, n.Text)
	}
	for i := range c.Tables {
		table := &c.Tables[i]
		place := ""
		if len(c.Tables) > 1 {
			place = "In " + strings.TrimPrefix(table.Frame.Origin.Name, fileName+", ") + ": "
		}
		for _, n := range table.notes {
			c.Warnings = append(c.Warnings, place+n.Text)
		}
		table.notes = slices.Concat(c.notes, table.notes)
		for _, n := range table.notes {
			table.Frame.Notes = append(table.Frame.Notes, table.Frame.Origin.Name+": "+n.Text)
		}
	}
}

// NotesUnderRole returns the table's notes for a reader who may see only some of
// its rows and columns. They quote no cell, and name no other column.
func (t Table) NotesUnderRole(visible func(column string) bool) []string {
	var gists []string
	for _, n := range t.notes {
		if n.Column == "" || visible(n.Column) {
			gists = append(gists, t.Name+": "+n.Gist)
		}
	}
	return store.JoinNotes(gists)
}
