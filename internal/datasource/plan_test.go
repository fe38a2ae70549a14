package datasource

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/testkit"
)

func TestOnlyWhatAQueryNeedsIsCopied(t *testing.T) {
	const digits = "CREATE TABLE d (n INTEGER); INSERT INTO d VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);"
	everyDatabase(t, digits+`CREATE TABLE orders (id INTEGER PRIMARY KEY, qty INTEGER, note VARCHAR(9));
		INSERT INTO orders SELECT a.n + 10 * b.n + 100 * c.n + 1000 * e.n, a.n, 'a note' FROM d a, d b, d c, d e`, func(t *testing.T, shop Source) {
		shop.MaxMB, shop.MaxRows = 1, 100
		v := open(t, serve(t, shop, map[string]Role{"all": {Allow: []string{"shop.*"}}}), "all", nil)
		known := map[string]bool{}
		wantCopy := func(sql, want string) {
			t.Helper()
			var made []string
			for _, s := range snapshots(v.service) {
				if !known[s.path] {
					known[s.path], made = true, append(made, fmt.Sprint(s.rows, " rows of ", len(s.holds.columns)))
				}
			}
			if got := strings.Join(made, ", "); got != want {
				t.Errorf("%s copied [%s], want [%s]", sql, got, want)
			}
		}
		for _, c := range []struct{ sql, want, copied string }{
			{"SELECT * FROM orders ORDER BY id DESC LIMIT 1 OFFSET 1", "9998,8,a note", "2 rows of 3"},
			{"WITH o AS (FROM orders) SELECT sum(qty) FROM o WHERE id >= 9990", "45", "10 rows of 2"},
			{"SELECT count(*) FROM orders WHERE id IN (9991, 9993)", "2", ""},
			{"SELECT count(*) FROM (SELECT note FROM orders LIMIT 3)", "3", "3 rows of 1"},
		} {
			wantRows(t, v, nil, c.sql, c.want)
			wantCopy(c.sql, c.copied)
		}
		wantRefusal(t, v, "SELECT missing FROM orders", fault.Invalid, `"missing" not found`)
		wantCopy("a mistake", "")
		if v.reader.kind() != "postgres" { // the rest is the same for every source
			return
		}
		wantRefusal(t, v, "FROM orders", fault.TooLarge, "100 rows")
		wantCopy("too many rows", "101 rows of 3")
		// DuckDB plans no PIVOT, and this one reads a column that it doesn't name.
		wantRows(t, v, nil, "SELECT count(*) FROM (PIVOT (FROM orders WHERE id < 20) ON qty USING sum(id))", "1")
	})
}

func TestALargeFileIsNarrowedToo(t *testing.T) {
	t.Parallel()
	content := []byte("id,rep,day,city\n")
	for id := range 1000 {
		content = fmt.Appendf(content, "%d,%d,2024-01-%02d,Oslo\n", id, 3+id%2, 1+id%25)
	}
	shop := Source{Files: []string{filepath.Join(t.TempDir(), "orders.csv")}, Limits: Limits{MaxMB: 1}}
	if err := os.WriteFile(shop.Files[0], content, 0o600); err != nil {
		t.Fatal(err)
	}
	s := serve(t, shop, map[string]Role{"rep": {Allow: []string{"shop.*"}, Rows: []RowRule{{Column: "shop.orders.rep", Op: "=", Variable: "rep"}}}})
	wantRows(t, open(t, s, "rep", rep(3)), nil, "SELECT count(*), max(id) FROM orders WHERE day > '2024-01-24'", "20,974")
	if taken := snapshots(s)[0]; taken.rows != 20 || len(taken.holds.columns) != 2 {
		t.Errorf("copied %d rows of %s", taken.rows, taken.holds)
	}
}

