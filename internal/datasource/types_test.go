package datasource

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/testkit"
)

// A typeCase is a declared type and a literal, with the frame's type and JSON that they must become.
type typeCase struct{ declared, literal, typeName, json string }

var commonTypes = []typeCase{
	{"BIGINT", "-9007199254740993", "integer", "-9007199254740993"},
	{"DOUBLE PRECISION", "0.30000000000000004", "float", "0.30000000000000004"},
	{"DECIMAL(12,2)", "1234567890.10", "decimal", "1234567890.10"},
	{"TEXT", "'N'", "string", `"N"`},
	{"TEXT", "''", "string", `""`},
	{"TEXT", "'007'", "string", `"007"`},
	{"TEXT", "'a,\"b\"\n🧤'", "string", `"a,\"b\"\n🧤"`},
	{"DATE", "'1492-10-12'", "date", `"1492-10-12"`},
	{"TIME(6)", "'23:59:59.5'", "time", `"23:59:59.500000"`},
}

var serverTypes = map[*testServer][]typeCase{
	postgresServer: {
		{"NUMERIC", "12345678901234567890.123456789", "decimal", "12345678901234567890.123456789"},
		{"TIMESTAMP", "'2024-03-31 02:30:00.000001'", "datetime", `"2024-03-31T02:30:00.000001"`},
		{"TIMESTAMPTZ", "'2024-01-01 08:00+09'", "datetime", `"2024-01-01T08:00:00+09:00"`}, // the server is in Tokyo
		{"TIMESTAMPTZ", "'infinity'", "datetime", `"9999-12-31T00:00:00+09:00"`},
		{"TIMESTAMPTZ", "'1800-01-01 12:00'", "datetime", `"1800-01-01T12:00:00+09:18:59"`},
		{"TIMESTAMP", "'12024-01-01'", "datetime", `"9999-12-31T00:00:00"`},
		{"DATE", "'0044-03-15 BC'", "date", `"0001-01-01"`},
		{"CHAR(5)", "'US'", "string", `"US"`},
		{"MONEY", "'-1200.5'", "decimal", "-1200.50"},
		{"NUMERIC(5,2)", "'NaN'", "float", "null"},
		{"REAL", "0.1", "float", "0.1"},
		{"TEXT[]", `ARRAY['a b', NULL, 'NULL', '', 'q"\']`, "list", `["a b",null,"NULL","","q\"\\"]`},
		{"NUMERIC[]", "'{1.5,2}'", "list", "[1.5,2.0]"},
		{"INTEGER[]", "'{}'", "list", "[]"},
		{"INTEGER[]", "'{{1},{2}}'", "string", `"{{1},{2}}"`},
		{"INTERVAL", "'-1 year 2 days -0.5 seconds'", "string", `"-1 years +2 days -00:00:00.5"`},
		{"INTERVAL", "'1 day 2 hours'", "duration", `"P1DT2H"`},
		{"INTERVAL", "'14 months'", "string", `"1 year 2 mons"`},
		{"BOOLEAN", "false", "boolean", "false"},
		{"BYTEA", `'\x00ff'`, "binary", `"AP8="`},
		{"JSONB", `'{"a": 1}'`, "string", `"{\"a\": 1}"`},
	},
	mariaDBServer: {
		{"DECIMAL(30,9)", "12345678901234567890.123456789", "decimal", "12345678901234567890.123456789"},
		{"BIGINT UNSIGNED", "18446744073709551615", "integer", "18446744073709551615"},
		{"DATETIME(6)", "'2024-03-31 02:30:00.000001'", "datetime", `"2024-03-31T02:30:00.000001"`},
		{"TIMESTAMP NULL", "'2024-01-01 08:00'", "datetime", `"2024-01-01T08:00:00+09:00"`}, // the server is at +09:00
		{"FLOAT", "1234567.875", "float", "1234567.9"},
		{"DATE", "'2024-00-00'", "date", "null"},
		{"DATETIME", "'2024-05-00 10:00:00'", "datetime", "null"},
		{"VARCHAR(9)", "' Pad '", "string", `" Pad "`},
		{"DATE", "'0000-00-00'", "date", "null"},
		{"TIME", "'26:00:00'", "duration", `"P1DT2H"`},
		{"BIT(9)", "257", "integer", "257"},
		{"BLOB", "x'00ff'", "binary", `"AP8="`},
		{"ENUM('a', 'b')", "'b'", "string", `"b"`},
	},
}

