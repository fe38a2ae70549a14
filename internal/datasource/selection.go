package datasource

import (
	"strconv"
	"strings"

	"glovebox/internal/fault"
)

// A dialect is how trusted code spells a SELECT for one kind of source.
type dialect struct {
	quote    func(name string) string
	numbered bool // parameters are $1, $2 and so on
	// likeEscape makes the backslash LIKE's escape where it isn't already.
	likeEscape string
	// operands, if set, returns what to put around the two sides of a comparison.
	operands func(f filter, arguments []any) (left, right string)
}

// A selection reads the permitted rows and columns of one table. It is the only
// SQL that ever meets a role's forbidden data, and no model has a part in it.
type selection struct {
	Table     string  `json:"table"`
	SQL       string  `json:"sql"`
	Arguments []any   `json:"arguments"`
	Fields    []field `json:"fields"`
	filtered  bool
}

// A field is a column of a result that travels as text.
type field struct {
	Name  string `json:"name"`
	Kind  kind   `json:"kind"`
	Scale int    `json:"scale"`
}

func (t Table) fields() []field {
	fields := make([]field, len(t.Columns))
	for i, c := range t.Columns {
		fields[i] = field{c.Name, c.holds, c.scale}
	}
	return fields
}

func (d dialect) selections(tables []Table, variables map[string]value) (selections []selection, err error) {
	selections = make([]selection, len(tables))
	for i, t := range tables {
		if selections[i], err = d.selection(t, variables); err != nil {
			return nil, err
		}
	}
	return selections, nil
}

func (d dialect) selection(t Table, variables map[string]value) (selection, error) {
	s := selection{Table: t.base, Arguments: []any{}, Fields: t.fields(), filtered: len(t.filters) > 0}
	var names []string
	for _, c := range t.Columns {
		names = append(names, d.quote(c.Name))
	}
	s.SQL = "SELECT " + strings.Join(names, ", ") + " FROM " + d.quote(t.schema) + "." + d.quote(t.base)
	joiner := " WHERE "
	for _, f := range t.filters {
		arguments, err := f.arguments(variables)
		if err != nil {
			return s, fault.Invalid.Errorf("variable %s: %w", f.variable, err)
		}
		s.SQL += joiner + d.condition(f, arguments, len(s.Arguments))
		s.Arguments, joiner = append(s.Arguments, arguments...), " AND "
	}
	return s, nil
}

func (d dialect) condition(f filter, arguments []any, earlier int) string {
	column := d.quote(f.column.Name)
	switch {
	case f.takesNothing():
		return column + " " + f.op
	case len(arguments) == 0 && f.op == "IN":
		return "1 = 0"
	case len(arguments) == 0:
		return column + " IS NOT NULL"
	}
	left, right := "_", "_"
	if d.operands != nil {
		left, right = d.operands(f, arguments)
	}
	marks := make([]string, len(arguments))
	for i := range marks {
		mark := "?"
		if d.numbered {
			mark = "$" + strconv.Itoa(earlier+i+1)
		}
		marks[i] = strings.Replace(right, "_", mark, 1)
	}
	text := strings.ReplaceAll(left, "_", column) + " " + f.op + " (" + strings.Join(marks, ", ") + ")"
	if f.takesPattern() {
		text += d.likeEscape
	}
	return text
}
