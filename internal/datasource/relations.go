package datasource

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A foreignKey leads from the columns of one table to the targets in its parent.
type foreignKey struct {
	columns []string
	parent  tableID
	targets []string
	// configured is true of one of the operator's relations, which the source doesn't enforce.
	configured bool
}

// addRelations gives tables the keys that the operator declared.
func addRelations(tables []Table, relations map[string]string) error {
	type pair struct {
		child  int
		parent tableID
	}
	var pairs []pair
	singles := map[pair][]foreignKey{}
	for _, from := range slices.Sorted(maps.Keys(relations)) {
		child, columns, err := findColumns(tables, from)
		if err != nil {
			return fmt.Errorf("relations: %w", err)
		}
		parent, targets, err := findColumns(tables, relations[from])
		if err == nil && len(targets) != len(columns) {
			err = errors.New("the two sides must have as many columns as each other")
		}
		if err != nil {
			return fmt.Errorf("relations: %q: %w", from, err)
		}
		key := foreignKey{columns, tables[parent].tableID, targets, true}
		if p := (pair{child, key.parent}); len(columns) > 1 {
			tables[child].keys = append(tables[child].keys, key)
		} else if singles[p] = append(singles[p], key); len(singles[p]) == 1 {
			pairs = append(pairs, p)
		}
	}
	for _, p := range pairs {
		tables[p.child].keys = append(tables[p.child].keys, combine(singles[p])...)
	}
	return nil
}

// combine takes keys to different columns of one parent for the parts of a composite key.
// Each part alone would match more rows than they do together.
func combine(singles []foreignKey) []foreignKey {
	keys := []foreignKey{{parent: singles[0].parent, configured: true}}
	for _, single := range singles {
		at := slices.Index(keys[0].targets, single.targets[0])
		for i, key := range keys {
			if at < 0 {
				keys[i].columns, keys[i].targets = slices.Concat(key.columns, single.columns), slices.Concat(key.targets, single.targets)
				continue
			}
			// A second key to the same column, as a sender and a recipient are.
			key.columns = slices.Clone(key.columns)
			key.columns[at] = single.columns[0]
			if !slices.ContainsFunc(keys, func(other foreignKey) bool { return slices.Equal(other.columns, key.columns) }) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// findColumns reads "table.a", "table.a, table.b", "table.a, b" or "table.(a, b)".
func findColumns(tables []Table, text string) (table int, columns []string, err error) {
	if table, column, ok := findColumn(tables, text); ok { // its name may have a comma
		return table, []string{column}, nil
	}
	list := text
	if start, rest, ok := strings.Cut(text, "("); ok && strings.Contains(rest, ",") {
		list = strings.TrimRight(start, ". ") + "." + strings.TrimRight(rest, ") ")
	}
	for i, name := range strings.Split(list, ",") {
		at, column, ok := findColumn(tables, name)
		if !ok && i > 0 {
			at, column, ok = findColumn(tables, tables[table].Name+"."+strings.TrimSpace(name))
		}
		if !ok {
			var names []string
			for _, t := range tables {
				for _, c := range t.Columns {
					names = append(names, t.Name+"."+c.Name)
				}
			}
			return 0, nil, fmt.Errorf("%q is no table.column%s", strings.TrimSpace(name), suggest(strings.TrimSpace(name), names))
		}
		if i > 0 && at != table {
			return 0, nil, fmt.Errorf("the columns of %q are not of one table", text)
		}
		table, columns = at, append(columns, column)
	}
	return table, columns, nil
}

func findColumn(tables []Table, name string) (table int, column string, ok bool) {
	for i, t := range tables {
		for _, c := range t.Columns {
			if t.isColumn(c, name) {
				return i, c.Name, true
			}
		}
	}
	return 0, "", false
}

// respell gives the key's names the case that their tables give them, for sources that ignore it.
func (key foreignKey) respell(child, parent Table) {
	for table, names := range map[*Table][]string{&child: key.columns, &parent: key.targets} {
		for i, name := range names {
			if at := slices.IndexFunc(table.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) }); at >= 0 {
				names[i] = table.Columns[at].Name
			}
		}
	}
}