var sqliteTypes = []typeCase{
	{"DATETIME", "'2024-03-31T02:30:00'", "datetime", `"2024-03-31T02:30:00"`},
	{"DATETIME", "'2024-01-01 08:00+09:00'", "datetime", `"2023-12-31T23:00:00+00:00"`},
	{"DATETIME", "1700000000", "integer", "1700000000"},
	{"INTEGER", "'n/a'", "string", `"n/a"`},
	{"INTEGER", "1.5", "float", "1.5"},
	{"DECIMAL(5,2)", "1.005", "float", "1.005"},
	{"BOOLEAN", "1", "boolean", "true"},
	{"BLOB", "x'00ff'", "binary", `"AP8="`},
	{"", "7", "integer", "7"},
	{"", "'07'", "string", `"07"`},
}

// typesScript makes the table kinds, with a row of the cases and a row of NULLs.
func typesScript(cases []typeCase) string {
	var columns, values []string
	for i, c := range cases {
		columns, values = append(columns, fmt.Sprintf("c%d %s", i, c.declared)), append(values, c.literal)
	}
	return fmt.Sprintf("CREATE TABLE kinds (n INTEGER, %s); INSERT INTO kinds VALUES (1, %s); INSERT INTO kinds (n) VALUES (2)",
		strings.Join(columns, ", "), strings.Join(values, ", "))
}

func wantTypes(t *testing.T, v *View, cases []typeCase) {
	t.Helper()
	r := testkit.Must(v.Query(t.Context(), nil, "SELECT * FROM kinds ORDER BY n", ""))
	var rows []map[string]json.RawMessage
	if err := json.Unmarshal([]byte(export(t, v, r, "json")), &rows); err != nil {
		t.Fatal(err)
	}
	for i, c := range cases {
		column := r.Columns[i+1]
		if got := string(rows[0][column.Name]); column.Type != c.typeName || got != c.json || string(rows[1][column.Name]) != "null" {
			t.Errorf("%s: %s %s became %s %s, and NULL %s", v.Dialect(), c.declared, c.literal, column.Type, got, rows[1][column.Name])
		}
	}
}

func TestValuesArriveIntactFromServers(t *testing.T) {
	everyServer(t, func(t *testing.T, db testDatabase) {
		cases := append(serverTypes[db.server], commonTypes...)
		db.run(t, typesScript(cases))
		shop := Source{URL: db.writer(t)}
		live := openAll(t, shop)
		wantTypes(t, live, cases)
		copying := Role{Allow: []string{"shop.kinds.*"}, Rows: []RowRule{{Column: "shop.kinds.n", Op: ">", Value: 0}}}
		wantTypes(t, open(t, serve(t, shop, map[string]Role{"all": copying}), "all", nil), cases)

		r := testkit.Must(live.Query(t.Context(), nil, "SELECT id, id, credit FROM customer WHERE id < 0", ""))
		if r.Rows != 0 || columnTypes(r) != "integer integer decimal" || r.Columns[1].Name != "id_2" {
			t.Errorf("an empty result is %+v", r.Frame)
		}
	})
}

func TestValuesArriveIntactFromSQLite(t *testing.T) {
	t.Parallel()
	cases := append(sqliteTypes, commonTypes...)
	wantTypes(t, openAll(t, Source{URL: "sqlite:" + newSQLite(t, typesScript(cases))}), cases)
}

func TestACopyKeepsApartTheLettersThatMySQLDoes(t *testing.T) {
	t.Parallel()
	db := mariaDBServer.create(t, "CREATE TABLE words (word TEXT); INSERT INTO words VALUES ('мой'), ('МОЙ'), ('мои'), ('パン'), ('ハン')")
	v := open(t, serve(t, Source{URL: db.reader(t)}, map[string]Role{"all": {Allow: []string{"shop.*"}}}), "all", nil)
	wantRows(t, v, nil, "SELECT count(DISTINCT word) FROM words", fmt.Sprint(db.count(t, "(SELECT DISTINCT word FROM words) w")))
}

func TestDuckDBsOwnTypesBecomePlainOnes(t *testing.T) {
	t.Parallel()
	v := testkit.Must(serve(t, Source{URL: "sqlite:unused"}, nil).Open(owner, Grant{}, Request{}))
	r := wantRows(t, v, nil, `SELECT sum(2) AS n, 170141183460469231731687303715884105727::HUGEINT // 100 AS n, INTERVAL 14 MONTH, INTERVAL 0 DAY,
		'00000000-0000-0000-0000-000000000001'::UUID, 'b'::ENUM('a', 'b'), '-infinity'::DATE, 'infinity'::TIMESTAMP`,
		"2,1701411834604692317316873037158841057,P14M0DT0S,PT0S,00000000-0000-0000-0000-000000000001,b,0001-01-01,9999-12-31T00:00:00")
	if got := columnTypes(r); got != "integer decimal string duration string string date datetime" || r.Columns[1].Name != "n_2" {
		t.Errorf("columns are %v", r.Columns)
	}
	wantRefusal(t, v, "SELECT to_timestamp(1700000000000)", fault.Invalid, "outside the years")
}
