package datasource

import (
	"fmt"
	"maps"
	"slices"
)

// A restriction says which rows of a table a role sees: those that pass its
// filters, and whose keys lead to rows that the role sees.
type restriction struct {
	table   Table // with all its columns, since rules and keys may use hidden ones
	filters []filter
	parents []parent
}

// A parent is a restricted table that a key leads to.
type parent struct {
	*restriction
	key foreignKey
	// inCycle says that keys also lead back from the parent.
	inCycle bool
	// closesCycle marks the keys of a cycle that lead no nearer to a rule, as one from a table to
	// itself does. Such a key may be NULL, or a tree could have no root.
	closesCycle bool
}

// restrictions are those of a policy, for one catalogue.
type restrictions struct {
	of         map[tableID]*restriction
	tables     map[tableID]Table
	unfiltered map[tableID]bool
	filters    map[tableID][]filter
}

func (p *policy) restrictions(catalog []Table) (*restrictions, error) {
	r := &restrictions{
		of: map[tableID]*restriction{}, tables: map[tableID]Table{}, unfiltered: map[tableID]bool{}, filters: map[tableID][]filter{},
	}
	for _, t := range catalog {
		r.tables[t.tableID] = t
	}
	for _, pattern := range p.unfiltered {
		tables, err := pattern.inOneSchema(pattern.tables(catalog))
		if err == nil {
			_, err = pattern.columns(tables, catalog)
		}
		if err != nil {
			return nil, fmt.Errorf("unfiltered: %w", err)
		}
		for _, t := range tables {
			r.unfiltered[t.tableID] = true
		}
	}
	for _, rule := range p.rules {
		columns, err := rule.pattern.columns(rule.pattern.tables(catalog), catalog)
		if err != nil {
			return nil, fmt.Errorf("rows: %w", err)
		}
		for _, id := range columns {
			c, _ := r.tables[id.tableID].column(id.name)
			if err := rule.suits(c); err != nil {
				return nil, fmt.Errorf("rows: %q: %w", rule.pattern.text, err)
			}
			r.filters[id.tableID] = append(r.filters[id.tableID], filter{rule, c})
		}
	}
	r.followKeys()
	return r, nil
}

// keys returns those along which rules may reach a table.
func (r *restrictions) keys(id tableID) []foreignKey {
	if r.unfiltered[id] {
		return nil
	}
	return r.tables[id].keys
}

// ancestors returns id and every table that its keys lead to, each with the number of steps there.
func (r *restrictions) ancestors(id tableID) map[tableID]int {
	steps := map[tableID]int{id: 0}
	for queue := []tableID{id}; len(queue) > 0; queue = queue[1:] {
		for _, key := range r.keys(queue[0]) {
			if _, seen := steps[key.parent]; !seen {
				steps[key.parent], queue = steps[queue[0]]+1, append(queue, key.parent)
			}
		}
	}
	return steps
}

func (r *restrictions) followKeys() {
	ancestors := map[tableID]map[tableID]int{}
	demands := map[tableID]map[string]bool{} // of the rules on a table and its ancestors
	distance := map[tableID]int{}            // to the nearest rule
	for id, t := range r.tables {
		ancestors[id], demands[id] = r.ancestors(id), map[string]bool{}
		for ancestor, steps := range ancestors[id] {
			for _, f := range r.filters[ancestor] {
				demands[id][f.demand()] = true
				if nearest, ok := distance[id]; !ok || steps < nearest {
					distance[id] = steps
				}
			}
		}
		if len(demands[id]) > 0 {
			r.of[id] = &restriction{table: t, filters: r.filters[id]}
		}
	}
	for id, child := range r.of {
		for _, key := range r.keys(id) {
			// A table that makes the parent's demands itself, as with shop.*.tenant_id, needn't ask the parent.
			unmet := maps.Clone(demands[key.parent])
			for _, f := range child.filters {
				delete(unmet, f.demand())
			}
			if len(unmet) > 0 {
				_, inCycle := ancestors[key.parent][id]
				child.parents = append(child.parents, parent{r.of[key.parent], key, inCycle, inCycle && distance[key.parent] >= distance[id]})
			}
		}
	}
}

// demand is the same for rules that ask the same of different tables.
func (f filter) demand() string {
	if f.variable != "" {
		return f.op + " $" + f.variable
	}
	return f.String()
}

// doubt refuses a table that may have a restricted parent which the login can't see.
func (r *restrictions) doubt(t Table) error {
	if len(r.filters) == 0 || t.restriction != nil {
		return nil
	}
	for _, id := range slices.SortedFunc(maps.Keys(r.ancestors(t.tableID)), tableID.compare) {
		if other := r.tables[id]; other.keysUnknown && !r.unfiltered[id] {
			return fmt.Errorf("the login can't see where the foreign keys of %s lead, so rules may miss it: let the login "+
				"read all of it and its parents, give it a rule or a relation, or list it in unfiltered", other.Name)
		}
	}
	return nil
}

// tables returns the names of those that a selection under r reads.
func (r *restriction) tables() []string {
	var names []string
	for queue := []*restriction{r}; len(queue) > 0; queue = queue[1:] {
		if name := queue[0].table.base; !slices.Contains(names, name) {
			names = append(names, name)
			for _, p := range queue[0].parents {
				queue = append(queue, p.restriction)
			}
		}
	}
	return names
}
