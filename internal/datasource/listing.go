package datasource

import "context"

// The columns of the query with which a driver lists a server's catalogue, in order of table and column.
const (
	listSchema = iota
	listTable
	listInDefaultSchema
	listDerived
	listTableComment
	listColumn
	listType // what the driver's classify takes
	listTypeName
	listColumnComment
	listPrimaryKey
	listTargetSchema
	listTargetTable
	listTargetColumn
)

// listTables builds a catalogue from a driver's listing. Spell gives a name as that server needs it written.
func listTables(ctx context.Context, conn connection, sql string, classify func(string) kind, spell func(string) string) ([]Table, error) {
	var tables []Table
	_, err := conn.query(ctx, sql, nil, func(row [][]byte) error {
		text := func(i int) string { return string(row[i]) }
		id := tableID{text(listSchema), text(listTable)}
		if len(tables) == 0 || tables[len(tables)-1].tableID != id {
			t := Table{
				Name: spell(id.base), Description: text(listTableComment),
				tableID: id, qualified: text(listInDefaultSchema) != "1", derived: text(listDerived) == "1",
			}
			if t.qualified {
				t.Name = spell(id.schema) + "." + t.Name
			}
			tables = append(tables, t)
		}
		c := Column{
			Name: text(listColumn), Type: text(listTypeName), Description: text(listColumnComment), PrimaryKey: text(listPrimaryKey) == "1",
			spelling: spell(text(listColumn)), holds: classify(text(listType)),
			target: columnID{tableID{text(listTargetSchema), text(listTargetTable)}, text(listTargetColumn)},
		}
		if c.holds != kindOther {
			c.Type = string(c.holds)
		}
		t := &tables[len(tables)-1]
		t.Columns = append(t.Columns, c)
		return nil
	})
	return tables, err
}
