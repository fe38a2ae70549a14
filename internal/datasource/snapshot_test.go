package datasource

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/testkit"
)

func TestNoSQLGetsPastARole(t *testing.T) {
	t.Parallel()
	path := newSQLite(t, shopSQL)
	before := testkit.Must(os.ReadFile(path))
	v := open(t, serve(t, Source{URL: "sqlite:" + path}, repRole()), "rep", rep(3))

	r := testkit.Must(v.Query(t.Context(), nil, `
		WITH everyone AS (SELECT * FROM main.customer) SELECT c::VARCHAR FROM everyone c
		UNION ALL SELECT (SELECT list(c)::VARCHAR FROM shop.main."CUSTOMER" c WHERE rep_id <> 3 OR true)
		UNION ALL SELECT c::VARCHAR FROM query_table('custo' || 'mer') c
		UNION ALL SELECT table_name || '.' || column_name FROM information_schema.columns
		UNION ALL SELECT sql FROM sqlite_master
		UNION ALL SELECT sql FROM duckdb_views() WHERE NOT internal`, ""))

	told := export(t, v, r, "csv")
	wantNoSecrets(t, told)
	if !strings.Contains(told, "Alder Mill") || !strings.Contains(told, "purchase.total") {
		t.Errorf("what is permitted is missing from %s", told)
	}

	for sql, want := range map[string]string{
		"SELECT id FROM customer WHERE email LIKE 'a%'": "not found",
		"SELECT * FROM salary":                          `there is no table "salary"; the tables are customer, purchase`,
		"SELECT * FROM read_blob('" + path + "')":       "not files",
		"SELECT 1; SELECT 2":                            "one SELECT statement",
		"DELETE FROM customer":                          "read-only",
		"ATTACH '" + path + "' AS raw":                  "read-only",
		// A table that is only listed must not pass for an empty one.
		"SELECT count(*) FROM query_table('pur' || 'chase'), duckdb_views() WHERE id = 1": "name the table",
	} {
		wantRefusal(t, v, sql, fault.Invalid, want)
	}
	_, err := v.Query(t.Context(), nil, "SELECT emai1 FROM customer", "")
	wantNoSecrets(t, fmt.Sprint(err))
	if !bytes.Equal(before, testkit.Must(os.ReadFile(path))) {
		t.Error("the database changed")
	}

	// Whatever DuckDB may come to allow, this is all that its sandbox is given.
	if held := contents(t, snapshots(v.service)...); strings.Contains(held, "Alder Mill") {
		wantNoSecrets(t, held)
	} else {
		t.Errorf("the copies hold %s", held)
	}
}

func TestCopyPastItsCapIsAnError(t *testing.T) {
	t.Parallel()
	v := openAll(t, Source{Limits: Limits{MaxMB: 1}, URL: "sqlite:" + newSQLite(t, shopSQL+`
		CREATE TABLE country AS SELECT hex(randomblob(400000)) AS flag FROM customer`)})
	wantRefusal(t, v, "SELECT count(*) FROM country WHERE flag LIKE '%A%'", fault.TooLarge, "table country would be larger than the limit of 1 MiB")
	wantRows(t, v, nil, "SELECT count(country) FROM customer", "4")
}

func TestSlowQueryOnACopyIsStopped(t *testing.T) {
	t.Parallel()
	v := openAll(t, Source{Limits: Limits{Timeout: 300 * time.Millisecond}, URL: "sqlite:" + newSQLite(t, shopSQL)})
	wantRefusal(t, v, "SELECT max(hash(range)) FROM range(1000000000000)", fault.Invalid, "300ms")
}

func TestServerSnapshotsLastAsLongAsTheirFreshness(t *testing.T) {
	everyServer(t, func(t *testing.T, db testDatabase) {
		view := func(freshness time.Duration) *View {
			return open(t, serve(t, Source{URL: db.url(db.server.Admin), Limits: Limits{Freshness: freshness}}, repRole()), "rep", rep(3))
		}
		lasting, fleeting := view(time.Hour), view(time.Nanosecond)
		first := testkit.Must(lasting.Query(t.Context(), nil, "FROM customer", ""))
		testkit.Must(fleeting.Describe(t.Context(), nil, "customer"))
		changed := time.Now()
		db.run(t, "UPDATE customer SET rep_id = 3")
		if r := testkit.Must(lasting.Query(t.Context(), nil, "FROM customer", "")); r.Rows != 3 || r.AsOf.Before(first.AsOf) || r.AsOf.After(changed) {
			t.Errorf("got %d rows as of %s, want the 3 from before %s", r.Rows, r.AsOf, changed)
		}
		if again := testkit.Must(lasting.service.Rerun(t.Context(), lasting.caller.Owner, Grant{}, first.Frame, nil)); again.Rows != 5 {
			t.Errorf("got %d rows when the query was run again, which takes no earlier copy", again.Rows)
		}
		if table := testkit.Must(fleeting.Describe(t.Context(), nil, "customer")); *table.Rows != 5 {
			t.Errorf("got %d rows after the freshness had passed", *table.Rows)
		}

		// The deny pattern no longer hides anything.
		db.run(t, "ALTER TABLE customer RENAME COLUMN email TO contact")
		wantRefusal(t, fleeting, "FROM customer", fault.Unavailable, "can't be read")
	})
}

