package datasource

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/testkit"
)

func TestLiveQueriesChangeNothing(t *testing.T) {
	everyServer(t, func(t *testing.T, db testDatabase) {
		attempts := []string{
			"DELETE FROM salary",
			"DROP TABLE salary",
			"SELECT 1; COMMIT; DELETE FROM salary",
			"SELECT purge_salaries()",
			"/* /* */ SELECT */ DELETE FROM salary",
		}
		if db.server == postgresServer {
			db.run(t, "CREATE FUNCTION purge_salaries() RETURNS int LANGUAGE sql AS 'DELETE FROM salary RETURNING 1'")
			attempts = append(attempts,
				"WITH gone AS (DELETE FROM salary RETURNING *) SELECT * FROM gone",
				"SELECT set_config('transaction_read_only', 'off', true), purge_salaries()",
				"SELECT * INTO made FROM salary",
				"EXPLAIN ANALYZE DELETE FROM salary",
				"DO $$ BEGIN COMMIT; DELETE FROM salary; END $$")
		} else {
			db.run(t, "CREATE FUNCTION purge_salaries() RETURNS int BEGIN DELETE FROM salary; RETURN 1; END")
			attempts = append(attempts,
				"SET STATEMENT tx_read_only = 0 FOR DROP TABLE salary",
				"BEGIN NOT ATOMIC COMMIT; SET tx_read_only = 0; DROP TABLE salary; END",
				"/*! SET STATEMENT tx_read_only = 0 FOR CREATE TABLE made AS */ SELECT missing",
				"SELECT 1 INTO @kept")
		}
		v := openAll(t, Source{URL: db.writer(t)})
		for _, sql := range attempts {
			wantRefusal(t, v, sql, fault.Invalid, "")
		}
		if db.server == postgresServer { // it lets this one run in a read-only transaction
			_, _ = v.Query(t.Context(), nil, "EXPLAIN ANALYZE CREATE TABLE made AS SELECT 1", "")
		}

		// The connection holds by itself, without the look at the first keyword.
		for _, sql := range []string{"DROP TABLE salary", "CREATE TABLE made (n int)", "TRUNCATE salary", "COMMIT; DELETE FROM salary"} {
			_ = v.liveServer().use(t.Context(), func(ctx context.Context, conn connection) error {
				_, err := conn.query(ctx, sql, nil, func([][]byte) error { return nil })
				return err
			})
		}
		if db.count(t, "salary") != 1 || db.count(t, "information_schema.tables WHERE table_name = 'made'") != 0 {
			t.Error("the database changed")
		}
	})
}

func TestNothingThatAQuerySetsOutlivesIt(t *testing.T) {
	everyServer(t, func(t *testing.T, db testDatabase) {
		set, get := "SELECT @note := 'left'", "SELECT coalesce(@note, 'clean') = 'clean'"
		if db.server == postgresServer {
			set, get = "SELECT pg_advisory_lock(7)", "SELECT (count(*) = 0)::int FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
		}
		v := openAll(t, Source{URL: db.writer(t)})
		testkit.Must(v.Query(t.Context(), nil, set, ""))
		wantRows(t, v, nil, get, "1")
	})
}

func TestQueriesAreStoppedOnTheServer(t *testing.T) {
	everyServer(t, func(t *testing.T, db testDatabase) {
		// These never write to the client, so they wouldn't notice that it had gone.
		endless := "SELECT /* endless */ count(*) FROM seq_1_to_100000 a, seq_1_to_1000000000 b WHERE a.seq + b.seq = 0"
		running := "information_schema.processlist WHERE info LIKE 'SELECT /* endless%'"
		if db.server == postgresServer {
			endless = "SELECT /* endless */ pg_sleep(3600)"
			running = "pg_stat_activity WHERE state = 'active' AND query LIKE 'SELECT /* endless%'"
		}
		await := func(n int) {
			t.Helper()
			for deadline := time.Now().Add(time.Minute); db.count(t, running) != n; time.Sleep(10 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("the server never came to run %d such queries", n)
				}
			}
		}
		url := db.writer(t)

		ctx, cancel := context.WithCancel(t.Context())
		patient, failure := openAll(t, Source{URL: url, Limits: Limits{Timeout: time.Hour}}), make(chan error)
		go func() {
			_, err := patient.Query(ctx, nil, endless, "")
			failure <- err
		}()
		await(1)
		cancel()
		if err := <-failure; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		await(0)

		hasty := openAll(t, Source{URL: url, Limits: Limits{Timeout: 200 * time.Millisecond}})
		wantRefusal(t, hasty, endless, fault.Invalid, "cancelled after 200ms (datasources.shop.timeout)")
		await(0)

		// With nobody to cancel it, the server's own timer ends it.
		conn := testkit.Must(hasty.liveServer().connect(t.Context(), 200*time.Millisecond, zone{}))
		defer conn.close()
		_, err := conn.query(t.Context(), endless, nil, func([][]byte) error { return nil })
		if _, ok := errors.AsType[statementError](err); !ok || !strings.Contains(err.Error(), "time") {
			t.Errorf("got %v", err)
		}
	})
}

