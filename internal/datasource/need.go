package datasource

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"
)

// A need is a part of what a role sees of one table: what a query reads, or what a copy holds.
type need struct {
	columns    []Column
	conditions []condition // all hold
	// With a limit, the first rows in this order are enough; with no order, any are.
	order []sortKey
	limit int64
}

// A condition compares a column with constants, as the query will again on the copy.
type condition struct {
	column    Column
	op        string
	arguments []any // as Column.parse gives them
}

type sortKey struct {
	column                 Column
	descending, nullsFirst bool
}

// String names a copy in the cache, so needs that differ must have different strings.
func (n need) String() string {
	var b strings.Builder
	for _, c := range n.columns {
		fmt.Fprintf(&b, "%q ", c.Name)
	}
	for _, c := range n.conditions {
		fmt.Fprintf(&b, "where %q %s ", c.column.Name, c.op)
		for _, argument := range c.arguments {
			fmt.Fprintf(&b, "%q ", fmt.Sprint(argument)) // by itself, %q takes an integer for a character
		}
	}
	for _, key := range n.order {
		fmt.Fprintf(&b, "by %q %v %v ", key.column.Name, key.descending, key.nullsFirst)
	}
	return fmt.Sprint(&b, n.limit)
}

func (n need) hasColumn(name string) bool {
	return slices.ContainsFunc(n.columns, func(c Column) bool { return c.Name == name })
}

// covers reports whether a copy of n gives the answers that a copy of other would.
func (n need) covers(other need) bool {
	if slices.ContainsFunc(other.columns, func(c Column) bool { return !n.hasColumn(c.Name) }) || !other.implies(n.conditions) {
		return false
	}
	sameKey := func(a, b sortKey) bool {
		return a.column.Name == b.column.Name && a.descending == b.descending && a.nullsFirst == b.nullsFirst
	}
	return n.limit == 0 || other.limit > 0 && other.limit <= n.limit && n.implies(other.conditions) && slices.EqualFunc(n.order, other.order, sameKey)
}

// implies reports whether every row of n meets conditions. In doubt, it doesn't.
func (n need) implies(conditions []condition) bool {
	for _, wanted := range conditions {
		if !slices.ContainsFunc(n.conditions, func(c condition) bool { return c.implies(wanted) }) {
			return false
		}
	}
	return true
}

// union is enough for two scans of one table.
func (n need) union(other need) need {
	both := need{columns: slices.Clone(n.columns)}
	for _, c := range other.columns {
		if !n.hasColumn(c.Name) {
			both.columns = append(both.columns, c)
		}
	}
	for _, c := range slices.Concat(n.conditions, other.conditions) {
		if one := []condition{c}; n.implies(one) && other.implies(one) && !both.implies(one) {
			both.conditions = append(both.conditions, c)
		}
	}
	return both
}

func (c condition) implies(wanted condition) bool {
	switch {
	case c.column.Name != wanted.column.Name:
		return false
	case wanted.op == "IS NOT NULL":
		return c.op != "IS NULL"
	case wanted.op == "IS NULL" || len(c.arguments) == 0:
		return c.op == wanted.op
	case c.op == "IN":
		return !slices.ContainsFunc(c.arguments, func(value any) bool { return !wanted.admits(value) })
	case c.op == "<>" || wanted.op == "<>":
		return c.op == wanted.op && c.arguments[0] == wanted.arguments[0]
	case c.op[0] != wanted.op[0]: // bounds on different sides, or a bound and a list
		return false
	}
	order, ok := compare(c.arguments[0], wanted.arguments[0])
	return wanted.admits(c.arguments[0]) || ok && order == 0 && len(c.op) == 1
}

func (c condition) admits(value any) bool {
	return slices.ContainsFunc(c.arguments, func(argument any) bool {
		order, ok := compare(value, argument)
		if !ok { // texts that differ may yet be equal, under a collation
			return c.op == "IN" && value == argument
		}
		return strings.Contains(map[int]string{-1: " < <= <> ", 0: " IN <= >= ", 1: " > >= <> "}[order], " "+c.op+" ")
	})
}

// compare orders two numbers, or two times.
func compare(a, b any) (order int, ok bool) {
	switch a := a.(type) {
	case string, bool:
		return 0, false
	case time.Time:
		b, ok := b.(time.Time)
		return a.Compare(b), ok
	}
	x, _ := new(big.Rat).SetString(fmt.Sprint(a))
	y, _ := new(big.Rat).SetString(fmt.Sprint(b))
	if x == nil || y == nil {
		return 0, false
	}
	return x.Cmp(y), true
}
