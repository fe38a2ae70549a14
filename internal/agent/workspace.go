package agent

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"glovebox/internal/datasource"
	"glovebox/internal/engine"
	"glovebox/internal/report"
	"glovebox/internal/store"
)

// Services are what the tools are built on.
type Services struct {
	Engine  *engine.Engine
	Store   *store.Store
	Reports *report.Builder
}

// Frame is a frame with its name in a workspace. Models copy short names
// reliably, and ids not.
type Frame struct {
	Name string `json:"name"`
	store.Frame
}

// Workspace is a chat's frames, files and session as the tools use them, with the
// datasources that its caller may see. If its record is stored, so is each change,
// and others may be changing it too. It is safe for concurrent use.
type Workspace struct {
	services Services
	views    []*datasource.View

	mu     sync.Mutex // held across the store's calls, so that an older record never replaces a newer
	record store.Workspace
	// frames has each that the record names, by id. One that has been deleted has no ID.
	frames map[string]store.Frame
	// startedSession is false for a session that a caller brought, and goes on owning.
	startedSession bool
	// made has the ids of what the tools have stored, while the record is only in memory.
	made []string
}

// OpenWorkspace takes the zero record for a new workspace that is only in memory. The views are
// all under one role, and the first is the default. For frames alone, pass the view of no datasource.
func (s Services) OpenWorkspace(ctx context.Context, record store.Workspace, views ...*datasource.View) (*Workspace, error) {
	if len(views) == 0 {
		return nil, errors.New("a workspace needs a view")
	}
	w := &Workspace{services: s, frames: map[string]store.Frame{}}
	for _, view := range views {
		w.views = append(w.views, view.ForModel())
	}
	return w, w.take(ctx, record)
}

// Caller is whom the workspace works for, under its role. Every tool reaches the store and the engine as it.
func (w *Workspace) Caller() store.Caller { return w.views[0].Caller() }

// Record returns what the workspace held when it was last read or changed. It must not be edited.
func (w *Workspace) Record() store.Workspace {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.record
}

// Refresh finds what others have added and deleted.
func (w *Workspace) Refresh(ctx context.Context) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	record := w.record
	if record.IsStored() {
		if record, err = w.services.Store.ReloadWorkspace(ctx, record); err != nil {
			return err
		}
	}
	clear(w.frames)
	return w.take(ctx, record)
}

// Update changes the record. It may call edit more than once.
func (w *Workspace) Update(ctx context.Context, edit func(*store.Workspace) error) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	pruneAndEdit := func(record *store.Workspace) error {
		record.Frames = slices.DeleteFunc(record.Frames, func(f store.FrameName) bool {
			frame, known := w.frames[f.ID]
			return known && frame.ID == ""
		})
		return edit(record)
	}
	record := w.record.Clone()
	if record.IsStored() {
		record, err = w.services.Store.UpdateWorkspace(ctx, record, pruneAndEdit)
	} else {
		err = pruneAndEdit(&record)
	}
	if err != nil {
		return err
	}
	return w.take(ctx, record)
}

// take makes record the workspace's, and looks up those of its frames that are new.
func (w *Workspace) take(ctx context.Context, record store.Workspace) error {
	const parallelReads = 16
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	unknown := slices.DeleteFunc(slices.Clone(record.Frames), func(f store.FrameName) bool { return w.frames[f.ID].ID != "" })
	found := make([]store.Frame, len(unknown))
	for i, f := range unknown {
		reads.Go(func() (err error) {
			if found[i], err = w.services.Store.Frame(ctx, w.Caller(), f.ID); mendable(err) {
				return nil
			}
			return err
		})
	}
	w.record = record
	if err := reads.Wait(); err != nil {
		return err
	}
	for i, f := range unknown {
		w.frames[f.ID] = found[i]
	}
	return nil
}

// NoteMade marks stored things as the workspace's own, so that they can be deleted with it.
func (w *Workspace) NoteMade(ctx context.Context, ids ...string) error {
	if record := w.Record(); record.IsStored() {
		return w.services.Store.NoteMade(context.WithoutCancel(ctx), record, ids...)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.made = append(w.made, ids...)
	return nil
}

// Made returns what NoteMade has marked in a workspace that is only in memory.
func (w *Workspace) Made() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.made)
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
func (w *Workspace) list() (frames []Frame) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, f := range w.record.Frames {
		if frame := w.frames[f.ID]; frame.ID != "" {
			frames = append(frames, Frame{f.Name, frame})
		}
	}
	return frames
}
