package datasource

import (
	"context"
	"regexp"
	"slices"
	"strconv"
)

// The columns of the query with which a driver lists a server's columns, in order of table and column.
const (
	listSchema = iota
	listTable
	listInDefaultSchema
	listDerived
	listKeysUnknown
	listTableComment
	listColumn
	listTypeName
	listColumnComment
	listPrimaryKey
	listNotNull
	listDetails // from here on, what the driver's classify takes
)

// The columns of the query with which it lists foreign keys, in order of key and position.
const (
	keyName = iota
	keySchema
	keyTable
	keyColumn
	keyTargetSchema
	keyTargetTable
	keyTargetColumn
)

// A listing is how a driver reads a server's catalogue.
type listing struct {
	columns, keys string
	// classify fills in what a column holds.
	classify func(c *Column, details []string) error
	// spell gives a name as the server needs it written.
	spell func(string) string
}

var declaredScale = regexp.MustCompile(`^(?:numeric|decimal)\(\d+,(\d+)\)`)

func (l listing) read(ctx context.Context, conn connection) ([]Table, error) {
	var tables []Table
	places := map[tableID]int{}
	err := eachText(ctx, conn, l.columns, func(row []string) error {
		id := tableID{row[listSchema], row[listTable]}
		if _, seen := places[id]; !seen {
			t := Table{
				Name: l.spell(id.base), Description: row[listTableComment], tableID: id,
				qualified: row[listInDefaultSchema] != "1", derived: row[listDerived] == "1", keysUnknown: row[listKeysUnknown] == "1",
			}
			if t.qualified {
				t.Name = l.spell(id.schema) + "." + t.Name
			}
			places[id], tables = len(tables), append(tables, t)
		}
		c := Column{
			Name: row[listColumn], Type: row[listTypeName], Description: row[listColumnComment], PrimaryKey: row[listPrimaryKey] == "1",
			spelling: l.spell(row[listColumn]), notNull: row[listNotNull] == "1",
		}
		if scale := declaredScale.FindStringSubmatch(c.Type); scale != nil {
			c.traits.Scale, _ = strconv.Atoi(scale[1]) // they are digits
		}
		err := l.classify(&c, row[listDetails:])
		if c.holds != kindOther && c.holds != kindList && !c.traits.Ranked {
			c.Type = string(c.holds)
		}
		t := &tables[places[id]]
		t.Columns = append(t.Columns, c)
		return err
	})
	if err != nil {
		return nil, err
	}
	var last []string
	err = eachText(ctx, conn, l.keys, func(row []string) error {
		at, readable := places[tableID{row[keySchema], row[keyTable]}]
		if !readable {
			return nil
		}
		t, parent := &tables[at], tableID{row[keyTargetSchema], row[keyTargetTable]}
		if _, readable := places[parent]; !readable {
			t.keysUnknown = true
			return nil
		}
		if !slices.Equal(last, row[:keyColumn]) {
			last, t.keys = row[:keyColumn], append(t.keys, foreignKey{parent: parent})
		}
		key := &t.keys[len(t.keys)-1]
		key.columns, key.targets = append(key.columns, row[keyColumn]), append(key.targets, row[keyTargetColumn])
		return nil
	})
	for i := range tables {
		tables[i].keys = distinctKeys(tables[i].keys)
	}
	return tables, err
}

// distinctKeys keeps one of each, as every partition of a table may declare the same key.
func distinctKeys(keys []foreignKey) (distinct []foreignKey) {
	for _, key := range keys {
		if !slices.ContainsFunc(distinct, func(other foreignKey) bool {
			return other.parent == key.parent && slices.Equal(other.columns, key.columns) && slices.Equal(other.targets, key.targets)
		}) {
			distinct = append(distinct, key)
		}
	}
	return distinct
}

// eachText runs one of a driver's own statements. NULL is the empty text.
func eachText(ctx context.Context, conn connection, sql string, each func(row []string) error) error {
	_, err := conn.query(ctx, sql, nil, func(row [][]byte) error {
		texts := make([]string, len(row))
		for i, text := range row {
			texts[i] = string(text)
		}
		return each(texts)
	})
	return err
}
