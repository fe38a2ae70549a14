// Package snapshot is the stored form of a box: its files, and each interpreter's
// variables. Those are a guest's bytes. They are made in the box, stored unread, and
// loaded only in a box of the same session, or of a branch of it.
//
// The JSON of these types is stored, so later releases must read it.
package snapshot

import "glovebox/internal/jail"

// State is a box at one moment.
type State struct {
	Files []File `json:"files"`
	// Omitted are the paths of what could not be read.
	Omitted []string `json:"omitted,omitempty"`
	// Variables are by the name of the language.
	Variables map[string]*Variables `json:"variables"`
	Grants    Grants                `json:"grants"`
}

// File is something in the work directory or in /tmp.
type File struct {
	jail.Entry
	Content    Blob            `json:"content,omitempty"`
	Attributes jail.Attributes `json:"attributes,omitempty"`
	// Given says that the owner put it there, so that it is outside the code's quota.
	Given bool `json:"given,omitempty"`
	// Delivered says that the owner has had it as it is, and Version under which id it last did.
	Delivered bool   `json:"delivered,omitempty"`
	Version   string `json:"version,omitempty"`
}

// Variables are one interpreter's, in parts that only its runner understands.
type Variables struct {
	Parts []Blob   `json:"parts"`
	Names []string `json:"names"`
	Lost  []string `json:"lost,omitempty"`  // those that could not be saved
	Cells int      `json:"cells,omitempty"` // how many the interpreter had been given
}

// Grants are what a box has been given besides files. A rollback takes none of it away.
type Grants struct {
	Frames   map[string]string   `json:"frames,omitempty"`
	Notes    []string            `json:"notes,omitempty"`
	Packages map[string][]string `json:"packages,omitempty"` // names, by ecosystem
}

// FileBytes returns the size of all the files.
func (s *State) FileBytes() (size int64) {
	for _, file := range s.Files {
		size += file.Size
	}
	return size
}

// AddChunks adds the names of all the chunks that s refers to.
func (s *State) AddChunks(names map[string]bool) {
	for _, file := range s.Files {
		file.Content.AddChunks(names)
	}
	for _, variables := range s.Variables {
		for _, part := range variables.Parts {
			part.AddChunks(names)
		}
	}
}
