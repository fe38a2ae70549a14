package datasource

import (
	"fmt"
	"strings"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/testkit"
)

// A ruleCase is a rule on a table, and the ids that it keeps.
type ruleCase struct {
	column, op string
	value      any
	want       string
}

func wantKept(t *testing.T, shop Source, table string, cases ...ruleCase) {
	t.Helper()
	roles := map[string]Role{}
	for i, c := range cases {
		rule := RowRule{Column: "shop." + table + "." + c.column, Op: c.op}
		if c.value != nil {
			rule.Variable = "v"
		}
		roles[fmt.Sprint(i)] = Role{Allow: []string{"shop." + table + ".id"}, Rows: []RowRule{rule}}
	}
	s := serve(t, shop, roles)
	views := make([]*View, len(cases))
	for i, c := range cases {
		views[i] = open(t, s, fmt.Sprint(i), map[string]any{"v": c.value})
	}
	for i, got := range visibleIDs(t, views...) {
		if c := cases[i]; got != table+"("+c.want+")" {
			t.Errorf("%s %s %v kept %s, want %s", c.column, c.op, c.value, got, c.want)
		}
	}
}

func TestARulesEqualityIsExact(t *testing.T) {
	t.Parallel()
	const rows = `; INSERT INTO t VALUES (1, 'acme'), (2, 'ácme'), (3, 'ACME'), (4, 'acme '), (5, 'a*_e');
		CREATE TABLE child AS SELECT * FROM t`
	for name, url := range map[string]func() string{
		"nocase": func() string {
			return "sqlite:" + newSQLite(t, "CREATE TABLE t (id INTEGER, org TEXT COLLATE NOCASE)"+rows)
		},
		"citext": func() string {
			return postgresServer.create(t, "CREATE EXTENSION citext; CREATE TABLE t (id INTEGER, org CITEXT)"+rows).reader(t)
		},
		"icu": func() string {
			return postgresServer.create(t, `CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
				CREATE TABLE t (id INTEGER, org TEXT COLLATE loose)`+rows).reader(t)
		},
		"mariadb": func() string { return mariaDBServer.create(t, "CREATE TABLE t (id INTEGER, org TEXT)"+rows).reader(t) },
	} {
		shop := Source{URL: url(), Relations: map[string]string{"child.org": "t.org"}}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantKept(t, shop, "t", ruleCase{"org", "in", []any{"ácme", "acme "}, "2 4"}, ruleCase{"org", "like", "acm_", "1"}, ruleCase{"org", "like", `_*\_%`, "5"})
			s := serve(t, shop, map[string]Role{
				"acme":   {Allow: []string{"shop.*"}, Rows: []RowRule{{Column: "shop.t.org", Op: "=", Value: "acme"}}},
				"others": {Allow: []string{"shop.t.id"}, Rows: []RowRule{{Column: "shop.t.org", Op: "!=", Value: "acme"}}},
			})
			got := visibleIDs(t, open(t, s, "acme", nil), open(t, s, "others", nil))
			if got[0] != "child(1) t(1)" {
				t.Errorf("acme sees %s", got[0])
			}
			// A rule that hides goes on hiding all that the source holds equal.
			if strings.ContainsAny(got[1], "13") || !strings.Contains(got[1], "5") {
				t.Errorf("all but acme is %s", got[1])
			}
		})
	}
}

func TestRulesOnNumbersThatAFloatWouldRound(t *testing.T) {
	everyServer(t, func(t *testing.T, db testDatabase) {
		big := map[*testServer]string{postgresServer: "NUMERIC(20)", mariaDBServer: "BIGINT UNSIGNED"}[db.server]
		db.run(t, "CREATE TABLE t (id INTEGER, big "+big+`, exact DECIMAL(30,0));
			INSERT INTO t VALUES (1, 18446744073709551615, 100000000000000000001), (2, 18446744073709551614, 100000000000000000002)`)
		wantKept(t, Source{URL: db.reader(t)}, "t",
			ruleCase{"big", "=", "18446744073709551615", "1"}, ruleCase{"big", "in", []any{"18446744073709551614", 5}, "2"},
			ruleCase{"exact", "in", []any{"100000000000000000002", "7"}, "2"}, ruleCase{"id", "<", "18446744073709551615", "1 2"})
	})
}

