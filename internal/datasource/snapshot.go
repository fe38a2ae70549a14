package datasource

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"glovebox/internal/fault"
)

// A snapshot is a file with some of the permitted rows and columns of one table.
type snapshot struct {
	path    string
	parquet bool // or else Arrow
	holds   need
	rows    int64
	surveys surveys

	of    string // the view's key for the table
	size  int64
	taken time.Time
	// tooLarge is kept in place of a file, so that the source isn't read again for nothing.
	tooLarge error
}

// coveringSnapshot returns one that has been taken, and has all of n.
func (v *View) coveringSnapshot(t Table, n need, valid validity) (s snapshot, release func(), ok bool) {
	key := v.key(t.tableID)
	return v.service.snapshots.borrow(valid.version, func(s snapshot) bool { return s.of == key && s.tooLarge == nil && s.holds.covers(n) })
}

// snapshot returns one that has all of n, and is good until release is called.
func (v *View) snapshot(ctx context.Context, by selector, t Table, n need, valid validity) (s snapshot, release func(), err error) {
	if s, release, ok := v.coveringSnapshot(t, n, valid); ok {
		return s, release, nil
	}
	if len(n.columns) == 0 { // the rows are only counted
		short := slices.IndexFunc(t.Columns, Column.sortsAlike)
		n.columns = []Column{t.Columns[max(short, 0)]}
	}
	return v.service.snapshots.acquire(ctx, v.key(t.tableID)+n.String(), valid, func() (snapshot, error) { return v.takeSnapshot(ctx, by, t, n, valid) })
}

func (v *View) takeSnapshot(ctx context.Context, by selector, t Table, n need, valid validity) (snapshot, error) {
	taken, key := time.Now(), v.key(t.tableID)
	t.surveys = surveys{}
	for _, earlier := range v.service.snapshots.values(valid.version, func(s snapshot) bool { return s.of == key }) {
		maps.Copy(t.surveys, earlier.surveys)
	}
	s, err := v.reader.copy(ctx, v.caller.Owner, by, t, n)
	s.of, s.taken = key, taken
	if errors.Is(err, errTooManyBytes) {
		s.tooLarge = fault.TooLarge.Errorf("a copy of the table %s would be larger than the limit of %d MiB (datasources.%s.max_size), "+
			"and a part of it would give false totals: select fewer columns, or compare some with constants", t.Name, v.source.MaxMB, v.source.name)
		return s, nil
	} else if err != nil {
		return s, err
	}
	if s.rows < s.holds.limit { // the limit left nothing out
		s.holds.order, s.holds.limit = nil, 0
	}
	info, err := os.Stat(s.path)
	if err != nil {
		return s, err
	}
	s.size = info.Size()
	return s, nil
}
