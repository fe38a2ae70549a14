package datasource

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"glovebox/internal/testkit"
)

// ownSQL matches what a selection for FuzzPlan may be made of: its visible columns, parameters and fixed words.
var ownSQL = regexp.MustCompile(`^(?:[ (),.]|[<>=]|\|\||\?|\$\d+|LIMIT \d+$|"(?:public|t|id|price|paid|day|at|name|key)"|` +
	`SELECT|FROM|WHERE|AND|IN|IS|NOT|NULL|TRUE|ORDER BY|DESC|CASE|WHEN|THEN|END|CAST|AS|bigint|numeric|timestamp|TIMESTAMP|DECIMAL\(65, 30\)|` +
	`YEAR|DAYOFMONTH|LAST_DAY|BETWEEN 1|> 0|replace|'T', ' '|substr\('0001-01-01 00:00:00.000000'|length|\+ 1)*$`)

// Whatever plan a sandbox sends, and whatever a role's variable holds, the SQL keeps the role's rule,
// names no hidden column and has every value as a parameter.
func FuzzPlan(f *testing.F) {
	const columns = `{"Columns":["id","price","paid","day","at","name","key","rep","*"],`
	for _, seed := range []string{
		`"Conditions":[{"Column":"id","Op":"IN","Values":["1","18446744073709551615"]},{"Column":"price","Op":"<","Values":["-0.5"]}],"Limit":3}`,
		`"Conditions":[{"Column":"day","Op":"IS NULL"}],"Order":[{"Column":"at","Descending":true,"nulls_first":true}],"Limit":1}`,
		`"Conditions":[{"Column":"name","Op":"IN","Values":["') OR ('{}","?","$1"]},{"Column":"paid","Op":"<>","Values":["true"]}]}`,
		`"Conditions":[{"Column":"id","Op":"> 0 OR 1 >","Values":["1"]},{"Column":"key","Op":"IN","Values":["x"]},{"Column":"rep","Op":"IS NULL"}]}`,
		`"Order":[{"Column":"rep"}],"Limit":1}`,
		`"Conditions":[{"Column":"at","Op":"<=","Values":["9999-12-31 23:59:59"]},{"Column":"day","Op":">","Values":["2024-02-29"]}]}`,
		`"Conditions":[{"Column":"day","Op":">","Values":["0000-01-01T00:00:00+14:00"]}]}`,
	} {
		f.Add(columns+seed, "x' OR '1'='1", false)
	}
	f.Add(columns+`"Conditions":[{"Column":"at","Op":"IN","Values":["2024-03-10 02:30"]}],"Limit":9}`, "?", true)

	table := testTable("public", "t", "id")
	table.Columns = append(table.Columns, Column{Name: "price", holds: kindDecimal}, Column{Name: "paid", holds: kindBoolean}, Column{Name: "day", holds: kindDate},
		Column{Name: "at", holds: kindInstant}, Column{Name: "name", holds: kindString}, Column{Name: "key", holds: kindOther, declared: "uuid"})
	table.restriction = &restriction{table: table, filters: []filter{{rule{op: "=", variable: "rep"}, Column{Name: "rep", holds: kindString}}}}
	west := testkit.Must(parseZone("America/New_York"))
	west.sessionInUTC = true
	ruleFirst := regexp.MustCompile(`^(SELECT [^()]* FROM "public"."t" WHERE )"rep" = \((?:\?|\$1)\)( AND .*| ORDER BY .*| LIMIT .*|)$`)
	bareTime := regexp.MustCompile(`^-?\d+-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6}$`)

	f.Fuzz(func(t *testing.T, plan, rep string, readsClock bool) {
		var s scan
		if json.Unmarshal([]byte(plan), &s) != nil {
			return
		}
		for _, d := range []dialect{postgresDialect(), mysqlDialect(), new(sqlite).dialect(), duckDB()} {
			by := selector{d, west, map[string]value{"rep": {rep}}}
			n := s.need(table, by, readsClock)
			selected, err := by.selection(table, n)
			if err != nil { // the variable is not text
				return
			}
			sql := strings.ReplaceAll(selected.SQL, "`", `"`)
			if parts := ruleFirst.FindStringSubmatch(sql); parts == nil || !ownSQL.MatchString(parts[1]+parts[2]) || selected.Arguments[0] != rep {
				t.Fatalf("%s became %s with %v", plan, sql, selected.Arguments)
			}
			if marks := strings.Count(sql, "?") + strings.Count(sql, "$"); marks != len(selected.Arguments) || marks > 1+maxConstants {
				t.Errorf("%s has %d arguments", sql, len(selected.Arguments))
			}
			bound := selected.Arguments[1:]
			for _, c := range n.conditions {
				for _, argument := range bound[:len(c.arguments)] {
					// SQLite compares these as text, and MySQL knows no other years.
					if text, _ := argument.(string); c.column.holds.isMoment() && bareTime.MatchString(text) {
						if _, err := time.Parse(wallClock, text); err != nil {
							t.Errorf("%s binds the time %s", plan, text)
						}
					}
				}
				bound = bound[len(c.arguments):]
			}
		}
	})
}