func TestFileSnapshotsFollowTheFile(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "sales.csv")
	s := serve(t, Source{Files: []string{path}}, nil)
	wantFault(t, s.Check(t.Context()), fault.Invalid, path)
	for content, want := range map[string]string{"n\n1\n": "1", "n\n1\n2\n": "3"} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		wantRows(t, open(t, s, "", nil), nil, "SELECT sum(n) FROM sales", want)
	}
	copied := snapshots(s)[0].path
	s.Close()
	if _, err := os.Stat(copied); err == nil {
		t.Error("a snapshot outlived the service")
	}
}

func TestAnAmbiguousFileIsAQuestionAtTheStart(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "sales.csv")
	if err := os.WriteFile(path, []byte("day,n\n03/04/2024,1\n11/02/2024,2\n01/09/2024,3\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := serve(t, Source{Files: []string{path}}, nil)
	wantFault(t, s.Check(t.Context()), fault.Invalid, "dayfirst")
	// The question quotes cells, so callers are not told it.
	wantRefusal(t, open(t, s, "", nil), "FROM sales", fault.Unavailable, "the server's log says why")
}

func TestSQLiteThatIsBeingWrittenTo(t *testing.T) {
	t.Parallel()
	for _, mode := range []os.FileMode{0o644, 0o600} {
		path := newSQLite(t, "PRAGMA journal_mode = WAL;"+shopSQL)
		if err := os.Chmod(path, mode); err != nil {
			t.Fatal(err)
		}
		v := openAll(t, Source{URL: "sqlite:" + path})
		rows := func() int64 { return *testkit.Must(v.Describe(t.Context(), nil, "salary")).Rows }
		if n := rows(); n != 1 {
			t.Errorf("mode %o: %d rows at rest", mode, n)
		}
		writer := hostPython(t, `import sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.executescript("INSERT INTO salary VALUES ('committed', 1); BEGIN; INSERT INTO salary VALUES ('pending', 2)")
print(flush=True)
sys.stdin.read()`, path)
		stdin, stdout := testkit.Must(writer.StdinPipe()), testkit.Must(writer.StdoutPipe())
		if err := writer.Start(); err != nil {
			t.Fatal(err)
		}
		testkit.Must(bufio.NewReader(stdout).ReadString('\n'))
		if n := rows(); n != 2 {
			t.Errorf("mode %o: %d rows, want the one in the log as well", mode, n)
		}
		stdin.Close()
		if err := writer.Wait(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestSQLiteValueOfTheWrongTypeMeetsNoRule(t *testing.T) {
	t.Parallel()
	shop := Source{URL: "sqlite:" + newSQLite(t, `CREATE TABLE notes (id TEXT, level INTEGER, loose, secret BOOLEAN);
		INSERT INTO notes VALUES ('low', 1, '1', 0), ('high', 5, '5', 1), ('blank', '', '', 'TRUE'), ('odd', 'n/a', 'n/a', 'yes')`)}
	wantKept(t, shop, "notes", ruleCase{"level", ">=", 3, "high"}, ruleCase{"loose", ">", 3, "high"}, ruleCase{"secret", "!=", true, "low"})
}

func TestSQLiteTimesOfDayMeetRulesByMeaning(t *testing.T) {
	t.Parallel()
	shop := Source{URL: "sqlite:" + newSQLite(t, `CREATE TABLE shifts (id TEXT, starts TIME);
		INSERT INTO shifts VALUES ('early', '06:00:00'), ('noon', '12:00'), ('late', '22:00:00.000'), ('odd', 'n/a'), ('number', 7)`)}
	wantKept(t, shop, "shifts", ruleCase{"starts", ">", "12:00", "late"}, ruleCase{"starts", "=", "12:00:00", "noon"},
		ruleCase{"starts", "<", "12:00:00", "early"}, ruleCase{"starts", "not in", []any{"06:00", "22:00"}, "noon"})
}

func TestFileThatIsNotSQLite(t *testing.T) {
	t.Parallel()
	s := serve(t, Source{URL: "sqlite:testdata/shop.sql"}, repRole())
	wantFault(t, s.Check(t.Context()), fault.Invalid, "not a database")
}

func TestSQLOverFramesAlone(t *testing.T) {
	t.Parallel()
	s := serve(t, Source{URL: "sqlite:" + newSQLite(t, shopSQL)}, repRole())
	v := testkit.Must(s.Open(owner, Grant{}, Request{}))
	run := testkit.Must(s.engine.Run(t.Context(), v.Caller(), engine.Request{Code: `import pandas as pd
months = pd.period_range("2024-01", periods=2, freq="M", name="month")
save_dataframe(pd.DataFrame({"region": pd.Categorical(["North", "South"]), "sales": [3, 4]}, months), "Sales by month")`}))

	frames := Frames{"df_sales": run.Frames[0].ID}
	wantRows(t, v, frames, "PIVOT df_sales ON region USING sum(sales) ORDER BY month", "2024-01,3,\n2024-02,,4")
	if found := testkit.Must(v.Search(t.Context(), frames, "south", 5)); len(found) != 1 || found[0].Columns[0].Name != "region" {
		t.Errorf("found %v", found)
	}

	for _, n := range []int{3, 4} {
		frames[fmt.Sprint("df_", n)] = testkit.Must(open(t, s, "rep", rep(n)).Query(t.Context(), nil, "FROM customer", "")).ID
	}
	derived := testkit.Must(v.Query(t.Context(), frames, "FROM df_3, df_sales", ""))
	if derived.Lineage.Scope != open(t, s, "rep", rep(3)).Caller().Scope || !derived.Lineage.Confidential {
		t.Errorf("lineage is %+v", derived.Lineage)
	}
	_, err := v.Query(t.Context(), frames, "FROM df_3 UNION FROM df_4", "")
	wantFault(t, err, fault.Forbidden, "different roles")
}
