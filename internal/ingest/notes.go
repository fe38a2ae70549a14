package ingest

import "glovebox/internal/store"

// note is something that the importer decided or left out.
type note struct {
	Text string `json:"text"`
	// Gist says the same with no value, count or row number from the file.
	Gist string `json:"gist"`
	// Column is the one column that the note names, if it names any.
	Column string `json:"column"`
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
