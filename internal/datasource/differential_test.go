package datasource

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"glovebox/internal/testkit"
)

// For a long run: go test ./internal/datasource -run Answers -queries 200 -seed 2 -timeout 1h
var (
	seed    = flag.Uint64("seed", 1, "of the differential test's rows and queries")
	queries = flag.Int("queries", 4, "that the differential test generates for each source")
)

// A trialColumn is a column of the table sale, with the literals that it holds and is compared with.
type trialColumn struct {
	name, declared string
	// A value "a|b" is a in the source, and b in the reference: it is documented to arrive as b.
	values, constants string
	can               string // e: =, o: order and <, m: max, s: sum, l: LIKE, a: = any(), t: month
	direct            string // how SQLite's own SQL must spell the column to mean its times
}

var (
	statuses     = trialColumn{values: "'paid'; 'PAID'; 'Paid'; 'open'; 'Zeal'; 'paid '", constants: "'paid'; 'OPEN'; 'q'; 'paid '", can: "eoml"}
	nearMidnight = "'2024-01-31 22:00:00'; '2024-02-01 03:00:00'; '2024-02-01 00:00:00'; '2024-06-30 23:30:00.25'"
	midnights    = "'2024-02-01 00:00:00'; '2024-07-01 00:00:00'; '2024-01-31 22:00:00'"
	trialColumns = []trialColumn{
		{name: "n", declared: "INTEGER", values: "-2; 0; 1; 7; 2000000000", constants: "0; 1; 7; 2.5; 3000000000", can: "eoms"},
		{name: "total", declared: "DECIMAL(12,2)", values: "0.25; 1.5; 99.75; -3", constants: "1.5; 0.255; 100; -3", can: "eoms"},
	}
)

func (c trialColumn) as(name, declared, moreValues string) trialColumn {
	c.name, c.declared, c.values = name, declared, c.values+moreValues
	return c
}

var trialSources = map[string]struct {
	options, setUp string // of CREATE DATABASE, and before the tables
	columns        []trialColumn
}{
	"postgres": {"TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'", `CREATE EXTENSION citext; CREATE TYPE priority AS ENUM ('low', 'medium', 'high'); CREATE DOMAIN code AS char(5);
		DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET TimeZone = ''America/New_York''', current_database()); END $$;
		SET TimeZone = 'America/New_York';`, []trialColumn{
		statuses.as("status", "CITEXT", ""), statuses.as("word", "TEXT", "; 'páid'"),
		statuses.as("bytewise", `TEXT COLLATE "C"`, "; 'páid'"), statuses.as("swedish", `TEXT COLLATE "sv-x-icu"`, "; 'ärr'"),
		{name: "country", declared: "code", values: "'US'; 'USA'; 'us'; 'DE'", constants: "'US'; 'US   '; 'E'", can: "eom"},
		{name: "price", declared: "MONEY", values: "999; 1200.50; -5", constants: "'999'; '1000.00'", can: "eoms"},
		{name: "urgency", declared: "priority", values: "'low'; 'medium'; 'high'", constants: "'low'; 'medium'; 'high'", can: "eom"},
		{name: "tags", declared: "TEXT[]", values: "'{a,b}'; '{}'; '{\"b c\"}'", constants: "'a'; 'b'; 'b c'", can: "a"},
		{name: "ratio", declared: "REAL", values: "0.1; 0.5; 1234567.875", constants: "0.1; 0.5", can: "eom"},
		{name: "loose", declared: "NUMERIC", values: "1; 0.125; 12345678901234567890", constants: "0.125; 12345678901234567891; 1", can: "eoms"},
		{name: "due", declared: "DATE", values: "'2024-01-31'; '2024-02-01'; '0044-03-15 BC'; 'infinity'", constants: "'2024-02-01'; '0001-01-01'; '9999-12-31'", can: "eom"},
		{name: "sold", declared: "TIMESTAMPTZ", values: nearMidnight, constants: midnights, can: "eomt"},
		{name: "wait", declared: "INTERVAL", values: "'2 days'; '10 hours'; '1 mon'", constants: "'1 day'; '10 hours'", can: "eom"},
		{name: "gift", declared: "BOOLEAN", values: "true; false", constants: "true; false", can: "e"},
		{name: "token", declared: "UUID", values: "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'; '00000000-0000-0000-0000-000000000001'", constants: "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", can: "e"},
	}},
	"mariadb": {"", "", []trialColumn{
		statuses.as("status", "VARCHAR(9)", "; 'páid'"), statuses.as("word", "VARCHAR(9) COLLATE utf8mb4_bin", "; 'páid'"),
		statuses.as("legacy", "VARCHAR(9) CHARACTER SET latin1", ""),
		{name: "urgency", declared: "ENUM('low', 'medium', 'high')", values: "'low'; 'medium'; 'high'", constants: "'low'; 'HIGH'", can: "eom"},
		{name: "ratio", declared: "FLOAT", values: "0.1; 0.5; 1234567.875", constants: "0.1; 0.5; 1234567", can: "eoms"},
		{name: "big", declared: "BIGINT UNSIGNED", values: "1; 18446744073709551615; 18446744073709551614", constants: "18446744073709551615; 1", can: "eoms"},
		{name: "due", declared: "DATE", values: "'2024-01-31'; '2024-02-01'; '2024-00-00'|NULL; '0000-00-00'|NULL", constants: "'2024-02-01'; '2023-01-01'", can: "eomt"},
		{name: "sold", declared: "TIMESTAMP(2) NULL", values: nearMidnight, constants: midnights, can: "eomt"},
		{name: "vintage", declared: "YEAR", values: "1999; 2024", constants: "2000; 2024", can: "eom"},
	}},
	"sqlite": {"", "", []trialColumn{
		{name: "status", declared: "TEXT COLLATE NOCASE", values: statuses.values, constants: statuses.constants, can: "eom"},
		{name: "word", declared: "TEXT", values: statuses.values, constants: statuses.constants, can: "eom"},
		{name: "padded", declared: "TEXT COLLATE RTRIM", values: statuses.values, constants: statuses.constants, can: "eom"},
		{name: "imported", declared: "INTEGER", values: "1; 10; 9; ''|NULL", constants: "9; 1", can: "eoms"},
		{name: "untyped", values: "1; 10; 9", constants: "9; 1", can: "eoms"},
		{name: "due", declared: "DATE", values: "'2024-01-31'; '2024-02-01'", constants: "'2024-02-01'; '2023-01-01'", can: "eom"},
		{
			name: "placed", declared: "DATETIME", values: "'2024-01-31 22:00:00'; '2024-02-01T00:00:00'; '2024-01-31T09:00:00'",
			constants: strings.ReplaceAll(midnights, "1 ", "1T"), can: "eom", direct: "strftime('%Y-%m-%dT%H:%M:%S', placed)",
		},
		{
			name: "sold", declared: "DATETIME", values: "'2024-01-31 22:00:00'; '2024-02-01T00:00:00Z'; '2024-02-01T03:00:00+09:00'; 1706760000|'2024-02-01 04:00:00'",
			constants: strings.ReplaceAll(midnights, "1 ", "1T"), can: "eom", direct: "strftime('%Y-%m-%dT%H:%M:%S', sold)",
		},
	}},
}

