package ingest

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"glovebox/internal/store"
)

// label gives each table its name, origin and description.
func label(tables []Table, fileName, description string) {
	stem := cmp.Or(identifier(strings.TrimSuffix(fileName, filepath.Ext(fileName))), "data")
	taken := map[string]bool{}
	hasSheets := slices.ContainsFunc(tables, func(t Table) bool { return t.Sheet != tables[0].Sheet })
	for i := range tables {
		table := &tables[i]
		base, origin := stem, fileName
		if hasSheets {
			base += "_" + cmp.Or(identifier(table.Sheet), fmt.Sprint(i+1))
		}
		table.Name = base
		for n := 2; taken[table.Name]; n++ {
			table.Name = fmt.Sprintf("%s_%d", base, n)
		}
		taken[table.Name] = true

		if table.Sheet != "" {
			origin += ", sheet " + table.Sheet
		}
		if table.part > 1 {
			origin += fmt.Sprintf(", table %d", table.part)
		}
		table.Frame.Origin = store.Origin{Kind: "file", Name: origin}
		table.Frame.Description = cmp.Or(description, origin)
	}
}

// identifier turns "Sales (Q1)" into sales_q1.
func identifier(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) })
	return strings.ToLower(strings.Join(words, "_"))
}
