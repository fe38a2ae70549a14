package datasource

import (
	"slices"
	"strings"

	"glovebox/internal/fault"
)

func errNotAQuery() error {
	return fault.Invalid.Errorf("datasources are read-only: send one SELECT statement")
}

// readingStatement returns sql from its first keyword on, if that begins a query.
//
// A read-only transaction is not enough by itself: MariaDB's SET STATEMENT and
// BEGIN NOT ATOMIC can leave it within one statement. Leading comments are cut
// off, not skipped, as servers differ on where one ends and some execute them.
func readingStatement(sql string) (string, error) {
	opening := ""
	for {
		switch sql = strings.TrimSpace(sql); {
		case strings.HasPrefix(sql, "--"), strings.HasPrefix(sql, "#"):
			_, sql, _ = strings.Cut(sql, "\n")
		case strings.HasPrefix(sql, "/*"):
			_, sql, _ = strings.Cut(sql[2:], "*/")
		case strings.HasPrefix(sql, "("):
			opening, sql = opening+"(", sql[1:]
		default:
			keyword := sql
			if end := strings.IndexFunc(sql, func(r rune) bool { return !isNameRune(r) }); end >= 0 {
				keyword = sql[:end]
			}
			queries := []string{"select", "with", "values", "table", "show", "explain", "describe", "desc"}
			if !slices.Contains(queries, strings.ToLower(keyword)) {
				return "", errNotAQuery()
			}
			return opening + sql, nil
		}
	}
}