// A trial has a source with several reps' rows, and a reference that really holds only those of rep 3.
type trial struct {
	*rand.Rand
	columns []trialColumn
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func (tr trial) scripts(setUp string) (source, reference string) {
	var declared []string
	for _, c := range tr.columns {
		declared = append(declared, c.name+" "+c.declared)
	}
	source = setUp + `CREATE TABLE customer (id INTEGER PRIMARY KEY, rep INTEGER);
		CREATE TABLE sale (id INTEGER PRIMARY KEY, customer_id INTEGER, ` + strings.Join(declared, ", ") + `, FOREIGN KEY (customer_id) REFERENCES customer (id));
		CREATE TABLE line (id INTEGER PRIMARY KEY, sale_id INTEGER, qty INTEGER, FOREIGN KEY (sale_id) REFERENCES sale (id)); BEGIN;`
	reference = source
	insert := func(table string, visible bool, values ...string) {
		var stored, meant []string
		for _, value := range values {
			spellings := strings.Split(value, "|")
			stored, meant = append(stored, spellings[0]), append(meant, spellings[len(spellings)-1])
		}
		source += "INSERT INTO " + table + " VALUES (" + strings.Join(stored, ", ") + ");"
		if visible {
			reference += "INSERT INTO " + table + " VALUES (" + strings.Join(meant, ", ") + ");"
		}
	}
	for id := range 9 {
		insert("customer", id%3 == 0, fmt.Sprint(id), []string{"3", "4", "NULL"}[id%3])
	}
	for id := range 240 {
		customer := tr.IntN(10)
		values := []string{fmt.Sprint(id), strings.Replace(fmt.Sprint(customer), "9", "NULL", 1)}
		for _, c := range tr.columns {
			values = append(values, pick(tr.Rand, append(strings.Split(c.values, "; "), "NULL")...))
		}
		visible := customer%3 == 0 && customer < 9
		insert("sale", visible, values...)
		for i := range tr.IntN(3) {
			insert("line", visible, fmt.Sprint(3*id+i), fmt.Sprint(id), fmt.Sprint(tr.IntN(5)))
		}
	}
	return source + "COMMIT", reference + "COMMIT"
}

// column returns one that can do something, as {name}.
func (tr trial) column(can string) string {
	for {
		if c := pick(tr.Rand, tr.columns...); strings.Contains(c.can, can) {
			return "{" + c.name + "}"
		}
	}
}

// tests returns every comparison of c with its constants.
func (c trialColumn) tests() []string {
	name, constants := "{"+c.name+"}", strings.Split(c.constants, "; ")
	tests := []string{name + " IS NULL", name + " IS NOT NULL"}
	add := func(can string, forms ...string) {
		if strings.Contains(c.can, can) {
			tests = append(tests, forms...)
		}
	}
	for i, k := range constants {
		next := constants[(i+1)%len(constants)]
		add("e", name+" = "+k, name+" <> "+k, name+" IN ("+k+", "+next+")")
		add("o", name+" < "+k, k+" <= "+name, name+" > "+k, name+" BETWEEN "+k+" AND "+next)
		add("a", k+" = any("+name+")")
	}
	add("l", name+" LIKE 'pa%'")
	add("t", "extract(month FROM "+name+") = 1", "CAST("+name+" AS DATE) = '2024-01-31'")
	return tests
}

func (tr trial) test() string {
	one := func() string { return pick(tr.Rand, pick(tr.Rand, tr.columns...).tests()...) }
	return pick(tr.Rand, one(), one(), one(), one()+" AND "+one(), "("+one()+" OR "+one()+")", "NOT ("+one()+")", one()+" AND sale.id >= 100")
}

func (tr trial) query() string {
	key, limit := tr.column("o"), fmt.Sprint(" LIMIT ", 1+tr.IntN(8))
	return pick(tr.Rand,
		"SELECT id, "+tr.column("")+", "+tr.column("")+" FROM sale WHERE "+tr.test()+" ORDER BY id"+pick(tr.Rand, "", " DESC")+limit+" OFFSET 1",
		"SELECT count(*), max("+tr.column("m")+"), min("+tr.column("m")+"), sum("+tr.column("s")+") FROM sale WHERE "+tr.test(),
		"SELECT min(id), count(*) FROM sale WHERE "+tr.test()+" GROUP BY "+tr.column("e")+" ORDER BY 1",
		"SELECT id FROM sale WHERE "+key+" IS NOT NULL AND "+tr.test()+" ORDER BY "+strings.Trim(key, "{}")+pick(tr.Rand, "", " DESC")+", id"+limit,
		"SELECT count(*) FROM (SELECT id FROM sale WHERE "+tr.test()+limit+") first_rows",
		"SELECT count(*), sum(qty) FROM sale LEFT JOIN line ON sale_id = sale.id AND qty > 2 WHERE "+tr.test(),
		"SELECT count(*), count(sale.id) FROM customer LEFT JOIN sale ON customer_id = customer.id AND "+tr.test(),
		"SELECT id FROM sale WHERE "+tr.test()+" UNION SELECT id FROM sale WHERE "+tr.test()+" ORDER BY 1",
		"WITH chosen AS (SELECT * FROM sale WHERE "+tr.test()+") SELECT sum(qty) FROM line WHERE sale_id NOT IN (SELECT id FROM chosen)",
	)
}

// everyTest returns one query that makes every comparison, grouping and maximum of every column.
func (tr trial) everyTest() string {
	var items []string
	for _, c := range tr.columns {
		for _, test := range c.tests() {
			items = append(items, "sum(CASE WHEN "+test+" THEN id END)")
		}
		for can, form := range map[string]string{"e": "count(DISTINCT {%s})", "m": "max({%s})", "s": "sum({%s})"} {
			if strings.Contains(c.can, can) {
				items = append(items, fmt.Sprintf(form, c.name))
			}
		}
	}
	for i := range items {
		items[i] += fmt.Sprint(" AS a", i)
	}
	return "SELECT " + strings.Join(items, ",\n") + " FROM sale"
}

func (tr trial) spell(sql string, direct bool) string {
	for _, c := range tr.columns {
		name := c.name
		if direct && c.direct != "" {
			name = c.direct
			sql = strings.ReplaceAll(sql, "ORDER BY "+c.name, "ORDER BY "+name)
		}
		sql = strings.ReplaceAll(sql, "{"+c.name+"}", name)
	}
	return sql
}

// cells returns a result's values, row by row.
func cells(t *testing.T, v *View, sql string) []any {
	t.Helper()
	r, err := v.Query(t.Context(), nil, sql, "")
	if err != nil {
		t.Errorf("%s: %.500s: %v", v.Dialect(), sql, revealed(err))
		return nil
	}
	var rows []map[string]any
	decoder := json.NewDecoder(strings.NewReader(export(t, v, r, "json")))
	if decoder.UseNumber(); decoder.Decode(&rows) != nil {
		t.Fatal("the export is not JSON")
	}
	var values []any
	for _, row := range rows {
		for _, c := range r.Columns {
			values = append(values, row[c.Name])
		}
	}
	return values
}

// agree allows for the choice that max has among texts that its collation holds equal.
func agree(a, b any, choice bool) bool {
	x, y := strings.TrimSuffix(fmt.Sprint(a), "+00:00"), strings.TrimSuffix(fmt.Sprint(b), "+00:00")
	if isNumber(x) && isNumber(y) && strings.Contains(x+y, ".") {
		var f, g float64
		_, _ = fmt.Sscan(x+" "+y, &f, &g)
		return math.Abs(f-g) <= 1e-12*math.Abs(f)
	}
	fold := func(text string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsMark(r) || r == ' ' {
				return -1
			}
			return unicode.ToLower(r)
		}, norm.NFD.String(text))
	}
	return x == y || choice && fold(x) == fold(y)
}

