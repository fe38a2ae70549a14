package datasource

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Table is a table, a view or a frame, as far as the caller may see it.
type Table struct {
	Name        string   `json:"name" doc:"As it is written in SQL."`
	Description string   `json:"description,omitempty"`
	Rows        *int64   `json:"rows,omitempty" doc:"Absent if the table wasn't read to its end."`
	Columns     []Column `json:"columns"`

	tableID
	qualified bool // it is outside the default schema
	derived   bool // it may show the data of other tables, as a view does
	filters   []filter
	warnings  []string // from reading its file
}

// Column is a column of a Table.
type Column struct {
	Name        string   `json:"name"`
	Type        string   `json:"type"`
	Description string   `json:"description,omitempty"`
	PrimaryKey  bool     `json:"primary_key,omitempty"`
	References  string   `json:"references,omitempty" doc:"The table and column that a foreign key points to."`
	Samples     []string `json:"samples,omitempty" doc:"Short values, the most frequent first."`

	spelling string // as it is written in SQL
	holds    kind
	scale    int // of a decimal, where the values won't show it
	target   columnID
}

type tableID struct{ schema, base string }

type columnID struct {
	tableID
	name string
}

// A kind says how a column's values are compared and converted.
type kind string

const (
	kindAny      kind = "any" // SQLite's columns need no type
	kindString   kind = "string"
	kindInteger  kind = "integer"
	kindFloat    kind = "float"
	kindDecimal  kind = "decimal"
	kindBoolean  kind = "boolean"
	kindDate     kind = "date"
	kindDatetime kind = "datetime"
	kindInstant  kind = "datetime with time zone"
	kindTime     kind = "time"
	kindDuration kind = "duration"
	kindBinary   kind = "binary"
	kindOther    kind = "other" // carried as text
)

// String describes t to a model.
func (t Table) String() string {
	var b strings.Builder
	b.WriteString(t.Name)
	if t.Rows != nil {
		fmt.Fprintf(&b, " (%d rows)", *t.Rows)
	}
	if t.Description != "" {
		b.WriteString(": " + t.Description)
	}
	for _, warning := range t.warnings {
		b.WriteString("\n  Warning: " + warning)
	}
	for _, c := range t.Columns {
		b.WriteString("\n  " + c.String())
	}
	return b.String()
}

// String describes c to a model, on one line.
func (c Column) String() string {
	text := cmp.Or(c.spelling, c.Name) + " " + c.Type
	if c.PrimaryKey {
		text += ", primary key"
	}
	if c.References != "" {
		text += ", references " + c.References
	}
	if c.Description != "" {
		text += ": " + strings.Join(strings.Fields(c.Description), " ")
	}
	if len(c.Samples) == 0 {
		return text
	}
	samples := slices.Clone(c.Samples)
	for i := range samples {
		if c.holds == kindString {
			samples[i] = strconv.Quote(samples[i])
		}
	}
	return text + " (e.g. " + strings.Join(samples, ", ") + ")"
}

func tableNames(tables []Table) []string {
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.Name
	}
	return names
}

// isCalled reports whether name is one of the ways in which a person would write t.
func (t Table) isCalled(name string) bool {
	name = strings.NewReplacer(`"`, "", "`", "").Replace(strings.TrimSpace(name))
	return strings.EqualFold(name, t.schema+"."+t.base) || !t.qualified && strings.EqualFold(name, t.base)
}

// link spells out the foreign keys, but for those that would name something hidden.
func link(tables []Table) []Table {
	names := map[columnID]string{}
	for _, t := range tables {
		for _, c := range t.Columns {
			names[columnID{t.tableID, c.Name}] = t.Name + "." + c.Name
		}
	}
	tables = slices.Clone(tables)
	for i := range tables {
		columns := slices.Clone(tables[i].Columns)
		for j := range columns {
			columns[j].References = names[columns[j].target]
		}
		tables[i].Columns = columns
	}
	return tables
}

// describe puts an operator's text on the table or column that key names, and reports whether there is one.
func describe(catalog []Table, key, text string) bool {
	for i, t := range catalog {
		if t.isCalled(key) {
			catalog[i].Description = text
			return true
		}
		for j, c := range t.Columns {
			if at := len(key) - len(c.Name) - 1; at > 0 && strings.EqualFold(key[at:], "."+c.Name) && t.isCalled(key[:at]) {
				t.Columns[j].Description = text
				return true
			}
		}
	}
	return false
}
