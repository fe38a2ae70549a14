package datasource

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// A snapshot is the permitted rows and columns of one table, as an Arrow file.
type snapshot struct {
	path  string
	size  int64
	taken time.Time
	// tooLarge is kept in place of a file, so that the source isn't read again for nothing.
	tooLarge error
}

// An exposure is a table as the sql_query task puts it before the model's SQL.
type exposure struct {
	Schema    string `json:"schema"`
	Name      string `json:"name"`
	Qualified bool   `json:"qualified"`
	Input     string `json:"input,omitempty"`
	// Without an input, the table has these fields, and reading it fails with this text.
	Fields  []field `json:"fields,omitempty"`
	Failure string  `json:"failure,omitempty"`
}

// runOnCopies runs the SQL in a sandbox that has only frames and snapshots.
func (q *query) runOnCopies(ctx context.Context, catalog []Table, valid validity, frames []namedFrame) (*store.Staged, error) {
	exposures, inputs := []exposure{}, map[string]string{}
	expose := func(t Table, path, failure string) {
		e := exposure{Schema: t.schema, Name: t.base, Qualified: t.qualified}
		if path == "" {
			e.Fields, e.Failure = t.fields(), failure
		} else {
			e.Input = strconv.Itoa(len(inputs))
			inputs[e.Input] = path
		}
		exposures = append(exposures, e)
	}
	for _, f := range frames {
		path, err := q.useFrame(ctx, f.frame)
		if err != nil {
			return nil, err
		}
		expose(f.Table, path, "")
	}
	var tooLarge []error
	listsTables := q.listsTables()
	for _, t := range catalog {
		if !q.mayRead(t, catalog) {
			if listsTables {
				expose(t, "", "name the table in the SQL itself")
			}
			continue
		}
		if q.fresh && valid.version == "" { // a file's snapshot is as fresh as the file
			q.service.snapshots.forget(q.key(t.tableID))
		}
		s, release, err := q.service.snapshots.acquire(ctx, q.key(t.tableID), valid, func() (snapshot, error) { return q.takeSnapshot(ctx, t) })
		if err != nil {
			return nil, err
		}
		defer release()
		if s.tooLarge != nil { // not yet an error, as the word may be a column's name
			tooLarge = append(tooLarge, s.tooLarge)
			expose(t, "", s.tooLarge.Error())
			continue
		}
		if valid.version == "" && s.taken.Before(q.asOf) { // a file's snapshot is as fresh as the file
			q.asOf = s.taken
		}
		expose(t, s.path, "")
	}

	data, err := q.service.produce(ctx, q.caller.Owner, job{
		task:   "sql_query",
		params: map[string]any{"sql": q.sql, "database": q.Name(), "tables": exposures, "max_rows": q.limits().MaxRows},
		inputs: inputs,
	}, q.limits())
	if fault.KindOf(err) == fault.Invalid {
		err = q.explainRefusal(err, catalog, tooLarge)
	}
	return data, err
}

func (q *query) useFrame(ctx context.Context, frame store.Frame) (path string, err error) {
	if !q.lineage.Absorb(frame.Lineage) {
		return "", fault.Forbidden.Errorf("frames that were made under different roles or variables can't be combined")
	}
	return q.service.store.FramePath(ctx, q.caller, frame.ID)
}

// mayRead leaves a table's namesakes alone, of which there may be one in each of many schemas.
func (q *query) mayRead(t Table, catalog []Table) bool {
	if !mentions(q.lowerSQL, t.base) {
		return false
	}
	if !t.qualified || mentions(q.lowerSQL, t.schema) {
		return true
	}
	found, _ := findTable(catalog, t.base)
	return found.tableID == t.tableID
}

// listsTables reports whether the SQL may read the catalogue, which must then be whole.
func (q *query) listsTables() bool {
	return mentions(q.lowerSQL, "show") || slices.ContainsFunc(
		[]string{"information_schema", "duckdb_", "sqlite_", "pg_"},
		func(word string) bool { return strings.Contains(q.lowerSQL, word) })
}

func (q *query) explainRefusal(err error, catalog []Table, tooLarge []error) error {
	for _, cause := range tooLarge {
		if strings.Contains(err.Error(), cause.Error()) {
			return cause
		}
	}
	// DuckDB's own suggestion comes from the few tables that it was given.
	if _, rest, ok := strings.Cut(err.Error(), "Catalog Error: Table with name "); ok {
		if name, _, ok := strings.Cut(rest, " does not exist"); ok {
			return fault.Invalid.Errorf("%s", noSuchTable(strings.Trim(name, `"`), q.frames, catalog))
		}
	}
	return err
}

func (v *View) takeSnapshot(ctx context.Context, t Table) (snapshot, error) {
	s := snapshot{taken: time.Now()}
	selected, err := v.reader.dialect().selection(t, v.variables)
	if err != nil {
		return s, err
	}
	s.path, err = v.reader.copy(ctx, v.caller.Owner, selected)
	if errors.Is(err, errTooManyBytes) {
		s.tooLarge = fault.TooLarge.Errorf("a copy of the table %s would be larger than the limit of %d MiB (datasources.%s.max_size), "+
			"and a part of it would give false totals", t.Name, v.source.MaxMB, v.source.name)
		return s, nil
	} else if err != nil {
		return s, err
	}
	info, err := os.Stat(s.path)
	if err != nil {
		return s, err
	}
	s.size = info.Size()
	return s, nil
}
