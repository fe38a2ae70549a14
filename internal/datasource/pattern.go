package datasource

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A pattern names columns as datasource[.schema].table.column, whatever their case.
type pattern struct {
	text          string
	source        string
	schema        glob // nil if the pattern names none
	table, column glob
}

// A glob is the lower-case text around each wildcard.
type glob []string

func parsePattern(text string) (pattern, error) {
	parts, err := splitPattern(text)
	if err != nil {
		return pattern{}, fmt.Errorf("%q: %w", text, err)
	}
	if parts[0].wild() {
		return pattern{}, fmt.Errorf("%q: name the datasource in full", text)
	}
	p := pattern{text: text, source: parts[0][0]}
	switch {
	case len(parts) == 2 && parts[1].matchesAll():
		p.schema, p.table, p.column = parts[1], parts[1], parts[1]
	case len(parts) == 3:
		p.table, p.column = parts[1], parts[2]
	case len(parts) == 4:
		p.schema, p.table, p.column = parts[1], parts[2], parts[3]
	default:
		return pattern{}, fmt.Errorf("%q: write datasource[.schema].table.column, with * for every column", text)
	}
	return p, nil
}

// parseTablePattern takes datasource[.schema].table, with or without .* after it.
func parseTablePattern(text string) (pattern, error) {
	parts, err := splitPattern(text)
	if err != nil {
		return pattern{}, fmt.Errorf("%q: %w", text, err)
	}
	whole := text
	if !parts[len(parts)-1].matchesAll() {
		whole += ".*"
	}
	p, err := parsePattern(whole)
	if p.text = text; err != nil || len(parts) < 2 {
		return p, fmt.Errorf("%q: write datasource[.schema].table", text)
	}
	return p, nil
}

// splitPattern cuts text at its dots. Between double quotes, dots and stars are
// plain characters, and two quotes are one.
func splitPattern(text string) ([]glob, error) {
	var (
		parts  []glob
		part   glob
		piece  strings.Builder
		quoted bool
	)
	text = strings.ToLower(text) + "."
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && strings.HasPrefix(text[i:], `""`):
			piece.WriteByte(c)
			i++
		case c == '"':
			quoted = !quoted
		case quoted || c != '.' && c != '*':
			piece.WriteByte(c)
		default:
			part = append(part, piece.String())
			piece.Reset()
			if c == '*' {
				continue
			}
			if !part.wild() && part[0] == "" {
				return nil, errors.New("a name is empty")
			}
			parts, part = append(parts, part), nil
		}
	}
	if quoted {
		return nil, errors.New("a quote is not closed")
	}
	return parts, nil
}

func (g glob) wild() bool { return len(g) > 1 }

func (g glob) matchesAll() bool { return g.wild() && strings.Join(g, "") == "" }

func (g glob) matches(name string) bool {
	rest, ok := strings.CutPrefix(strings.ToLower(name), g[0])
	if !ok || !g.wild() {
		return ok && rest == ""
	}
	for _, piece := range g[1 : len(g)-1] {
		if _, rest, ok = strings.Cut(rest, piece); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, g[len(g)-1])
}

// tables returns those that p names, in any schema unless it names one.
func (p pattern) tables(catalog []Table) []Table {
	var found []Table
	for _, t := range catalog {
		if p.table.matches(t.base) && (p.schema == nil || p.schema.matches(t.schema)) {
			found = append(found, t)
		}
	}
	return found
}

// inOneSchema keeps those of p's tables that are in the schema that it names, in the default one, or in the only one.
func (p pattern) inOneSchema(tables []Table) ([]Table, error) {
	if p.schema != nil {
		return tables, nil
	}
	if slices.ContainsFunc(tables, func(t Table) bool { return !t.qualified }) {
		return slices.DeleteFunc(tables, func(t Table) bool { return t.qualified }), nil
	}
	for _, t := range tables {
		if t.schema != tables[0].schema {
			return nil, fmt.Errorf("%q matches both %s and %s: add the schema", p.text, tables[0].Name, t.Name)
		}
	}
	return tables, nil
}

// columns returns the columns that p names among tables. To name none is an
// error: a rule that has stopped applying would hide nothing.
func (p pattern) columns(tables, catalog []Table) ([]columnID, error) {
	if len(tables) == 0 {
		return nil, fmt.Errorf("%q matches no table%s", p.text, suggest(strings.Join(p.table, ""), tableNames(catalog)))
	}
	var found []columnID
	var others []string
	for _, t := range tables {
		for _, c := range t.Columns {
			if p.column.matches(c.Name) {
				found = append(found, columnID{t.tableID, c.Name})
			} else {
				others = append(others, c.Name)
			}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%q matches no column%s", p.text, suggest(strings.Join(p.column, ""), others))
	}
	return found, nil
}
