package datasource

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Review is what a role sees of one table, and why. It names hidden things, so it is for the operator alone.
type Review struct {
	Table string `json:"table"`
	// Rows and AllRows are absent if they could not be counted in time.
	Rows          *int64   `json:"rows,omitempty"`
	AllRows       *int64   `json:"all_rows,omitempty"`
	Columns       []string `json:"columns"` // none, for a table that is hidden
	HiddenColumns []string `json:"hidden_columns"`
	Filtered      bool     `json:"filtered"`
	// Reasons are the rules and relations that filter it, or else why nothing does.
	Reasons []string `json:"reasons"`
}

// Review returns every table of the datasource, as the view's role sees it. Its errors give their causes.
func (v *View) Review(ctx context.Context) ([]Review, error) {
	reviews, err := v.review(ctx)
	return reviews, revealed(err)
}

func (v *View) review(ctx context.Context) ([]Review, error) {
	visible, _, err := v.catalog(ctx)
	if err != nil {
		return nil, err
	}
	all, _, err := v.source.catalog(ctx, v.caller.Owner, v.reader)
	if err != nil {
		return nil, err
	}
	reviews := make([]Review, len(all.tables))
	for i, whole := range all.tables {
		var seen Table
		if at := slices.IndexFunc(visible.tables, func(t Table) bool { return t.tableID == whole.tableID }); at >= 0 {
			seen = visible.tables[at]
		}
		r := &reviews[i]
		*r = Review{Table: whole.Name, Columns: []string{}, HiddenColumns: []string{}, Filtered: seen.Filtered, Reasons: v.reasons(whole, seen)}
		for _, c := range whole.Columns {
			if _, ok := seen.column(c.Name); ok {
				r.Columns = append(r.Columns, c.Name)
			} else {
				r.HiddenColumns = append(r.HiddenColumns, c.Name)
			}
		}
		if len(r.Columns) == 0 {
			continue
		}
		if r.Rows, err = v.count(ctx, visible, seen); err != nil {
			return nil, err
		}
		if r.AllRows = r.Rows; seen.Filtered {
			if r.AllRows, err = v.count(ctx, all, whole); err != nil {
				return nil, err
			}
		}
	}
	return reviews, nil
}

// count takes a sample of the one row of SELECT count(*).
func (v *View) count(ctx context.Context, c catalog, t Table) (*int64, error) {
	selected, err := v.selector(c).count(t)
	if err != nil {
		return nil, err
	}
	samples, err := v.reader.sample(ctx, v.caller.Owner, []selection{selected}, sampleSize{Rows: 1, Values: 1, Length: 20})
	if err != nil || len(samples) == 0 || len(samples[0].Values) == 0 || len(samples[0].Values[0]) == 0 {
		return nil, err
	}
	n, err := strconv.ParseInt(samples[0].Values[0][0], 10, 64)
	return &n, err
}

func (v *View) reasons(whole, seen Table) []string {
	switch {
	case v.policy == nil:
		return []string{"the grants of the role's own login decide"}
	case len(seen.Columns) == 0 && whole.derived:
		return []string{"a view that allow doesn't name, or that is denied"}
	case len(seen.Columns) == 0:
		return []string{"not allowed, or denied"}
	case seen.Filtered:
		return seen.restriction.reasons()
	case slices.ContainsFunc(v.policy.unfiltered, func(p pattern) bool { return len(p.tables([]Table{whole})) > 0 }):
		return []string{"listed in unfiltered"}
	case whole.derived:
		return []string{"a view, which rules on the tables beneath it don't reach"}
	}
	return []string{"no rule, and no key that leads to one"}
}

func (r *restriction) reasons() []string {
	var reasons []string
	for _, f := range r.filters {
		reasons = append(reasons, "rule "+f.String())
	}
	for _, p := range r.parents {
		kind, orNull := "foreign key", ""
		if p.key.configured {
			kind = "relation"
		}
		if p.closesCycle {
			orNull = ", or NULL"
		}
		targets := p.table.Name + "." + strings.Join(p.key.targets, ", "+p.table.Name+".")
		reasons = append(reasons, fmt.Sprintf("%s %s -> %s%s", kind, strings.Join(p.key.columns, ", "), targets, orNull))
	}
	return reasons
}
