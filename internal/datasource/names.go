package datasource

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

func doubleQuote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
func backQuote(name string) string   { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

var withoutQuotes = strings.NewReplacer(`"`, "", "`", "")

func unquoted(name string) string { return withoutQuotes.Replace(strings.TrimSpace(name)) }

func isNameRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// reservedWords are the keywords that people also like as names.
const reservedWords = " all at case check column default desc end from group in index key limit order range references select table to union user values when where window "

// isPlainName reports whether name can stand in SQL without quotes.
func isPlainName(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	return name != "" && !unicode.IsDigit(first) &&
		!strings.ContainsFunc(name, func(r rune) bool { return !isNameRune(r) }) &&
		!strings.Contains(reservedWords, " "+strings.ToLower(name)+" ")
}

// spell writes name for DuckDB.
func spell(name string) string {
	if isPlainName(name) {
		return name
	}
	return doubleQuote(name)
}

// mentions reports whether lower-case SQL may refer to name. It only picks what
// to put before a query: too much costs time, and too little is "no such table".
func mentions(sql, name string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), `"`, `""`)
	for from := 0; name != ""; {
		i := strings.Index(sql[from:], name)
		if i < 0 {
			break
		}
		before, _ := utf8.DecodeLastRuneInString(sql[:from+i])
		after, _ := utf8.DecodeRuneInString(sql[from+i+len(name):])
		if !isNameRune(before) && !isNameRune(after) {
			return true
		}
		from += i + 1
	}
	return false
}

// suggest returns the end of an error message that offers the names nearest to a wrong one.
func suggest(wrong string, names []string) string {
	const longestName, mostOffered = 128, 3
	wrong = strings.ToLower(wrong[:min(len(wrong), longestName)])
	distances := map[string]int{}
	var near []string
	for _, name := range names {
		lower := strings.ToLower(name)
		d := editDistance([]rune(wrong), []rune(lower))
		if _, seen := distances[name]; !seen && (d <= 1+len(wrong)/4 || len(wrong) > 2 && strings.Contains(lower, wrong)) {
			distances[name], near = d, append(near, name)
		}
	}
	if len(near) == 0 {
		return ""
	}
	slices.SortStableFunc(near, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return "; did you mean " + strings.Join(near[:min(len(near), mostOffered)], " or ") + "?"
}

// noSuchTable reads the same whether a table is hidden or doesn't exist.
func noSuchTable(name string, frames Frames, catalog []Table) string {
	const mostListed = 30
	names := append(slices.Sorted(maps.Keys(frames)), tableNames(catalog)...)
	advice := suggest(name, names)
	if advice == "" && len(names) > 0 && len(names) <= mostListed {
		advice = "; the tables are " + strings.Join(names, ", ")
	}
	return fmt.Sprintf("there is no table %.100q%s", name, advice)
}

func editDistance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
