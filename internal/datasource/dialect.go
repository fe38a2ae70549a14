package datasource

import (
	"strings"
	"time"
)

// A dialect is how trusted code spells a SELECT for one kind of source.
type dialect struct {
	quote    func(name string) string
	numbered bool // parameters are $1, $2 and so on
	// exact gives a text that equals only the same characters.
	exact template
	// exactLike is such a text and the operator that matches it with a pattern, which pattern may respell.
	exactLike template
	pattern   func(like string) string
	// likeEscape makes the backslash LIKE's escape where it isn't already.
	likeEscape string
	// operands says how a rule compares a column with its arguments, and narrowing how a
	// query's condition does. That one must agree with DuckDB on the copy, or say that it can't.
	operands  func(f filter, arguments []any) sides
	narrowing func(c Column, arguments []any) (s sides, ok bool)
	// present, if it is set and returns something, is true where a copy will not have NULL.
	present func(c Column) template
	// offsets says that an instant is bound with its offset.
	offsets bool
	// childKey, if set, has a key's column compared by the rules of its target.
	childKey func(c, target Column) template
}

// A template is SQL with {} in the place of an expression. The empty template is the expression itself.
type template string

func (t template) of(expression string) string {
	if t == "" {
		return expression
	}
	return strings.ReplaceAll(string(t), "{}", expression)
}

// sides are what goes around the column and each argument of a comparison.
type sides struct{ column, argument template }

// wallClock has a fixed width, so that its texts sort as their times do.
const wallClock = "2006-01-02 15:04:05.000000"

const lastYear = 9999

// argument returns what to bind for a value that Column.parse gave.
func (d dialect) argument(c Column, parsed any, z zone) any {
	t, isTime := parsed.(time.Time)
	switch {
	case !isTime:
		return parsed
	case d.offsets && c.holds == kindInstant:
		return t.UTC().Format(wallClock + "Z")
	case z.sessionInUTC && c.holds == kindInstant:
		t = t.UTC()
	}
	switch { // an offset can carry 9999-12-31, a common "never", out of the years that wallClock has room for
	case t.Year() > lastYear:
		return "9999-12-31 23:59:59.999999"
	case t.Year() < 1:
		return time.Time{}.Format(wallClock)
	}
	return t.Format(wallClock)
}

// hasPlainYear reports whether every source takes t as it is, in its own zone and in UTC.
func hasPlainYear(t time.Time) bool {
	return min(t.Year(), t.UTC().Year()) >= 1 && max(t.Year(), t.UTC().Year()) <= lastYear
}

func duckDB() dialect {
	operands := func(c Column) sides {
		if c.holds == kindDate { // or the time of day would be dropped
			return sides{argument: "CAST({} AS TIMESTAMP)"}
		}
		return sides{}
	}
	return dialect{
		quote: doubleQuote, likeEscape: ` ESCAPE '\'`, exact: "CAST({} AS VARCHAR)",
		operands: func(f filter, _ []any) sides { return operands(f.column) },
		// A frame's columns don't say their scale or zone, so a plan may have read a constant otherwise.
		narrowing: func(c Column, _ []any) (sides, bool) {
			return operands(c), c.holds != kindDecimal && c.holds != kindDatetime
		},
	}
}
