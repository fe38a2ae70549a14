package datasource

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// A rule is a RowRule, parsed.
type rule struct {
	pattern  pattern
	op       string // as SQL spells it
	variable string
	fixed    value
}

// A filter is a rule on one column.
type filter struct {
	rule
	column Column
}

func newRule(p pattern, config RowRule) (rule, error) {
	r := rule{pattern: p, variable: config.Variable}
	r.op = strings.Join(strings.Fields(strings.ToUpper(strings.ReplaceAll(config.Op, "_", " "))), " ")
	switch r.op {
	case "IS NULL", "IS NOT NULL":
		if config.Variable != "" || config.Value != nil {
			return r, fmt.Errorf("%q takes no variable or value", config.Op)
		}
		return r, nil
	case "==":
		r.op = "="
	case "!=":
		r.op = "<>"
	case "=", "<>", "<", "<=", ">", ">=", "IN", "NOT IN", "LIKE", "NOT LIKE":
	default:
		return r, fmt.Errorf("unknown op %q: use =, !=, <, <=, >, >=, in, not in, like, not like, is null or is not null", config.Op)
	}
	if (config.Variable == "") == (config.Value == nil) {
		return r, errors.New("give either a variable or a value")
	}
	if config.Value == nil {
		return r, nil
	}
	var err error
	r.fixed, err = newValue(config.Value)
	return r, err
}

func (r rule) takesList() bool    { return strings.HasSuffix(r.op, "IN") }
func (r rule) takesPattern() bool { return strings.HasSuffix(r.op, "LIKE") }
func (r rule) takesNothing() bool { return strings.HasSuffix(r.op, "NULL") }
func (r rule) orders() bool       { return slices.Contains([]string{"<", "<=", ">", ">="}, r.op) }

// admitsByEquality is true of the rules that would show more if unlike texts counted as equal.
func (r rule) admitsByEquality() bool { return r.op == "=" || r.op == "IN" || r.op == "LIKE" }

// suits reports what is wrong with the rule on c, whatever the variables are.
func (r rule) suits(c Column) error {
	if r.takesPattern() && c.holds != kindString && c.holds != kindAny {
		return fmt.Errorf("like needs text, but the column's type is %s", c.Type)
	}
	if r.variable != "" || r.takesNothing() {
		return nil
	}
	_, err := filter{r, c}.arguments(nil, time.UTC)
	return err
}

// String gives the rule as an operator would say it.
func (f filter) String() string {
	operand := ""
	switch {
	case f.variable != "":
		operand = " $" + f.variable
	case f.takesList():
		operand = " (" + strings.Join(f.fixed, ", ") + ")"
	case !f.takesNothing():
		operand = " " + strings.Join(f.fixed, ", ")
	}
	return f.column.Name + " " + strings.ToLower(f.op) + operand
}

// arguments returns the filter's operands as values of its column's type.
// Databases left to convert are too willing: to MySQL, '3 or so' is 3.
func (f filter) arguments(variables map[string]value, local *time.Location) ([]any, error) {
	operands := f.fixed
	if f.variable != "" {
		operands = variables[f.variable]
	}
	if len(operands) != 1 && !f.takesList() && !f.takesNothing() {
		return nil, errors.New("one value is needed, not a list")
	}
	arguments := make([]any, len(operands))
	for i, text := range operands {
		if arguments[i] = text; f.takesPattern() {
			continue
		}
		var ok bool
		if arguments[i], ok = f.column.parse(text, local); !ok {
			return nil, fmt.Errorf("%.40q is not a valid %s", text, f.column.Type)
		}
	}
	return arguments, nil
}

// parse returns text as an int64, uint64, json.Number, bool, time.Time or string, whichever c is compared with.
func (c Column) parse(text string, local *time.Location) (any, bool) {
	switch c.holds {
	case kindInteger:
		if text == "true" || text == "false" { // MySQL's booleans are integers
			return text == "true", true
		}
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n, true
		}
		n, err := strconv.ParseUint(text, 10, 64)
		return n, err == nil
	case kindFloat, kindDecimal:
		return json.Number(text), isNumber(text)
	case kindBoolean:
		b, err := strconv.ParseBool(text)
		return b, err == nil
	case kindDate, kindDatetime:
		return parseMoment(text, local, time.UTC)
	case kindInstant:
		return parseMoment(text, local, local)
	default:
		return text, utf8.ValidString(text) && !strings.ContainsRune(text, 0) && (!c.traits.Ranked || slices.Contains(c.traits.Labels, text))
	}
}

// parseMoment returns a time that reads as the source's clocks do. One without an offset is put
// in plain, which is UTC where only the reading matters: there, no hour is skipped in spring.
func parseMoment(text string, local, plain *time.Location) (time.Time, bool) {
	text = strings.Replace(text, " ", "T", 1)
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t.In(local), true
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if t, err := time.ParseInLocation(layout, text, plain); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil && json.Valid([]byte(text))
}