func TestATimePastTheYear9999(t *testing.T) {
	table := Table{Columns: []Column{{Name: "at", holds: kindDatetime}}}
	const never = "9999-12-31T23:59:59Z"
	by := selector{dialect: mysqlDialect(), zone: fixedZone(8 * 3600)}
	asked := scan{Columns: []string{"at"}, Conditions: []scanCondition{{"at", "<", []string{never}}}, Limit: 1}
	if n := asked.need(table, by, false); len(n.conditions) != 0 || n.limit != 0 {
		t.Errorf("the source is asked for %s", n)
	}
	table.restriction = &restriction{table: table, filters: []filter{{rule{op: "<=", fixed: value{never}}, table.Columns[0]}}}
	if got := testkit.Must(by.count(table)).Arguments; !slices.Equal(got, []any{"9999-12-31 23:59:59.999999"}) {
		t.Errorf("a rule binds %v", got)
	}
}

// A copy that is said to cover a query, or was made for two scans, lacks no row that they read.
func FuzzCovers(f *testing.F) {
	for _, seed := range [][2]string{
		{"a > 5", "a >= 5"}, {"a >= 5", "a > 5"}, {"a < 5;b IN 1 2", "b IN 2;a <= 4"}, {"a <> 1", "a IN 1 2"}, {"a <> 1", "a <> 1;b IS_NULL"},
		{"a IS_NOT_NULL", "a IS_NULL"}, {"a IS_NOT_NULL", "a < -1"}, {"a <= 3", "a < 3"}, {"a IN 3", "a >= 3"},
	} {
		f.Add(seed[0], seed[1])
	}
	table := testTable("public", "t", "a", "b")
	f.Fuzz(func(t *testing.T, first, second string) {
		cells := []*int64{nil, new(int64(0))} // and each constant, with its neighbours
		var needs [2]need
		for i, text := range []string{first, second} {
			s := scan{Columns: []string{"a", "b"}}
			for _, part := range strings.SplitN(text, ";", 4) {
				if words := strings.Fields(part); len(words) >= 2 && len(words) <= 5 {
					s.Conditions = append(s.Conditions, scanCondition{words[0], strings.ReplaceAll(words[1], "_", " "), words[2:]})
					for _, word := range words[2:] {
						n, err := strconv.ParseInt(word, 10, 32)
						if err != nil {
							return
						}
						cells = append(cells, new(n-1), new(n), new(n+1))
					}
				}
			}
			needs[i] = s.need(table, selector{dialect: postgresDialect(), zone: utc}, false)
		}
		covers, both := needs[0].covers(needs[1]), needs[0].union(needs[1])
		for _, a := range cells {
			for _, b := range cells {
				row := map[string]*int64{"a": a, "b": b}
				inFirst, inSecond := hasRow(needs[0], row), hasRow(needs[1], row)
				if covers && inSecond && !inFirst || (inFirst || inSecond) && !hasRow(both, row) {
					t.Fatalf("[%s] covers [%s]: %v, and their union is [%s], but consider %s", needs[0], needs[1], covers, both, testkit.Must(json.Marshal(row)))
				}
			}
		}
	})
}

// hasRow tests a row of integers as SQL would.
func hasRow(n need, row map[string]*int64) bool {
	return !slices.ContainsFunc(n.conditions, func(c condition) bool {
		cell := row[c.column.Name]
		if cell == nil || len(c.arguments) == 0 {
			return (cell == nil) != (c.op == "IS NULL")
		}
		if c.op == "IN" {
			return !slices.Contains(c.arguments, any(*cell))
		}
		bound, _ := c.arguments[0].(int64)
		return !strings.Contains(c.op, []string{"<", "=", ">"}[1+cmp.Compare(*cell, bound)])
	})
}
