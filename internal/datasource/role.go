package datasource

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A role is a Role, parsed and sorted by datasource.
type role struct {
	name      string
	policies  map[*source]*policy
	logins    map[*source]reader
	variables []string // those that its rules use
}

// A policy is what a role says of one datasource.
type policy struct {
	allow, deny, unfiltered []pattern
	rules                   []rule
}

func (s *Service) newRole(name string, config Role) (*role, error) {
	r := &role{name: name, policies: map[*source]*policy{}, logins: map[*source]reader{}}
	find := func(text string, parse func(string) (pattern, error)) (pattern, *policy, error) {
		p, err := parse(text)
		if err != nil {
			return p, nil, err
		}
		src := s.sources[p.source]
		if src == nil {
			return p, nil, fmt.Errorf("%q names no datasource%s", text, suggest(p.source, s.names(Grant{})))
		}
		if r.policies[src] == nil {
			r.policies[src], src.needsRole = &policy{}, true
		}
		return p, r.policies[src], nil
	}
	for _, list := range []struct {
		name  string
		texts []string
		parse func(string) (pattern, error)
		of    func(*policy) *[]pattern
	}{
		{"allow", config.Allow, parsePattern, func(p *policy) *[]pattern { return &p.allow }},
		{"deny", config.Deny, parsePattern, func(p *policy) *[]pattern { return &p.deny }},
		{"unfiltered", config.Unfiltered, parseTablePattern, func(p *policy) *[]pattern { return &p.unfiltered }},
	} {
		for _, text := range list.texts {
			p, policy, err := find(text, list.parse)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", list.name, err)
			}
			*list.of(policy) = append(*list.of(policy), p)
		}
	}
	for _, row := range config.Rows {
		p, policy, err := find(row.Column, parsePattern)
		if err != nil {
			return nil, fmt.Errorf("rows: %w", err)
		}
		parsed, err := newRule(p, row)
		if err != nil {
			return nil, fmt.Errorf("rows: %q: %w", row.Column, err)
		}
		policy.rules = append(policy.rules, parsed)
		if row.Variable != "" && !slices.Contains(r.variables, row.Variable) {
			r.variables = append(r.variables, row.Variable)
		}
	}
	for name, url := range config.Logins {
		if err := r.addLogin(s.sources[strings.ToLower(name)], url); err != nil {
			return nil, fmt.Errorf("logins: %s: %w", name, err)
		}
	}
	return r, nil
}

func (r *role) addLogin(src *source, url string) error {
	switch {
	case src == nil:
		return errors.New("there is no such datasource")
	case r.policies[src] != nil:
		return errors.New("a login's grants decide what it sees, so remove this datasource from allow, deny, rows and unfiltered")
	}
	login, err := src.newServer(url)
	if err != nil {
		return err
	}
	if login.kind() != src.reader.kind() {
		return fmt.Errorf("the login is for %s, but the datasource is %s", login.kind(), src.reader.kind())
	}
	login.restricted = true
	r.logins[src], src.needsRole = login, true
	return nil
}

// apply returns the tables and columns of catalog that p permits, each table with its restriction.
func (p *policy) apply(catalog []Table) ([]Table, error) {
	permitted := map[columnID]bool{}
	for _, allow := range p.allow {
		tables, err := p.allowedTables(allow, catalog)
		if err != nil {
			return nil, fmt.Errorf("allow: %w", err)
		}
		columns, err := allow.columns(tables, catalog)
		if err != nil {
			return nil, fmt.Errorf("allow: %w", err)
		}
		for _, id := range columns {
			permitted[id] = true
		}
	}
	for _, deny := range p.deny {
		columns, err := deny.columns(deny.tables(catalog), catalog)
		if err != nil {
			return nil, fmt.Errorf("deny: %w", err)
		}
		for _, id := range columns {
			delete(permitted, id)
		}
	}
	restrictions, err := p.restrictions(catalog)
	if err != nil {
		return nil, err
	}
	var visible []Table
	for _, t := range catalog {
		isPermitted := func(column string) bool { return permitted[columnID{t.tableID, column}] }
		all := t.Columns
		if t.Columns = slices.DeleteFunc(slices.Clone(all), func(c Column) bool { return !isPermitted(c.Name) }); len(t.Columns) == 0 {
			continue
		}
		if t.notes = nil; t.notesUnderRole != nil { // the whole notes may quote any cell
			t.notes = t.notesUnderRole(isPermitted)
		}
		if t.restriction = restrictions.of[t.tableID]; t.restriction != nil {
			t.Filtered, t.Rows = true, nil
		}
		t.partial = t.Filtered || len(t.Columns) < len(all)
		if err := restrictions.doubt(t); err != nil {
			return nil, err
		}
		visible = append(visible, t)
	}
	return visible, nil
}

// allowedTables reads a pattern narrowly, where deny and rows read theirs widely.
func (p *policy) allowedTables(allow pattern, catalog []Table) ([]Table, error) {
	tables := allow.tables(catalog)
	// A view could show what the role hides in the tables beneath it.
	if allow.table.wild() && len(p.deny)+len(p.rules) > 0 {
		tables = slices.DeleteFunc(tables, func(t Table) bool { return t.derived })
	}
	return allow.inOneSchema(tables)
}

func (r *role) reaches(src *source) bool {
	return r.logins[src] != nil || r.policies[src] != nil && len(r.policies[src].allow) > 0
}
