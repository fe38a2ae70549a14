package report

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"glovebox/internal/datasource"
	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// Refresh makes a new report of an old one's code, over its SQL run again under the same role.
func (b *Builder) Refresh(ctx context.Context, c store.Caller, sources *datasource.Service, g datasource.Grant, id string) (store.Report, error) {
	old, err := b.store.Report(ctx, c, id)
	if err != nil {
		return store.Report{}, err
	}
	r := &refresh{store: b.store, sources: sources, caller: c, grant: g, frames: map[string]store.Frame{}, renewed: map[string]string{}}
	for _, frame := range old.Frames {
		if err := r.trace(ctx, frame.Name, frame.ID, false); err != nil {
			return store.Report{}, err
		}
	}
	if len(r.obstacles) > 0 {
		return store.Report{}, fault.Invalid.Errorf("the report can't be refreshed, since only SQL can be run again: %s", strings.Join(r.obstacles, "; "))
	}
	made, err := b.remake(ctx, r, old)
	if err != nil {
		// No reply will tell of these.
		for _, id := range r.renewed {
			err = errors.Join(err, b.store.DeleteFrame(context.WithoutCancel(ctx), c, id))
		}
	}
	return made, err
}

func (b *Builder) remake(ctx context.Context, r *refresh, old store.Report) (store.Report, error) {
	spec := Spec{
		Code: old.Source, Frames: map[string]string{}, Theme: old.Theme, Locale: old.Locale, TimeZone: old.TimeZone,
		HideProvenance: !old.Provenance, ShowCode: old.ShowCode, warnings: r.warnings,
	}
	// A title that came from the heading may hold a figure.
	if old.TitleGiven {
		spec.Title = old.Title
	}
	for _, frame := range old.Frames {
		id, err := r.renew(ctx, frame.Name, frame.ID)
		if err != nil {
			return store.Report{}, err
		}
		for _, name := range append([]string{frame.Name}, frame.Aliases...) {
			spec.Frames[name] = id
		}
	}
	return b.Create(ctx, r.caller, spec)
}

// refresh is the making again of one report's frames, and of those that their SQL read.
type refresh struct {
	store   *store.Store
	sources *datasource.Service
	caller  store.Caller
	grant   datasource.Grant

	frames  map[string]store.Frame // the old ones, by id
	renewed map[string]string      // new ids, by the old

	obstacles, warnings []string
}

// trace finds all that a frame was made from, before any SQL is run. A file that
// is joined to a datasource's table is used as it is, and no other frame may be stale.
func (r *refresh) trace(ctx context.Context, name, id string, joined bool) error {
	if known, ok := r.frames[id]; ok && (joined || known.Origin.Kind == "sql") {
		return nil
	}
	frame, err := r.store.Frame(ctx, r.caller, id)
	switch {
	case fault.KindOf(err) == fault.NotFound:
		r.obstacles = append(r.obstacles, fmt.Sprintf("the frame %q (%s) has been deleted", name, id))
	case err != nil:
		return err
	case frame.Origin.Kind == "file" && joined:
		r.warnings = append(r.warnings, fmt.Sprintf("the frame %q is from the file %s, and was used as it was", name, frame.Origin.Name))
	case frame.Origin.Kind == "file":
		r.obstacles = append(r.obstacles, fmt.Sprintf("the frame %q (%s) is from the file %s", name, id, frame.Origin.Name))
	case frame.Origin.Kind != "sql":
		r.obstacles = append(r.obstacles, fmt.Sprintf("the frame %q (%s) was made by code", name, id))
	}
	r.frames[id] = frame
	for _, read := range slices.Sorted(maps.Keys(frame.Query.Frames)) {
		if err := r.trace(ctx, read, frame.Query.Frames[read], frame.Origin.Name != ""); err != nil {
			return err
		}
	}
	return nil
}

// renew returns the id of the frame that takes an old one's place.
func (r *refresh) renew(ctx context.Context, name, id string) (string, error) {
	old := r.frames[id]
	if old.Origin.Kind != "sql" {
		return id, nil
	}
	if done, ok := r.renewed[id]; ok {
		return done, nil
	}
	inputs := datasource.Frames{}
	for read, readID := range old.Query.Frames {
		var err error
		if inputs[read], err = r.renew(ctx, read, readID); err != nil {
			return "", err
		}
	}
	frame, err := r.sources.Rerun(ctx, r.caller.Owner, r.grant, old, inputs)
	if kind := fault.KindOf(err); err != nil && kind != fault.Internal {
		// The report itself was found, so a missing datasource is no 404.
		if kind == fault.NotFound {
			kind = fault.Invalid
		}
		return "", kind.Errorf("the frame %q (%s) can't be made again: %w", name, id, err)
	} else if err != nil {
		return "", err
	}
	r.renewed[id] = frame.ID
	return frame.ID, nil
}
