package snapshot

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"glovebox/internal/jail"
	"glovebox/internal/store"
)

// Code can give a file any bytes for a name or an attribute, and any time. JSON would change
// text that is not UTF-8, and has no form for a year past 9999. The raw fields hold such values.
type (
	storedState struct {
		State
		Files      []storedFile `json:"files"`
		RawOmitted [][]byte     `json:"raw_omitted,omitempty"`
	}
	storedFile struct {
		File
		RawPath       []byte      `json:"raw_path,omitempty"`
		RawTarget     []byte      `json:"raw_target,omitempty"`
		RawAttributes [][2][]byte `json:"raw_attributes,omitempty"` // names and values
		RawModified   *[2]int64   `json:"raw_modified,omitempty"`   // Unix seconds and nanoseconds
	}
)

func storeFile(file File) storedFile {
	stored := storedFile{File: file}
	if !utf8.ValidString(file.Path) || !utf8.ValidString(file.Target) {
		stored.RawPath, stored.RawTarget = []byte(file.Path), []byte(file.Target)
	}
	allText := true
	for name, value := range file.Attributes {
		allText = allText && utf8.ValidString(name) && utf8.ValidString(value)
	}
	if !allText {
		stored.Attributes = nil
		// In order, so that the same state is the same chunk.
		for _, name := range slices.Sorted(maps.Keys(file.Attributes)) {
			stored.RawAttributes = append(stored.RawAttributes, [2][]byte{[]byte(name), []byte(file.Attributes[name])})
		}
	}
	if year := file.Modified.Year(); year < 0 || year > 9999 {
		stored.Modified, stored.RawModified = time.Time{}, &[2]int64{file.Modified.Unix(), int64(file.Modified.Nanosecond())}
	}
	return stored
}

func (stored storedFile) restore() File {
	file := stored.File
	if stored.RawPath != nil {
		file.Path, file.Target = string(stored.RawPath), string(stored.RawTarget)
	}
	if stored.RawAttributes != nil {
		file.Attributes = jail.Attributes{}
		for _, pair := range stored.RawAttributes {
			file.Attributes[string(pair[0])] = string(pair[1])
		}
	}
	if t := stored.RawModified; t != nil {
		file.Modified = time.Unix(t[0], t[1]).UTC()
	}
	return file
}

// Encode adds s itself to the chunks.
func (s *State) Encode(chunks *store.Chunks) (Blob, error) {
	stored := storedState{State: *s, Files: make([]storedFile, len(s.Files))}
	for i, file := range s.Files {
		stored.Files[i] = storeFile(file)
	}
	if slices.ContainsFunc(s.Omitted, func(path string) bool { return !utf8.ValidString(path) }) {
		stored.Omitted = nil
		for _, path := range s.Omitted {
			stored.RawOmitted = append(stored.RawOmitted, []byte(path))
		}
	}
	text, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	w := NewWriter(chunks)
	blob := w.Begin()
	_, _ = w.ReadFrom(bytes.NewReader(text)) // Close has its error
	err = w.Close()
	return *blob, err
}

// Decode is the reverse of State.Encode. The empty Blob is a new box.
func Decode(ctx context.Context, chunks *store.Chunks, blob Blob) (*State, error) {
	if len(blob) == 0 {
		return &State{}, nil
	}
	var stored storedState
	if err := json.NewDecoder(NewReader(ctx, chunks).Open(blob)).Decode(&stored); err != nil {
		return nil, fmt.Errorf("reading a session's state: %w", err)
	}
	s := stored.State
	for _, file := range stored.Files {
		s.Files = append(s.Files, file.restore())
	}
	for _, path := range stored.RawOmitted {
		s.Omitted = append(s.Omitted, string(path))
	}
	return &s, nil
}
