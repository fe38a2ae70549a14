package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"glovebox/internal/datasource"
	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/report"
	"glovebox/internal/store"
)

const (
	framePrefix  = "df_"
	maxNameRunes = 48
)

// Services are what the tools are built on.
type Services struct {
	Engine  *engine.Engine
	Store   *store.Store
	Reports *report.Builder
}

// WorkspaceOptions describe a new workspace.
type WorkspaceOptions struct {
	// Views are the datasources that the model may see, all under one role. The
	// first is the default. For frames alone, pass the view of no datasource.
	Views []*datasource.View
	// Frames maps short names to ids.
	Frames map[string]string
	// Unnamed are the ids of further frames, which are named after their files.
	Unnamed []string
	// SessionID is a Python session to go on with. Without one, the first
	// execute_python starts a session in a sandbox like Sandbox.
	SessionID string
	Sandbox   engine.Sandbox
}

// Frame is a frame with its name in a workspace. Models copy short names
// reliably, and ids not.
type Frame struct {
	Name string `json:"name"`
	store.Frame
}

// Workspace is what one conversation's tools work on: datasources, frames by
// name and one Python session. It is safe for concurrent use.
type Workspace struct {
	services Services
	views    []*datasource.View
	python   python

	mu     sync.Mutex
	frames []Frame
}

// NewWorkspace checks that the caller can reach all that o names.
func (s Services) NewWorkspace(ctx context.Context, o WorkspaceOptions) (*Workspace, error) {
	if len(o.Views) == 0 {
		return nil, errors.New("a workspace needs a view")
	}
	w := &Workspace{services: s, python: python{sandbox: o.Sandbox}}
	for _, view := range o.Views {
		w.views = append(w.views, view.ForModel())
	}
	for _, name := range slices.Sorted(maps.Keys(o.Frames)) {
		if name == "" {
			return nil, fault.Invalid.Errorf("frames: a name is empty")
		}
		frame, err := s.Store.Frame(ctx, w.Caller(), o.Frames[name])
		if err != nil {
			return nil, err
		}
		w.frames = append(w.frames, Frame{name, frame})
	}
	for _, id := range o.Unnamed {
		frame, err := s.Store.Frame(ctx, w.Caller(), id)
		if err != nil {
			return nil, err
		}
		name := ""
		if frame.Origin.Kind == "file" {
			name, _, _ = strings.Cut(strings.ToLower(frame.Origin.Name), ".")
		}
		w.Add(name, frame)
	}
	if o.SessionID != "" {
		if err := w.resumeSession(ctx, o.SessionID); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// Caller is whom the workspace works for, under its role. Every tool reaches the store and the engine as it.
func (w *Workspace) Caller() store.Caller { return w.views[0].Caller() }

// Add gives f a name that no other frame has, as close to name as an identifier
// that begins with df_ can be. With no name, frames are numbered.
func (w *Workspace) Add(name string, f store.Frame) Frame {
	w.mu.Lock()
	defer w.mu.Unlock()
	stem := framePrefix + identifier(strings.TrimPrefix(name, framePrefix))
	name = stem
	for n := 1; name == framePrefix || w.has(name); n++ {
		if stem == framePrefix {
			name = fmt.Sprintf("%s%d", stem, n)
		} else {
			name = fmt.Sprintf("%s_%d", stem, n+1)
		}
	}
	w.frames = append(w.frames, Frame{name, f})
	return Frame{name, f}
}

// has ignores case, as SQL does.
func (w *Workspace) has(name string) bool {
	return slices.ContainsFunc(w.frames, func(f Frame) bool { return strings.EqualFold(f.Name, name) })
}

func identifier(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return fmt.Sprintf("%.*s", maxNameRunes, strings.Join(words, "_"))
}

// Frames maps each frame's name to its id.
func (w *Workspace) Frames() map[string]string {
	ids := map[string]string{}
	for _, frame := range w.list() {
		ids[frame.Name] = frame.ID
	}
	return ids
}

// list returns the frames in the order in which they arrived.
func (w *Workspace) list() []Frame {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.frames)
}
