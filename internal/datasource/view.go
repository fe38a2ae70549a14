package datasource

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// View is one datasource, or none, as one role with its variables sees it. It is safe for concurrent use.
type View struct {
	identity
	service *Service
	caller  store.Caller
	source  *source // nil for frames alone
	reader  reader
	policy  *policy // nil if all that the reader sees is permitted
	fresh   bool    // queries reuse no copy of a table
}

// Frames are stored frames that SQL can use as tables: each name has a frame's
// id. A datasource's table hides a frame of the same name.
type Frames = map[string]string

// Caller returns the owner under the view's scope.
func (v *View) Caller() store.Caller { return v.caller }

// ForModel returns the view for the agents and the tools, whose caller is marked so.
func (v View) ForModel() *View {
	v.caller.ForModel = true
	return &v
}

// Name returns the datasource's name, which is empty for frames alone.
func (v *View) Name() string {
	if v.source == nil {
		return ""
	}
	return v.source.name
}

// Description returns what the operator says of the datasource.
func (v *View) Description() string {
	if v.source == nil {
		return ""
	}
	return v.source.Description
}

// Dialect names the SQL that Query takes. SQL that names a frame is always DuckDB's.
func (v *View) Dialect() string {
	switch live := v.liveServer(); {
	case live == nil:
		return "DuckDB"
	case live.kind() == "postgres":
		return "PostgreSQL"
	}
	return "MySQL"
}

func (v *View) liveServer() *server {
	if s, ok := v.reader.(*server); ok && v.policy == nil {
		return s
	}
	return nil
}

func (v *View) limits() Limits {
	if v.source == nil {
		return Limits{}.withDefaults()
	}
	return v.source.Limits
}

// key names what was read of a table, or of them all, under this role and these variables.
func (v *View) key(t tableID) string {
	return fmt.Sprintf("%q", []string{v.source.name, string(v.caller.Scope), t.schema, t.base})
}

func (v *View) selector(c catalog) selector { return selector{v.reader.dialect(), c.zone, v.variables} }

// catalog returns what is permitted, and how long it stays true.
func (v *View) catalog(ctx context.Context) (catalog, validity, error) {
	if v.source == nil {
		return catalog{}, validity{}, nil
	}
	valid, err := v.reader.validity()
	if err != nil {
		return catalog{}, valid, err
	}
	key := v.source.name
	if v.role != nil {
		key += " " + v.role.name
	}
	c, err := v.service.catalogs.get(ctx, key, valid, func() (catalog, error) {
		c, _, err := v.source.catalog(ctx, v.caller.Owner, v.reader)
		if err == nil && v.policy != nil {
			if c.tables, err = v.policy.apply(c.tables); err != nil {
				err = v.source.unreadable(fmt.Errorf("roles.%s: %w", v.role.name, err))
			}
		}
		c.tables = link(c.tables)
		return c, err
	})
	return c, valid, err
}

// HasOwnLogin reports whether the database's grants, and not Glovebox's rules, decide what the role sees.
func (v *View) HasOwnLogin() bool { return v.role != nil && v.role.logins[v.source] != nil }

// A namedFrame is a frame in its place as a table.
type namedFrame struct {
	Table
	frame store.Frame
}

// lookUp returns the frames that no table hides.
func (v *View) lookUp(ctx context.Context, frames Frames, catalog []Table) ([]namedFrame, error) {
	var found []namedFrame
	for _, name := range slices.Sorted(maps.Keys(frames)) {
		if slices.ContainsFunc(catalog, func(t Table) bool { return t.isCalled(name) }) {
			continue
		}
		frame, err := v.service.store.Frame(ctx, v.caller, frames[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		found = append(found, namedFrame{frameTable(name, frame), frame})
	}
	return found, nil
}

// remaining leaves out the frames that have been deleted, which mustn't spoil a listing or a search.
func (v *View) remaining(ctx context.Context, frames Frames) Frames {
	frames = maps.Clone(frames)
	maps.DeleteFunc(frames, func(_, id string) bool {
		_, err := v.service.store.Frame(ctx, v.caller, id)
		return fault.KindOf(err) == fault.NotFound
	})
	return frames
}

// Tables returns the frames and then the datasource's tables, without samples.
func (v *View) Tables(ctx context.Context, frames Frames) ([]Table, error) {
	c, _, err := v.catalog(ctx)
	if err != nil {
		return nil, err
	}
	named, err := v.lookUp(ctx, v.remaining(ctx, frames), c.tables)
	tables := []Table{}
	for _, f := range named {
		tables = append(tables, f.Table)
	}
	return append(tables, c.tables...), err
}

// HasTableIn reports whether text, which is SQL or a name, may refer to one of the datasource's tables.
func (v *View) HasTableIn(ctx context.Context, text string) (bool, error) {
	c, _, err := v.catalog(ctx)
	text = strings.ToLower(text)
	return slices.ContainsFunc(c.tables, func(t Table) bool { return mentions(text, t.base) }), err
}

// Describe returns one table or frame, with samples.
func (v *View) Describe(ctx context.Context, frames Frames, name string) (Table, error) {
	c, valid, err := v.catalog(ctx)
	if err != nil {
		return Table{}, err
	}
	t, ok := findTable(c.tables, name)
	if source, rest, _ := strings.Cut(name, "."); !ok && strings.EqualFold(source, v.Name()) { // as SQL may write it
		t, ok = findTable(c.tables, rest)
	}
	if ok {
		return v.service.described.get(ctx, v.key(t.tableID), valid, func() (Table, error) {
			sampled, err := v.sample(ctx, c, []Table{t})
			if err != nil {
				return Table{}, err
			}
			return withFewSamples(sampled[0]), nil
		})
	}
	for frameName, id := range frames {
		if localTable(frameName).isCalled(name) {
			sampled, err := v.sampleFrames(ctx, Frames{frameName: id}, nil)
			if err != nil {
				return Table{}, err
			}
			return withFewSamples(sampled[0]), nil
		}
	}
	return Table{}, fault.NotFound.Errorf("%s", noSuchTable(name, frames, c.tables))
}

// Search returns up to limit tables and frames whose names, descriptions or short values match query, the best first.
func (v *View) Search(ctx context.Context, frames Frames, query string, limit int) ([]Match, error) {
	if len(terms(query)) == 0 {
		return nil, fault.Invalid.Errorf("a search needs a word to look for")
	}
	c, valid, err := v.catalog(ctx)
	if err != nil {
		return nil, err
	}
	sampled, err := v.sampleFrames(ctx, v.remaining(ctx, frames), c.tables)
	if err != nil {
		return nil, err
	}
	documents := index(sampled)
	if len(c.tables) > 0 {
		indexed, err := v.service.indexes.get(ctx, v.key(tableID{}), valid, func() ([]*document, error) {
			sampled, err := v.sample(ctx, c, c.tables)
			return index(sampled), err
		})
		if err != nil {
			return nil, err
		}
		documents = append(documents, indexed...)
	}
	return search(documents, query, max(limit, 1)), nil
}

// findTable also takes a bare name for a table in another schema, if only one has it.
func findTable(catalog []Table, name string) (Table, bool) {
	var elsewhere []Table
	for _, t := range catalog {
		if t.isCalled(name) {
			return t, true
		}
		if t.isCalled(t.schema + "." + name) {
			elsewhere = append(elsewhere, t)
		}
	}
	if len(elsewhere) != 1 {
		return Table{}, false
	}
	return elsewhere[0], true
}
