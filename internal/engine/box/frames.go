package box

import (
	"context"
	"maps"
	"slices"
	"strings"

	"glovebox/internal/engine/snapshot"
	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/toolchain"
)

// Caller is on whose behalf the box acts, under the role of the data that it has had.
func (b *Box) Caller() store.Caller {
	c := b.options.Caller
	c.Scope = b.Lineage().Scope
	return c
}

// Lineage is that of all the data that the box has been granted, and so of what it saves.
func (b *Box) Lineage() store.Lineage { return *b.lineage.Load() }

// Restrict adds to the box's lineage for good, unless the roles conflict.
func (b *Box) Restrict(more store.Lineage) bool {
	for {
		old := b.lineage.Load()
		joined := *old
		if !joined.Absorb(more) {
			return false
		}
		if b.lineage.CompareAndSwap(old, &joined) {
			return true
		}
	}
}

// GrantFrames lets the box's code load frames that c reaches, by name or by id. If it fails, it grants none.
func (b *Box) GrantFrames(ctx context.Context, c store.Caller, ids map[string]string) error {
	lineage := b.Lineage()
	c.Scope = lineage.Scope
	for name, id := range ids {
		if c.ForModel && b.frames[name] == id {
			continue // a workspace repeats all its frames in each call, and each lookup may be a trip to a bucket
		}
		frame, err := b.services.Store.Frame(ctx, c, id)
		if err != nil {
			return err
		}
		if !lineage.Absorb(frame.Lineage) {
			return fault.Forbidden.Errorf("the frame %.80q was made under another role, or other variables, "+
				"than the rest of this sandbox's data", name)
		}
	}
	if !b.Restrict(lineage) {
		return fault.Forbidden.Errorf("this session has been taken under another role")
	}
	if lineage.Confidential {
		b.disconnect()
	}
	for id := range maps.Values(ids) {
		b.frames[id] = id
	}
	maps.Copy(b.frames, ids)
	return nil
}

// GrantSaved lets the box's code load, by name, a frame that it has saved itself.
func (b *Box) GrantSaved(name string, frame store.Frame) { b.frames[name] = frame.ID }

// UseFrame returns the id of a frame that the code asks for, if it was granted and still exists.
func (b *Box) UseFrame(ctx context.Context, name string) (id string, err error) {
	id, ok := b.frames[name]
	if !ok { // in a workspace, what was saved as "yearly" is df_yearly
		id, ok = b.frames["df_"+name]
	}
	if !ok {
		return "", fault.NotFound.Errorf("there is no frame %.100q; %s", name, b.listFrames())
	}
	frame, err := b.services.Store.Frame(ctx, b.Caller(), id)
	if err != nil {
		return "", err
	}
	b.notes = store.JoinNotes(b.notes, frame.Notes)
	return id, nil
}

// Grants returns what the box has been given besides files.
func (b *Box) Grants() snapshot.Grants {
	b.packagesMu.Lock()
	defer b.packagesMu.Unlock()
	return snapshot.Grants{Frames: maps.Clone(b.frames), Notes: b.notes, Packages: maps.Clone(b.required)}
}

// RestoreGrants gives the box what an earlier one of the same session had. Its Lineage must cover that already.
func (b *Box) RestoreGrants(ctx context.Context, g snapshot.Grants) {
	maps.Copy(b.frames, g.Frames)
	b.notes = store.JoinNotes(b.notes, g.Notes)
	for ecosystem, names := range g.Packages {
		for _, name := range names {
			if _, err := b.Require(ctx, toolchain.Ecosystem(ecosystem), name); err != nil {
				b.Warn("the package " + name + " could not be installed again: " + fault.Public(err))
			}
		}
	}
}

// Notes are those of the frames that the code has used. They pass to the frames that it saves.
func (b *Box) Notes() []string { return b.notes }

func (b *Box) listFrames() string {
	const most = 50
	names := maps.Clone(b.frames)
	for name, id := range b.frames {
		if name != id {
			delete(names, id)
		}
	}
	list := slices.Sorted(maps.Keys(names))
	switch {
	case len(list) == 0:
		return "this sandbox has no frames"
	case len(list) > most:
		list = append(list[:most], "…")
	}
	return "this sandbox has " + strings.Join(list, ", ")
}
