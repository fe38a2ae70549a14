package datasource

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A scan is what a sandbox says that a query reads of one table. That sandbox has run on a model's
// SQL, so a scan may be forged. It can choose only among what the role sees, and none of it becomes SQL.
type scan struct {
	Table      int // its place among the exposures
	Columns    []string
	Conditions []scanCondition
	Order      []scanOrder
	Limit      int64
}

type scanCondition struct {
	Column, Op string
	Values     []string
}

type scanOrder struct {
	Column     string
	Descending bool
	NullsFirst bool `json:"nulls_first"`
}

// These keep a selection well within the parameters that a database takes.
const (
	maxConditions = 32
	maxConstants  = 2000
	maxValueBytes = 1000
	maxScans      = 1000
)

// readsClock matches SQL whose constants may change from one run to the next.
var readsClock = regexp.MustCompile(`\b(now|today|age|ago|transaction_timestamp)\W*\(|current_(date|time|local)|localtime`)

// plan has a sandbox with no table's rows find the query's scans. They are nil if it can't.
func (q *query) plan(ctx context.Context, j job, valid validity) ([]scan, error) {
	j.task = "plan"
	load := func() (scans []scan, err error) {
		err = q.service.ask(ctx, q.caller.Owner, j, q.limits(), &scans)
		if len(scans) > maxScans {
			scans = nil
		}
		return scans, err
	}
	if readsClock.MatchString(q.lowerSQL) {
		return load()
	}
	// The tables and frames are part of the key, since they decide what a name means.
	key := fmt.Sprintf("%s %x", q.key(tableID{}), sha256.Sum256(fmt.Appendf(nil, "%v %q", j.params, j.inputs)))
	return q.service.plans.get(ctx, key, valid, load)
}

// need returns the part of t that s asks for. What it can't vouch for it leaves out, which only adds rows.
func (s scan) need(t Table, by selector, readsClock bool) need {
	n := need{columns: slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return !slices.Contains(s.Columns, c.Name) })}
	complete, constants := true, 0
	for i, asked := range s.Conditions {
		c, ok := asked.check(n, by)
		if constants += len(asked.Values); !ok || i >= maxConditions || constants > maxConstants {
			complete = false
			continue
		}
		// The clock will have moved on by the time that the query runs. A number may be a Unix time.
		if readsClock && c.column.holds.isNumber() && len(c.arguments) > 0 && c.op != "IN" {
			complete = false
		}
		if readsClock && c.column.holds.isMoment() && len(c.arguments) > 0 {
			if complete = false; c.op == "IN" && len(c.arguments) == 1 {
				c.op = ">="
			} else if c.op[0] != '>' {
				continue
			}
		}
		n.conditions = append(n.conditions, c)
	}
	if !complete || s.Limit <= 0 || len(s.Order) > maxConditions {
		return n
	}
	var order []sortKey
	for _, key := range s.Order {
		c, ok := Table{Columns: n.columns}.column(key.Column)
		if _, alike := by.narrowing(c, nil); !ok || !alike || !c.sortsAlike() {
			return n
		}
		order = append(order, sortKey{c, key.Descending, key.NullsFirst})
	}
	n.order, n.limit = order, s.Limit
	return n
}

func (asked scanCondition) check(n need, by selector) (c condition, ok bool) {
	if c.column, ok = (Table{Columns: n.columns}).column(asked.Column); !ok {
		return c, false
	}
	switch c.op = asked.Op; c.op {
	case "IS NULL", "IS NOT NULL":
		return c, len(asked.Values) == 0 && c.column.holds != kindAny
	case "IN":
		ok = len(asked.Values) > 0 && (c.column.sortsAlike() || c.column.holds == kindString || c.column.declared == "uuid")
	case "<>", "<", "<=", ">", ">=":
		ok = len(asked.Values) == 1 && c.column.sortsAlike()
	default:
		ok = false
	}
	for _, text := range asked.Values {
		argument, valid := c.column.parse(text, by.zone.location)
		if t, isTime := argument.(time.Time); isTime && !hasPlainYear(t) {
			valid = false
		} else if isTime && c.column.holds == kindInstant && !by.offsets {
			// Around a change of the clocks, their reading doesn't say which instant is meant.
			valid = valid && len(by.zone.changes(t.Add(-3*time.Hour), t.Add(3*time.Hour))) == 0
		}
		if !ok || !valid || len(text) > maxValueBytes || c.column.holds.isNumber() && !plainNumber.MatchString(text) {
			return c, false
		}
		c.arguments = append(c.arguments, argument)
	}
	_, alike := by.narrowing(c.column, c.arguments)
	return c, ok && alike
}

var plainNumber = regexp.MustCompile(`^-?\d{1,35}(\.\d{1,30})?$`)

// sortsAlike reports whether the source and DuckDB put the column's values in one order.
func (c Column) sortsAlike() bool {
	return c.holds == kindInteger || c.holds == kindDecimal || c.holds == kindBoolean || c.holds.isMoment()
}

// mentionedColumns is the need of a query that has no plan: the columns that it names.
func mentionedColumns(t Table, lowerSQL string) need {
	if strings.Contains(strings.ReplaceAll(lowerSQL, "(*)", ""), "*") {
		return need{columns: t.Columns}
	}
	return need{columns: slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return !mentions(lowerSQL, c.Name) })}
}
