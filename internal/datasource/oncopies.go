package datasource

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// An exposure is a table as the tasks put it before the model's SQL.
type exposure struct {
	Schema    string  `json:"schema"`
	Name      string  `json:"name"`
	Qualified bool    `json:"qualified"`
	Fields    []field `json:"fields"`
	// Input is a frame, or a snapshot with the columns Copied.
	Input   string   `json:"input,omitempty"`
	Parquet bool     `json:"parquet,omitempty"`
	Copied  []string `json:"copied,omitempty"`
	// Failure is the error for reading what the input lacks.
	Failure string `json:"failure,omitempty"`
}

// notCopied is the failure of a query that reads more than it was thought to.
const notCopied = "this part of the table was not copied"

// A copyRun runs a query in a sandbox that has only frames and snapshots.
type copyRun struct {
	*query
	catalog   catalog
	valid     validity
	exposures []exposure // with no snapshots yet
	inputs    map[string]string
	tables    map[int]Table // those that the SQL names, by their places in exposures
}

func (q *query) runOnCopies(ctx context.Context, c catalog, valid validity, frames []namedFrame) (*store.Staged, error) {
	r := &copyRun{query: q, catalog: c, valid: valid, exposures: []exposure{}, inputs: map[string]string{}, tables: map[int]Table{}}
	for _, f := range frames {
		if !q.lineage.Absorb(f.frame.Lineage) {
			return nil, fault.Forbidden.Errorf("frames that were made under different roles or variables can't be combined")
		}
		path, err := q.service.store.FramePath(ctx, q.caller, f.frame.ID)
		if err != nil {
			return nil, err
		}
		input := strconv.Itoa(len(r.exposures))
		r.inputs[input], q.notes = path, store.JoinNotes(q.notes, f.frame.Notes)
		r.exposures = append(r.exposures, exposure{Schema: f.schema, Name: f.base, Fields: []field{}, Input: input})
	}
	listsTables := q.listsTables()
	for _, t := range c.tables {
		e := exposure{Schema: t.schema, Name: t.base, Qualified: t.qualified, Fields: t.fields(), Failure: notCopied}
		switch {
		case q.mayRead(t, c.tables):
			r.tables[len(r.exposures)] = t
			if q.fresh && valid.version == "" { // a file's snapshot is as fresh as the file
				q.service.snapshots.forget(q.key(t.tableID))
			}
		case listsTables:
			e.Failure = "name the table in the SQL itself"
		default:
			continue
		}
		r.exposures = append(r.exposures, e)
	}

	needs, err := r.needs(ctx)
	if err != nil {
		return nil, err
	}
	data, err := r.attempt(ctx, needs)
	if err != nil && strings.Contains(err.Error(), notCopied) {
		data, err = r.attempt(ctx, r.wholeTables())
	}
	return data, err
}

func (r *copyRun) wholeTables() map[int]need {
	needs := map[int]need{}
	for at, t := range r.tables {
		needs[at] = need{columns: t.Columns}
	}
	return needs
}

// needs says what to copy of each table. One that the query turns out not to read has no need.
func (r *copyRun) needs(ctx context.Context) (map[int]need, error) {
	needs, worthPlanning := r.wholeTables(), false
	for at, t := range r.tables {
		if _, release, ok := r.coveringSnapshot(t, needs[at], r.valid); ok {
			release()
		} else if !r.reader.isCheap(t) {
			worthPlanning = true
		}
	}
	if !worthPlanning {
		return needs, nil
	}
	scans, err := r.plan(ctx, r.job(r.exposures, r.inputs), r.valid)
	if err != nil {
		return nil, err
	}
	if scans == nil {
		for at, t := range r.tables {
			needs[at] = mentionedColumns(t, r.lowerSQL)
		}
		return needs, nil
	}
	return r.needsOf(scans), nil
}

func (r *copyRun) needsOf(scans []scan) map[int]need {
	needs, by, clock := map[int]need{}, r.selector(r.catalog), readsClock.MatchString(r.lowerSQL)
	for _, s := range scans {
		if t, ok := r.tables[s.Table]; ok {
			n := s.need(t, by, clock)
			if earlier, ok := needs[s.Table]; ok {
				n = earlier.union(n)
			}
			needs[s.Table] = n
		}
	}
	return needs
}

func (r *copyRun) job(exposures []exposure, inputs map[string]string) job {
	params := map[string]any{
		"sql": r.sql, "database": r.Name(), "source": "", "zone": r.catalog.zone.name, "locale": r.catalog.locale,
		"tables": exposures, "max_rows": r.limits().MaxRows,
	}
	if r.reader != nil {
		params["source"] = r.reader.kind()
	}
	return job{task: "query", params: params, inputs: inputs}
}

func (r *copyRun) attempt(ctx context.Context, needs map[int]need) (*store.Staged, error) {
	exposures, inputs := slices.Clone(r.exposures), maps.Clone(r.inputs)
	for _, at := range slices.Sorted(maps.Keys(needs)) {
		t, e := r.tables[at], &exposures[at]
		s, release, err := r.snapshot(ctx, r.selector(r.catalog), t, needs[at], r.valid)
		if err != nil {
			return nil, err
		}
		defer release()
		if s.tooLarge != nil {
			return nil, s.tooLarge
		}
		if r.valid.version == "" && s.taken.Before(r.asOf) {
			r.asOf = s.taken
		}
		e.Input, e.Parquet, r.notes = strconv.Itoa(at), s.parquet, store.JoinNotes(r.notes, t.notes)
		if t.Filtered {
			r.notes = store.JoinNotes(r.notes, []string{filteredNote(t)})
		}
		for _, c := range s.holds.columns {
			e.Copied = append(e.Copied, c.Name)
		}
		inputs[e.Input] = s.path
	}
	data, _, err := r.service.produce(ctx, r.caller.Owner, r.job(exposures, inputs), r.limits())
	if fault.KindOf(err) == fault.Invalid {
		err = r.explainRefusal(err)
	}
	return data, err
}

// filteredNote travels with a result, to the model and to the reader of a report.
func filteredNote(t Table) string {
	return t.Name + " is filtered to the rows that the asker's role may see, so figures from it are not the whole organisation's."
}

// mayRead leaves a table's namesakes alone, of which there may be one in each of many schemas.
func (q *query) mayRead(t Table, tables []Table) bool {
	if !mentions(q.lowerSQL, t.base) {
		return false
	}
	if !t.qualified || mentions(q.lowerSQL, t.schema) {
		return true
	}
	found, _ := findTable(tables, t.base)
	return found.tableID == t.tableID
}

// listsTables reports whether the SQL may read the catalogue, which must then be whole.
func (q *query) listsTables() bool {
	return mentions(q.lowerSQL, "show") || slices.ContainsFunc(
		[]string{"information_schema", "duckdb_", "sqlite_", "pg_"},
		func(word string) bool { return strings.Contains(q.lowerSQL, word) })
}

func (r *copyRun) explainRefusal(err error) error {
	// DuckDB's own suggestion comes from the few tables that it was given.
	if _, rest, ok := strings.Cut(err.Error(), "Catalog Error: Table with name "); ok {
		if name, _, ok := strings.Cut(rest, " does not exist"); ok {
			return fault.Invalid.Errorf("%s", noSuchTable(strings.Trim(name, `"`), r.frames, r.catalog.tables))
		}
	}
	return err
}
