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
	allow, deny []pattern
	rules       []rule
}

func (s *Service) newRole(name string, config Role) (*role, error) {
	r := &role{name: name, policies: map[*source]*policy{}, logins: map[*source]reader{}}
	find := func(text string) (pattern, *policy, error) {
		p, err := parsePattern(text)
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
	for _, text := range config.Allow {
		p, policy, err := find(text)
		if err != nil {
			return nil, fmt.Errorf("allow: %w", err)
		}
		policy.allow = append(policy.allow, p)
	}
	for _, text := range config.Deny {
		p, policy, err := find(text)
		if err != nil {
			return nil, fmt.Errorf("deny: %w", err)
		}
		policy.deny = append(policy.deny, p)
	}
	for _, row := range config.Rows {
		p, policy, err := find(row.Column)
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
		return errors.New("a login's grants decide what it sees, so remove this datasource from allow, deny and rows")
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

// apply returns the tables and columns of catalog that p permits, each table with its row rules.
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
	rules := map[columnID][]rule{}
	for _, r := range p.rules {
		columns, err := r.pattern.columns(r.pattern.tables(catalog), catalog)
		if err != nil {
			return nil, fmt.Errorf("rows: %w", err)
		}
		for _, id := range columns {
			rules[id] = append(rules[id], r)
		}
	}

	var visible []Table
	for _, t := range catalog {
		all := t.Columns
		t.Columns, t.warnings = nil, nil // a warning may quote any cell
		for _, c := range all {
			id := columnID{t.tableID, c.Name}
			if permitted[id] {
				t.Columns = append(t.Columns, c)
			}
			for _, r := range rules[id] {
				if err := r.suits(c); err != nil {
					return nil, fmt.Errorf("rows: %q: %w", r.pattern.text, err)
				}
				t.filters, t.Rows = append(t.filters, filter{r, c}), nil
			}
		}
		if len(t.Columns) > 0 {
			visible = append(visible, t)
		}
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
	if allow.schema != nil {
		return tables, nil
	}
	if slices.ContainsFunc(tables, func(t Table) bool { return !t.qualified }) {
		return slices.DeleteFunc(tables, func(t Table) bool { return t.qualified }), nil
	}
	for _, t := range tables {
		if t.schema != tables[0].schema {
			return nil, fmt.Errorf("%q matches both %s and %s: add the schema", allow.text, tables[0].Name, t.Name)
		}
	}
	return tables, nil
}

func (r *role) reaches(src *source) bool {
	return r.logins[src] != nil || r.policies[src] != nil && len(r.policies[src].allow) > 0
}
