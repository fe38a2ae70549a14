package datasource

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"glovebox/internal/fault"
)

// A selection reads permitted rows and columns of one table. It is the only SQL that ever meets a
// role's forbidden data. Its names are the catalogue's, and every value in it is a parameter.
type selection struct {
	SQL       string  `json:"sql"`
	Arguments []any   `json:"arguments"`
	Fields    []field `json:"fields"`
	tables    []string
}

// A selector writes the selections of one role, with its variables, for one source.
type selector struct {
	dialect
	zone      zone
	variables map[string]value
}

// selection reads what n asks for of the rows that t permits.
func (s selector) selection(t Table, n need) (selection, error) {
	t.Columns = n.columns
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = s.quote(c.Name)
	}
	return s.write(t, strings.Join(names, ", "), n)
}

// selections read all that each table permits.
func (s selector) selections(tables []Table) (selections []selection, err error) {
	selections = make([]selection, len(tables))
	for i, t := range tables {
		if selections[i], err = s.selection(t, need{columns: t.Columns}); err != nil {
			return nil, err
		}
	}
	return selections, nil
}

func (s selector) count(t Table) (selection, error) {
	t.Columns = []Column{{Name: "rows", holds: kindInteger}}
	return s.write(t, "count(*)", need{})
}

func (s selector) write(t Table, list string, n need) (selection, error) {
	w := &writer{selector: s, arguments: []any{}, defined: map[string]string{}}
	selected := selection{Fields: t.fields(), tables: []string{t.base}}
	var tests []string
	if t.restriction != nil {
		tests, selected.tables = w.permitted(t.restriction, true), t.restriction.tables()
	}
	for _, c := range n.conditions {
		tests = append(tests, w.condition(c))
	}
	selected.SQL = w.selectFrom(list, t, tests)
	if len(w.definitions) > 0 {
		selected.SQL = "WITH RECURSIVE " + strings.Join(w.definitions, ", ") + " " + selected.SQL
	}
	if len(n.order) > 0 {
		selected.SQL += " ORDER BY " + w.order(t, n.order)
	}
	if n.limit > 0 {
		selected.SQL += " LIMIT " + strconv.FormatInt(n.limit, 10)
	}
	selected.Arguments = w.arguments
	return selected, w.err
}

// A writer writes one statement. Since parameters go by position, it binds them in the order of the text.
type writer struct {
	selector
	arguments   []any
	definitions []string          // of the WITH clause
	defined     map[string]string // their names, by what they hold
	err         error
}

func (w *writer) selectFrom(list string, t Table, tests []string) string {
	sql := "SELECT " + list + " FROM " + w.quote(t.schema) + "." + w.quote(t.base)
	if len(tests) > 0 {
		sql += " WHERE " + strings.Join(tests, " AND ")
	}
	return sql
}

// permitted returns the tests that a row must pass. Without cycles, it leaves out the keys that close one.
func (w *writer) permitted(r *restriction, cycles bool) []string {
	var tests []string
	for _, p := range r.parents { // these first, as they bind parameters in the WITH clause
		switch {
		case !p.closesCycle:
			tests = append(tests, w.hasParent(r, p, cycles || !p.inCycle))
		case !cycles:
		case p.restriction == r:
			tests = append(tests, w.hasLineage(r, p.key))
		default:
			tests = append(tests, fmt.Sprintf("(NOT (%s) OR %s)", allSet(w.quoted(p.key.columns)), w.hasParent(r, p, false)))
		}
	}
	for _, f := range r.filters {
		tests = append(tests, w.rule(f))
	}
	return tests
}

// hasParent is a semi-join with the parent's permitted rows.
func (w *writer) hasParent(child *restriction, p parent, cycles bool) string {
	keys, targets := w.keySides(child.table, p.table, p.key)
	rows := w.rowsOf(p.restriction, targets, cycles)
	return fmt.Sprintf("%s AND (%s) IN (SELECT * FROM %s)", allSet(w.quoted(p.key.columns)), strings.Join(keys, ", "), rows)
}

// hasLineage is true of a row that doesn't lead, by any number of steps along key, to a hidden row of its own table.
func (w *writer) hasLineage(r *restriction, key foreignKey) string {
	keys, targets := w.keySides(r.table, r.table, key)
	rows := w.rowsOf(r, slices.Concat(targets, keys), false)
	places := func(table string, from int) (names []string) {
		for i := range keys {
			names = append(names, fmt.Sprintf("%s.k%d", table, from+i))
		}
		return names
	}
	own, upward := places("child", 0), places("child", len(keys))
	leadsTo := func(table string) string {
		tests := places(table, 0)
		for i := range tests {
			tests[i] += " = " + upward[i]
		}
		return strings.Join(tests, " AND ")
	}
	lost := w.define(len(keys), func(name string) string {
		from := "SELECT " + strings.Join(own, ", ") + " FROM " + rows + " child "
		return from + "LEFT JOIN " + rows + " parent ON " + leadsTo("parent") + " WHERE parent.k0 IS NULL AND " + allSet(slices.Concat(own, upward)) +
			" UNION " + from + "JOIN " + name + " ON " + leadsTo(name) + " WHERE " + allSet(own)
	})
	return fmt.Sprintf("(NOT (%s) OR %s AND (%s) NOT IN (SELECT * FROM %s))",
		allSet(w.quoted(key.columns)), allSet(w.quoted(key.targets)), strings.Join(targets, ", "), lost)
}

