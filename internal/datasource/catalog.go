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
	Filtered    bool     `json:"filtered,omitempty" doc:"The role sees only some of its rows, so a total over it is not the whole organisation's."`
	Columns     []Column `json:"columns"`

	tableID
	qualified bool // it is outside the default schema
	derived   bool // it may show the data of other tables, as a view does
	keys      []foreignKey
	// keysUnknown says that the login can't see where all of the table's keys lead.
	keysUnknown bool
	partial     bool         // the role sees fewer rows or columns than there are
	restriction *restriction // nil if the role sees every row
	surveys     surveys      // from its earlier copies under the same role
	notes       []string     // from reading its file
	// notesUnderRole gives the notes that quote no cell, and name only visible columns. It may be nil.
	notesUnderRole func(visible func(column string) bool) []string
}

// Column is a column of a Table.
type Column struct {
	Name        string   `json:"name"`
	Type        string   `json:"type"`
	Description string   `json:"description,omitempty"`
	PrimaryKey  bool     `json:"primary_key,omitempty"`
	References  string   `json:"references,omitempty" doc:"The table and column that a foreign key points to."`
	Samples     []string `json:"samples,omitempty" doc:"Short values, the most frequent first."`
	Missing     *int64   `json:"missing,omitempty" doc:"How many rows have no value. This and the range are given for files and frames."`
	Range       []string `json:"range,omitempty" doc:"The least and the greatest number or time."`

	spelling string // as it is written in SQL
	holds    kind
	traits   traits
	declared string // the source's own word for the type, in lower case
	notNull  bool
	// collation is the source's name for a way of comparing under which different texts can be equal.
	collation string
}

// A catalog is what a source has, or what a role may see of it.
type catalog struct {
	tables []Table
	zone   zone
	locale string // by which the database sorts text, unless that is by code point
}

type tableID struct{ schema, base string }

func (id tableID) compare(other tableID) int {
	return cmp.Or(cmp.Compare(id.schema, other.schema), cmp.Compare(id.base, other.base))
}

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
	kindList     kind = "list"
	kindOther    kind = "other" // carried as text
)

func (k kind) isMoment() bool { return k == kindDate || k == kindDatetime || k == kindInstant }
func (k kind) isNumber() bool { return k == kindInteger || k == kindFloat || k == kindDecimal }

// A field is a column as the tasks know it.
type field struct {
	Name string `json:"name"`
	Kind kind   `json:"kind"`
	traits
}

// traits are what a copy needs, beyond a column's kind, to answer as its source does.
type traits struct {
	Scale    int  `json:"scale,omitempty"`    // of a decimal
	Single   bool `json:"single,omitempty"`   // a float of four bytes
	Unsigned bool `json:"unsigned,omitempty"` // an integer that may pass 2^63
	Element  kind `json:"element,omitempty"`  // of a list

	Labels []string `json:"labels,omitempty"` // of an enum, in the order by which it is sorted
	Ranked bool     `json:"ranked,omitempty"` // that order holds for max and < too

	// Fold is DuckDB's collation for the differences that the source ignores. It merges
	// too much of text that has Letters, which are the inside of a character class.
	Fold    string `json:"fold,omitempty"`
	Letters string `json:"letters,omitempty"`
	Locale  string `json:"locale,omitempty"` // by which it is sorted
	Pad     bool   `json:"pad,omitempty"`    // spaces at the end don't count
}

const (
	foldCase           = "nocase"
	foldCaseAndAccents = "nocase.noaccent"
	// markedLetters have marks that make them other letters: Й, the scripts from Hebrew to Khmer, and kana.
	markedLetters = "Йй\u0590-\u17ff\u3040-\u30ff"
)

func (t Table) fields() []field {
	fields := make([]field, len(t.Columns))
	for i, c := range t.Columns {
		fields[i] = field{c.Name, c.holds, c.traits}
	}
	return fields
}

func (t Table) column(name string) (Column, bool) {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return t.Columns[i], true
	}
	return Column{Name: name}, false
}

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
	if t.Filtered {
		b.WriteString("\n  Note: " + filteredNote(t))
	}
	for _, note := range t.notes {
		b.WriteString("\n  Note: " + note)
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
	samples := slices.Clone(c.Samples)
	for i := range samples {
		if c.holds == kindString {
			samples[i] = strconv.Quote(samples[i])
		}
	}
	if len(samples) > 0 {
		text += " (e.g. " + strings.Join(samples, ", ") + ")"
	}
	if len(c.Range) > 0 {
		text += "; from " + strings.Join(c.Range, " to ")
	}
	if c.Missing != nil && *c.Missing > 0 {
		text += fmt.Sprintf("; %d missing", *c.Missing)
	}
	return text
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
	name = unquoted(name)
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
		for j, c := range columns {
			for _, key := range tables[i].keys {
				if at := slices.Index(key.columns, c.Name); at >= 0 {
					columns[j].References = cmp.Or(columns[j].References, names[columnID{key.parent, key.targets[at]}])
				}
			}
		}
		tables[i].Columns = columns
	}
	return tables
}

// isColumn reports whether name is one of the ways in which a person would write table.column.
func (t Table) isColumn(c Column, name string) bool {
	name = unquoted(name)
	at := len(name) - len(c.Name) - 1
	return at > 0 && strings.EqualFold(name[at:], "."+c.Name) && t.isCalled(name[:at])
}

// describe puts an operator's text on the table or column that key names, and reports whether there is one.
func describe(tables []Table, key, text string) bool {
	for i, t := range tables {
		if t.isCalled(key) {
			tables[i].Description = text
			return true
		}
		for j, c := range t.Columns {
			if t.isColumn(c, key) {
				t.Columns[j].Description = text
				return true
			}
		}
	}
	return false
}