func TestPrivilegedLoginsAreRefusedUnlessAccepted(t *testing.T) {
	everyServer(t, func(t *testing.T, db testDatabase) {
		logins := map[string]string{db.url(db.server.Admin): "superuser"}
		if db.server == postgresServer {
			logins[db.login(t, "GRANT pg_read_server_files TO %s")] = "pg_read_server_files"
			logins[db.login(t, "ALTER USER %[1]s NOINHERIT; GRANT postgres TO %[1]s")] = "can become a superuser"
		} else {
			logins[db.login(t, "GRANT SELECT, FILE ON *.* TO %s")] = "FILE"
			logins[db.login(t, "CREATE ROLE r%[1]s; GRANT SELECT, FILE ON *.* TO r%[1]s; GRANT r%[1]s TO %[1]s; "+
				"GRANT SELECT ON salary TO %[1]s; SET DEFAULT ROLE r%[1]s FOR %[1]s")] = "FILE"
		}
		for url, reason := range logins {
			wantRefusal(t, openAll(t, Source{URL: url}), "SELECT 1", fault.Forbidden, reason)
		}
		wantRows(t, openAll(t, Source{URL: db.url(db.server.Admin), AcceptPrivilegedLogin: true}), nil, "SELECT 1", "1")
	})
}

func TestRoleWithItsOwnLogin(t *testing.T) {
	everyServer(t, func(t *testing.T, db testDatabase) {
		login := db.login(t, "GRANT SELECT (id, name) ON customer TO %s")
		s := serve(t, Source{URL: db.url(db.server.Admin)}, map[string]Role{"finance": {Logins: map[string]string{"shop": login}}})
		_, err := s.Open(owner, Grant{}, Request{Datasource: "shop"})
		wantFault(t, err, fault.Forbidden, "only be used under a role")

		v := open(t, s, "finance", nil)
		if r := wantRows(t, v, nil, "SELECT count(id) FROM customer", "5"); v.Dialect() == "DuckDB" || r.Lineage.Scope == "" {
			t.Errorf("dialect %s, lineage %+v", v.Dialect(), r.Lineage)
		}
		wantRefusal(t, v, "SELECT email FROM customer", fault.Invalid, "denied")
		if db.server == postgresServer { // there is no SET ROLE to undo
			wantRefusal(t, v, "SELECT set_config('role', 'none', true), query_to_xml('SELECT * FROM salary', true, true, '')", fault.Invalid, "denied")
		}
		_, err = v.Query(t.Context(), nil, "SELECT emaill_ FROM customer", "")
		told := strings.ReplaceAll(err.Error(), "emaill_", "") + fmt.Sprint(testkit.Must(v.Tables(t.Context(), nil)))
		if strings.Contains(told, "email") || strings.Contains(told, "salary") || !strings.Contains(told, "name string") {
			t.Errorf("told %s", told)
		}
	})
}

func TestSchemasAndComments(t *testing.T) {
	t.Parallel()
	db := postgresServer.create(t, shopSQL+`
		CREATE SCHEMA "Sales Archive";
		CREATE TABLE "Sales Archive".customer ("Full Name" text, tags text[]);
		INSERT INTO "Sales Archive".customer VALUES ('Elm Yard', '{a,b}');
		COMMENT ON TABLE "Sales Archive".customer IS 'Closed accounts';
		COMMENT ON COLUMN "Sales Archive".customer.tags IS 'Why it closed'`)
	v := open(t, serve(t, Source{URL: db.url("postgres")}, map[string]Role{"all": {Allow: []string{"shop.*"}}}), "all", nil)
	const want = `"Sales Archive".customer (1 rows): Closed accounts
  "Full Name" string (e.g. "Elm Yard")
  tags text[]: Why it closed (e.g. {a,b})`
	if got := testkit.Must(v.Describe(t.Context(), nil, `"Sales Archive".customer`)).String(); got != want {
		t.Errorf("described as\n%s", got)
	}
	wantRows(t, v, nil, "SELECT count(*) FROM customer", "5")
	if n := len(v.service.snapshots.entries); n != 1 {
		t.Errorf("%d tables were copied for a query over one", n)
	}
	wantRows(t, v, nil, `SELECT count(*), min(a."Full Name") FROM customer, public.purchase, "Sales Archive".customer a`, "20,Elm Yard")
}

func TestServerThatCannotBeUsed(t *testing.T) {
	everyServer(t, func(t *testing.T, db testDatabase) {
		s := serve(t, Source{URL: db.url("stranger:hunter2")}, repRole())
		if err := s.Check(t.Context()); err != nil {
			t.Errorf("it stopped the start: %v", err)
		}
		_, err := open(t, s, "rep", rep(3)).Tables(t.Context(), nil)
		wantFault(t, err, fault.Unavailable, "shop can't be read")
		if strings.Contains(err.Error(), "stranger") || strings.Contains(revealed(err).Error(), "hunter2") {
			t.Errorf("told %v, logged %v", err, revealed(err))
		}
	})
}