// rowsOf returns the name of a table that has these expressions of r's permitted rows.
func (w *writer) rowsOf(r *restriction, expressions []string, cycles bool) string {
	content := fmt.Sprintf("%q %q %v", r.table.tableID, expressions, cycles)
	if w.defined[content] == "" {
		sql := w.selectFrom(strings.Join(expressions, ", "), r.table, w.permitted(r, cycles))
		w.defined[content] = w.define(len(expressions), func(string) string { return sql })
	}
	return w.defined[content]
}

// define adds a table to the WITH clause, with the columns k0, k1 and so on.
func (w *writer) define(width int, sql func(name string) string) string {
	name, columns := fmt.Sprint("glovebox_", len(w.definitions)), make([]string, width)
	for i := range columns {
		columns[i] = fmt.Sprint("k", i)
	}
	w.definitions = append(w.definitions, name+" ("+strings.Join(columns, ", ")+") AS ("+sql(name)+")")
	return name
}

// keySides returns the expressions of a child and of its parent that must be equal. A key of
// the source's own is compared as the source enforces it. For any other, equality is exact.
func (w *writer) keySides(child, parent Table, key foreignKey) (keys, targets []string) {
	for i := range key.columns {
		c, _ := child.column(key.columns[i])
		target, _ := parent.column(key.targets[i])
		from, to := w.quote(c.Name), w.quote(target.Name)
		alike := c.holds == target.holds && (c.holds != kindOther && !c.traits.Ranked && !target.traits.Ranked || c.Type == target.Type) ||
			c.holds.isNumber() && target.holds.isNumber() || c.holds.isMoment() && target.holds.isMoment()
		if key.configured && (!alike || c.collation+target.collation != "") {
			keys, targets = append(keys, w.exact.of(from)), append(targets, w.exact.of(to))
			if !alike || c.collation != target.collation {
				continue
			}
		} else if w.childKey != nil {
			from = w.childKey(c, target).of(from)
		}
		keys, targets = append(keys, from), append(targets, to) // beside an exact pair, this one can use an index
	}
	return keys, targets
}

func (w *writer) quoted(names []string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = w.quote(name)
	}
	return quoted
}

func allSet(expressions []string) string {
	return strings.Join(expressions, " IS NOT NULL AND ") + " IS NOT NULL"
}

func (w *writer) rule(f filter) string {
	arguments, err := f.arguments(w.variables, w.zone.location)
	column := w.quote(f.column.Name)
	switch {
	case err != nil:
		w.err = fault.Invalid.Errorf("variable %s: %w", f.variable, err)
		return "1 = 0"
	case f.takesNothing():
		return column + " " + f.op
	case len(arguments) == 0 && f.op == "IN":
		return "1 = 0"
	case len(arguments) == 0:
		return column + " IS NOT NULL"
	case f.op == "LIKE" && w.exactLike != "":
		if w.pattern != nil {
			arguments[0] = w.pattern(fmt.Sprint(arguments[0]))
		}
		return w.exactLike.of(column) + " " + w.bind(f.column, "", arguments)
	}
	around := w.operands(f, arguments)
	test := around.column.of(column) + " " + f.op + " " + w.bind(f.column, around.argument, arguments)
	switch {
	case f.takesPattern():
		test += w.likeEscape
	case f.admitsByEquality() && f.column.collation != "": // the first test is the one that can use an index
		test += " AND " + w.exact.of(column) + " IN " + w.bind(f.column, "", arguments)
	}
	return test
}

// bind returns a list of parameters, in brackets.
func (w *writer) bind(c Column, around template, arguments []any) string {
	marks := make([]string, len(arguments))
	for i, argument := range arguments {
		w.arguments = append(w.arguments, w.argument(c, argument, w.zone))
		if marks[i] = "?"; w.numbered {
			marks[i] = "$" + strconv.Itoa(len(w.arguments))
		}
		marks[i] = around.of(marks[i])
	}
	return "(" + strings.Join(marks, ", ") + ")"
}

// presence returns a test of what a copy has as a value, if that is less than the source has.
func (w *writer) presence(c Column) string {
	if w.present == nil || w.present(c) == "" {
		return ""
	}
	return w.present(c).of(w.quote(c.Name))
}

func (w *writer) condition(c condition) string {
	column, present := w.quote(c.column.Name), w.presence(c.column)
	switch {
	case len(c.arguments) == 0 && present == "":
		return column + " " + c.op
	case c.op == "IS NULL":
		return present + " IS NOT TRUE"
	case c.op == "IS NOT NULL":
		return present
	case present != "":
		present = " AND " + present
	}
	around, _ := w.narrowing(c.column, c.arguments)
	return around.column.of(column) + " " + c.op + " " + w.bind(c.column, around.argument, c.arguments) + present
}

func (w *writer) order(t Table, keys []sortKey) string {
	direction := map[bool]string{true: " DESC"}
	var terms []string
	for _, key := range keys {
		around, _ := w.narrowing(key.column, nil)
		value := around.column.of(w.quote(t.base) + "." + w.quote(key.column.Name))
		present := w.presence(key.column)
		if present != "" {
			value = "CASE WHEN " + present + " THEN " + value + " END"
		}
		if present != "" || !key.column.notNull { // where NULL sorts differs from source to source
			terms = append(terms, "("+value+") IS NULL"+direction[key.nullsFirst])
		}
		terms = append(terms, value+direction[key.descending])
	}
	return strings.Join(terms, ", ")
}