func TestARolesAnswersAreThoseOfADatabaseWithOnlyItsRows(t *testing.T) {
	t.Parallel()
	for name, spec := range trialSources {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr := trial{rand.New(rand.NewPCG(*seed, uint64(len(name)))), append(spec.columns, trialColumns...)}
			script, own := tr.scripts(spec.setUp)
			source := Source{Limits: Limits{MaxMB: 1}} // under which no SQLite file is small enough to copy whole
			var reference func(sql string) []any
			if server := map[string]*testServer{"postgres": postgresServer, "mariadb": mariaDBServer}[name]; server != nil {
				source.URL = server.create(t, script, spec.options).writer(t)
				live := openAll(t, Source{URL: server.create(t, own, spec.options).writer(t)})
				reference = func(sql string) []any { return cells(t, live, sql) }
			} else {
				source.URL = "sqlite:" + newSQLite(t, script)
				path := newSQLite(t, own)
				reference = func(sql string) (values []any) {
					const program = "import json, sqlite3, sys; print(json.dumps([v for row in sqlite3.connect(sys.argv[1]).execute(sys.argv[2]) for v in row]))"
					decoder := json.NewDecoder(strings.NewReader(string(testkit.Must(hostPython(t, program, path, sql).Output()))))
					if decoder.UseNumber(); decoder.Decode(&values) != nil {
						t.Fatal("SQLite's answer is not JSON")
					}
					return values
				}
			}
			roles := map[string]Role{"rep": {Allow: []string{"shop.*"}, Rows: []RowRule{{Column: "shop.customer.rep", Op: "=", Variable: "rep"}}}}
			narrowed, whole := open(t, serve(t, source, roles), "rep", rep(3)), open(t, serve(t, source, roles), "rep", rep(3))
			// Copies of whole tables cover every query after them.
			cells(t, whole, "SELECT count(c), count(s), count(l) FROM customer c POSITIONAL JOIN sale s POSITIONAL JOIN line l")
			compare := func(query string, views ...*View) {
				sql := tr.spell(query, false)
				want := reference(tr.spell(query, true))
				for _, v := range views {
					got := cells(t, v, sql)
					if len(got) != len(want) {
						t.Errorf("%.500s (narrowed: %v) gave %v, want %v", sql, v == narrowed, got, want)
						continue
					}
					for i := range got {
						if items := strings.Split(sql, "\n"); !agree(got[i], want[i], strings.Contains(items[i%len(items)], "max(")) {
							t.Errorf("%s (narrowed: %v): value %d is %v, want %v", items[i%len(items)], v == narrowed, i, got[i], want[i])
						}
					}
				}
			}
			compare(tr.everyTest(), whole)
			withConditions := 0
			for range *queries {
				if tr.IntN(3) > 0 { // the rest may reuse a copy
					narrowed.service.snapshots.clear()
				}
				compare(tr.query(), narrowed, whole)
				for _, s := range snapshots(narrowed.service) {
					withConditions += min(len(s.holds.conditions), 1)
				}
			}
			if n := len(snapshots(whole.service)); withConditions == 0 || n != 3 {
				t.Errorf("%d copies had conditions, and %d were taken without narrowing", withConditions, n)
			}
		})
	}
}
