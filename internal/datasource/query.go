package datasource

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// Result is a stored frame that a query made.
type Result struct {
	store.Frame
	AsOf time.Time `json:"as_of" doc:"No data in the result is older than this."`
}

const maxSQLBytes = 256 << 10

// Query runs one statement that a model wrote, over the view's tables and frames.
func (v *View) Query(ctx context.Context, frames Frames, sql, description string) (Result, error) {
	switch {
	case strings.TrimSpace(sql) == "":
		return Result{}, fault.Invalid.Errorf("sql is empty: send one SELECT statement")
	case len(sql) > maxSQLBytes:
		return Result{}, fault.TooLarge.Errorf("sql is longer than the limit of %d KiB", maxSQLBytes>>10)
	case strings.ContainsRune(sql, 0):
		return Result{}, fault.Invalid.Errorf("sql contains a NUL character")
	}
	q := &query{View: v, sql: sql, lowerSQL: strings.ToLower(sql), frames: frames, asOf: time.Now()}
	q.lineage = store.Lineage{Scope: v.caller.Scope, Confidential: v.source != nil}
	data, err := q.run(ctx)
	if err != nil {
		return Result{}, v.explainCap(err)
	}
	defer data.Discard()
	frame, err := v.service.engine.AdoptFrame(ctx, v.caller.Owner, data, store.Frame{
		Description: description,
		Origin:      store.Origin{Kind: "sql", Name: v.Name(), Text: sql},
		Lineage:     q.lineage,
		Notes:       q.notes,
		Query:       v.record(q.read),
	})
	return Result{frame, q.asOf.UTC().Truncate(time.Millisecond)}, err
}

// A query is a statement on its way to a result.
type query struct {
	*View
	sql, lowerSQL string
	frames        Frames
	lineage       store.Lineage
	asOf          time.Time
	read          []namedFrame
	notes         []string // of the tables and frames that it read
}

func (q *query) run(ctx context.Context) (*store.Staged, error) {
	mentioned := maps.Clone(q.frames)
	maps.DeleteFunc(mentioned, func(name, _ string) bool { return !mentions(q.lowerSQL, name) })
	live := q.liveServer()
	if live != nil && len(mentioned) == 0 {
		return live.live(ctx, q.caller.Owner, q.sql)
	}
	c, valid, err := q.catalog(ctx)
	if err != nil {
		return nil, err
	}
	named, err := q.lookUp(ctx, mentioned, c.tables)
	if err != nil {
		return nil, err
	}
	if live != nil && len(named) == 0 {
		return live.live(ctx, q.caller.Owner, q.sql)
	}
	q.read = named
	return q.runOnCopies(ctx, c, valid, named)
}

func (v *View) explainCap(err error) error {
	setting := func(name string) string {
		if v.source == nil {
			return ""
		}
		return " (datasources." + v.source.name + "." + name + ")"
	}
	switch {
	case errors.Is(err, errTooManyRows):
		return fault.TooLarge.Errorf("the result has more than the limit of %d rows%s: aggregate or filter it", v.limits().MaxRows, setting("max_rows"))
	case errors.Is(err, errTooManyBytes):
		return fault.TooLarge.Errorf("the result is larger than the limit of %d MiB%s: aggregate or filter it", v.limits().MaxMB, setting("max_size"))
	}
	return err
}