func TestAForgedPlanWidensNothing(t *testing.T) {
	everyDatabase(t, shopSQL, func(t *testing.T, shop Source) {
		v := open(t, serve(t, shop, repRole()), "rep", rep(3))
		c, valid, err := v.catalog(t.Context())
		customer, _ := findTable(testkit.Must(c, err).tables, "customer")
		run := &copyRun{query: &query{View: v}, catalog: c, tables: map[int]Table{0: customer}}
		all := []string{"id", "name", "email", "rep_id", "*", `name", email --`, "(SELECT person FROM salary)"}
		for i, forged := range [][]scan{{
			{Table: 1, Columns: all}, {Table: -1, Columns: all},
			{Columns: all, Limit: -1, Conditions: []scanCondition{
				{"email", "IN", []string{"alder@secret.example"}}, {"id", "= 1 OR 1 =", []string{"1"}}, {"id", ">", []string{"0 OR 1=1"}},
				{"id", "IS NULL OR true", nil}, {"id", "IN", nil}, {"id", "<", []string{"1", "2"}}, {"id", "IS NULL", []string{"1"}},
				{"name", "IN", []string{"a\x00"}}, {"name", "LIKE", []string{"%"}},
			}},
		}, {
			{Columns: all, Limit: 1, Order: []scanOrder{{Column: "email"}}},
		}, {
			{Columns: all, Conditions: []scanCondition{
				{"name", "IN", []string{"Cedar Works", "Alder Mill", "Birch Press", "上海茶叶公司", "') OR ('1'='1", `\`}}, {"rep_id", "IN", []string{"3", "4"}},
			}},
		}} {
			v.service.snapshots.clear()
			needs := run.needsOf(forged)
			s, release, err := v.snapshot(t.Context(), v.selector(c), customer, needs[0], valid)
			if err != nil {
				t.Fatal(revealed(err))
			}
			// Had a hidden column been tested or sorted by, there would be fewer rows.
			if len(needs) != 1 || s.rows != 3 || len(s.holds.columns) != 3 {
				t.Errorf("plan %d gave %d rows of %s", i, s.rows, s.holds)
			}
			if i == 2 {
				wantNoSecrets(t, contents(t, s))
			}
			release()
		}
	})
}

func TestWhichCopyCoversAQuery(t *testing.T) {
	table := testTable("public", "t", "a", "b")
	parse := func(text string) need {
		s := scan{Columns: []string{"a", "b"}}
		for part := range strings.SplitSeq(text, "; ") {
			switch words := strings.Fields(part + " "); {
			case part == "":
			case words[0] == "only":
				s.Columns = words[1:]
			case words[0] == "limit":
				_, _ = fmt.Sscan(words[1], &s.Limit)
			case words[0] == "by":
				s.Order = append(s.Order, scanOrder{Column: words[1]})
			default:
				s.Conditions = append(s.Conditions, scanCondition{words[0], strings.ReplaceAll(words[1], "_", " "), words[2:]})
			}
		}
		return s.need(table, selector{dialect: postgresDialect(), zone: utc}, false)
	}
	for _, c := range []struct {
		copy, query string
		want        bool
	}{
		{"", "a > 5; limit 3", true}, {"only a", "only a; a IN 1", true}, {"only a", "", false},
		{"a > 5", "a > 5", true}, {"a > 5", "a >= 5", false}, {"a >= 5", "a > 5", true}, {"a > 5", "a >= 10; b IN 1", true},
		{"a > 5", "a < 9", false}, {"a > 5", "b > 9", false}, {"a < 5", "a <> 1", false}, {"a > 5", "a IN 6 7", true}, {"a > 5", "a IN 5 7", false},
		{"a IN 1 2", "a IN 2", true}, {"a IN 1 2", "a > 1", false}, {"a <> 1", "a IN 2", true}, {"a <> 1", "a <> 2", false},
		{"a IS_NOT_NULL", "a < 1", true}, {"a IS_NULL", "a < 1", false}, {"a < 1", "a IS_NOT_NULL", false},
		{"limit 5", "limit 3", true}, {"limit 5", "", false}, {"limit 5", "a > 1; limit 3", false}, {"limit 5", "by a; limit 3", false},
		{"by a; limit 5", "by a; limit 6", false},
	} {
		if got := parse(c.copy).covers(parse(c.query)); got != c.want {
			t.Errorf("[%s] covers [%s]: %v", c.copy, c.query, got)
		}
	}
	names := map[string]string{}
	for _, text := range []string{"a IN -1", "a IN -2", "a IN 55296", "a IN 2000000", "a IN 3000000", "a IN 1 2", "a IN 12", "b IN 12", "a > 12"} {
		name := parse(text).String()
		if other, taken := names[name]; taken {
			t.Errorf("[%s] and [%s] share the name %s", text, other, name)
		}
		names[name] = text
	}
	sinceNow := scan{Columns: []string{"a"}, Conditions: []scanCondition{{"a", ">", []string{"1700000000"}}}, Limit: 5}
	if n := sinceNow.need(table, selector{dialect: postgresDialect(), zone: utc}, true); n.limit != 0 || len(n.conditions) != 1 {
		t.Errorf("a bound that moves with the clock needs %s", n)
	}
	if got, want := parse("only a; a > 5; limit 1").union(parse("a > 3; b IN 1")).String(), parse("a > 3").String(); got != want {
		t.Errorf("two scans need %s, want %s", got, want)
	}
}
