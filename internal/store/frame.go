package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"
)

// Frame describes an immutable Arrow IPC file.
type Frame struct {
	ID          string   `json:"id"`
	Description string   `json:"description"`
	Rows        int64    `json:"rows"`
	Columns     []Column `json:"columns"`
	Origin      Origin   `json:"origin"`
	Notes       []string `json:"notes" doc:"What the importer decided or left out, in this frame or in those that it was made from."`
	// Lineage is inherited by whatever is derived from the frame.
	Lineage Lineage `json:"-"`
	// Query is set if SQL made the frame.
	Query   Query     `json:"-"`
	Created time.Time `json:"created_at,omitzero"`
}

// Query is what it takes, beside the frame's Origin, to run its SQL again.
type Query struct {
	Role      string              `json:"role,omitempty"`
	Variables map[string][]string `json:"variables,omitempty"`
	// Frames are the ids of those that the SQL read, by their names in it.
	Frames map[string]string `json:"frames,omitempty"`
}

// Column is a column as it appears in JSON, CSV and reports.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Origin says where a frame came from.
type Origin struct {
	Kind string `json:"kind" enum:"file,sql,code"`
	Name string `json:"name,omitempty" doc:"The file and sheet, or the datasource."`
	Text string `json:"text,omitempty" doc:"The SQL or the code."`
}

// Lineage is what restricts the use of data.
type Lineage struct {
	Scope Scope `json:"scope,omitempty"`
	// Confidential data comes from a datasource. A sandbox that holds any gets no network.
	Confidential bool `json:"confidential,omitempty"`
}

// A frame's data is an object of its own, so that a sandbox can map it.
const dataSuffix = ".arrow"

type frameHeader struct {
	Description  string   `json:"description"`
	Rows         int64    `json:"rows"`
	Columns      []Column `json:"columns"`
	Origin       Origin   `json:"origin"`
	Notes        []string `json:"notes,omitempty"`
	Confidential bool     `json:"confidential,omitempty"`
	Query        Query    `json:"query,omitzero"`
}

// PutFrame stores data, which it consumes, as a frame with a new ID, until it is deleted.
func (s *Store) PutFrame(ctx context.Context, o Owner, data *Staged, f Frame) (Frame, error) {
	defer data.Discard()
	h := s.newFrameHeader(o, f)
	upload := Upload{Key: h.key() + dataSuffix, Path: data.Name()}
	r, err := s.put(ctx, h, strings.NewReader(""), upload)
	if err != nil {
		return Frame{}, err
	}
	if s.cache != nil {
		// A new frame is about to be loaded. If this fails, it is downloaded then.
		_, _ = s.cache.add(upload.Key, data, false)
	}
	return describeFrame(r), nil
}

func (s *Store) newFrameHeader(o Owner, f Frame) header {
	h := s.newHeader(frameKind, o, f.Lineage.Scope)
	h.Frame = &frameHeader{
		Description: f.Description, Rows: f.Rows, Columns: append([]Column{}, f.Columns...),
		Origin: f.Origin, Notes: f.Notes, Confidential: f.Lineage.Confidential, Query: f.Query,
	}
	return h
}

// Frame describes a frame.
func (s *Store) Frame(ctx context.Context, c Caller, id string) (Frame, error) {
	r, err := s.get(ctx, c, frameKind, id)
	if err != nil {
		return Frame{}, err
	}
	return describeFrame(r), nil
}

// Frames visits a page of the frames that c reaches, newest first. It returns the
// next page's cursor, which is empty after the last.
func (s *Store) Frames(ctx context.Context, c Caller, page Page, visit func(Frame) error) (string, error) {
	return s.list(ctx, c, frameKind, page, func(r *record) error { return visit(describeFrame(r)) })
}

// FramePath returns a local, world-readable file with the frame's data. Open or
// mount it promptly, and ask again next time: it may be a copy in a cache.
func (s *Store) FramePath(ctx context.Context, c Caller, id string) (path string, err error) {
	if _, err := s.get(ctx, c, frameKind, id); err != nil {
		return "", err
	}
	key := frameKind.key(c.Owner, id) + dataSuffix
	if t := s.temporaryFrame(frameKind.key(c.Owner, id)); t != nil {
		path = t.path
	} else if local, isLocal := s.backend.(disk); isLocal {
		path = local.path(key)
		_, err = os.Stat(path)
	} else {
		path, err = s.cache.fetch(ctx, key, s.download)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", frameKind.notFound(id)
	}
	return path, err
}

// OpenFrame opens the frame's data. Unlike FramePath, it needs no room on the disk.
func (s *Store) OpenFrame(ctx context.Context, c Caller, id string) (io.ReadSeekCloser, error) {
	r, err := s.get(ctx, c, frameKind, id)
	if err != nil {
		return nil, err
	}
	if t := s.temporaryFrame(r.key()); t != nil {
		return os.Open(t.path)
	}
	data, _, err := s.backend.Open(ctx, r.key()+dataSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, frameKind.notFound(id)
	}
	return data, err
}

// DeleteFrame removes a frame. A sandbox that has it mapped is not disturbed.
func (s *Store) DeleteFrame(ctx context.Context, c Caller, id string) error {
	if err := s.remove(ctx, c, frameKind, id); err != nil {
		return err
	}
	s.cache.drop(frameKind.key(c.Owner, id))
	return nil
}

func describeFrame(r *record) Frame {
	return Frame{
		ID: r.ID, Description: r.Frame.Description, Rows: r.Frame.Rows, Columns: r.Frame.Columns,
		Origin: r.Frame.Origin, Notes: append([]string{}, r.Frame.Notes...),
		Lineage: Lineage{Scope: r.Scope, Confidential: r.Frame.Confidential},
		Query:   r.Frame.Query, Created: r.Created,
	}
}

// Absorb adds the restrictions of other data. It reports false, and changes
// nothing, if the two belong to different scopes and so must not meet.
func (l *Lineage) Absorb(other Lineage) bool {
	if other.Scope != "" {
		if l.Scope != "" && l.Scope != other.Scope {
			return false
		}
		l.Scope = other.Scope
	}
	l.Confidential = l.Confidential || other.Confidential
	return true
}
