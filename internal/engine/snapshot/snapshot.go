// Package snapshot is the stored form of a box: its files, and each interpreter's
// variables. Those are a guest's bytes. They are made in the box, stored unread, and
// loaded only in a box of the same session, or of a branch of it.
//
// The JSON of these types is stored, so later releases must read it.
package snapshot

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"glovebox/internal/jail"
	"glovebox/internal/store"
)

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
	// These hold a path or a target that is not UTF-8, and that JSON would change.
	RawPath   []byte `json:"raw_path,omitempty"`
	RawTarget []byte `json:"raw_target,omitempty"`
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

// Encode adds s itself to the chunks.
func (s *State) Encode(chunks *store.Chunks) (Blob, error) {
	w := NewWriter(chunks)
	blob := w.Begin()
	stored := *s
	stored.Files = slices.Clone(s.Files)
	for i, file := range s.Files {
		if !utf8.ValidString(file.Path) || !utf8.ValidString(file.Target) {
			stored.Files[i].RawPath, stored.Files[i].RawTarget = []byte(file.Path), []byte(file.Target)
		}
	}
	text, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	_, _ = w.ReadFrom(bytes.NewReader(text)) // Close has its error
	err = w.Close()
	return *blob, err
}

// Decode is the reverse of State.Encode. The empty Blob is a new box.
func Decode(ctx context.Context, chunks *store.Chunks, blob Blob) (*State, error) {
	s := &State{}
	if len(blob) == 0 {
		return s, nil
	}
	if err := json.NewDecoder(NewReader(ctx, chunks).Open(blob)).Decode(s); err != nil {
		return nil, fmt.Errorf("reading a session's state: %w", err)
	}
	for i, file := range s.Files {
		if file.RawPath != nil {
			s.Files[i].Path, s.Files[i].Target = string(file.RawPath), string(file.RawTarget)
		}
	}
	return s, nil
}