func TestDateRulesOnEachOfSQLitesForms(t *testing.T) {
	t.Parallel()
	shop := Source{URL: "sqlite:" + newSQLite(t, `CREATE TABLE t (id INTEGER, at DATETIME, loose);
		INSERT INTO t (id, at) VALUES (1, 1706756400), (2, 1706756400000), (3, 2460341.625), (4, '2024-02-01T03:00:00Z'),
			(5, '2024-02-01 03:00:00'), (6, '2024-02-01T08:00:00+09:00'), (7, 1700000000), (8, 'soon'), (9, 20240301);
		UPDATE t SET loose = at`)}
	wantKept(t, shop, "t", ruleCase{"at", ">=", "2024-02-01", "1 2 3 4 5"}, ruleCase{"loose", "<", "2024-02-01", "6 7"})
	shop.TimeZone = "America/New_York"
	wantKept(t, shop, "t", ruleCase{"at", ">=", "2024-02-01", "5"})
}

func TestMonthsAreThoseOfTheSourcesZone(t *testing.T) {
	everyServer(t, func(t *testing.T, db testDatabase) {
		// 22:00 on 31 January in New York, and 00:30 on 1 July there: summer time counts.
		setUp := "SET time_zone = '+00:00'; CREATE TABLE t (id INTEGER, sold TIMESTAMP NULL);"
		if db.server == postgresServer {
			setUp = "SET TimeZone = 'UTC'; CREATE TABLE t (id INTEGER, sold TIMESTAMPTZ); ALTER DATABASE " + db.name + " SET TimeZone = 'America/New_York';"
		}
		db.run(t, setUp+`INSERT INTO t VALUES (1, '2024-02-01 03:00:00'), (2, '2024-07-01 04:30:00');
			CREATE VIEW monthly AS SELECT id, extract(month FROM sold) AS m FROM t`)
		const sql = "SELECT extract(month FROM sold), m, sold FROM t JOIN monthly USING (id) ORDER BY id"
		everything := map[string]Role{"all": {Allow: []string{"shop.*"}}}
		bothRoutes := func(shop Source, want string) Result {
			t.Helper()
			wantRows(t, open(t, serve(t, shop, everything), "all", nil), nil, sql, want)
			return wantRows(t, openAll(t, shop), nil, sql, want)
		}
		shop := Source{URL: db.reader(t), TimeZone: "-03:30"}
		bothRoutes(shop, "1,1,2024-01-31T23:30:00-03:30\n7,7,2024-07-01T01:00:00-03:30")
		if shop.TimeZone = ""; db.server == postgresServer {
			r := bothRoutes(shop, "1,1,2024-01-31T22:00:00-05:00\n7,7,2024-07-01T00:30:00-04:00")
			alone := testkit.Must(serve(t, shop, nil).Open(owner, Grant{}, Request{}))
			wantRows(t, alone, Frames{"df": r.ID}, "SELECT min(month(df.sold)) FROM df", "1")
			// Only the server knows this zone's rules, so its times travel as its clocks show them.
			db.run(t, "ALTER DATABASE "+db.name+" SET TimeZone = 'AAA5BBB,M3.2.0,M11.1.0'")
			bothRoutes(shop, "1,1,2024-01-31T22:00:00\n7,7,2024-07-01T00:30:00")
		} else { // which has no zone tables
			shop.TimeZone = "America/New_York"
			wantRefusal(t, openAll(t, shop), sql, fault.Unavailable, "load its time zone tables")
			wantRows(t, open(t, serve(t, shop, everything), "all", nil), nil, "SELECT t.sold FROM t WHERE t.sold < '2024-02-01'", "2024-01-31T22:00:00-05:00")
		}
		wantKept(t, shop, "t", ruleCase{"sold", "<", "2024-02-01", "1"}, ruleCase{"sold", ">=", "2024-07-01T04:30:00Z", "2"})
	})
}
