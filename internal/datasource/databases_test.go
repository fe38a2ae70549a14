package datasource

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/databasetest"
)

// A testServer is started on first use. Neither is in UTC, so that no test passes by chance.
type testServer struct {
	*databasetest.Server
	once sync.Once
	err  error
}

var (
	postgresServer = &testServer{Server: databasetest.Postgres("-c", "TimeZone=Asia/Tokyo")}
	mariaDBServer  = &testServer{Server: databasetest.MariaDB("--default-time-zone=+09:00")}
)

// A testDatabase is one test's own database, with a login that owns it.
type testDatabase struct {
	*sql.DB // as the administrator
	server  *testServer
	name    string
}

var databases atomic.Int32

func (s *testServer) create(t *testing.T, script string, options ...string) testDatabase {
	t.Helper()
	if s.once.Do(func() { s.err = s.Start(context.Background()) }); s.err != nil {
		t.Fatalf("%s did not start: %v", s.Scheme, s.err)
	}
	open := func(name string) testDatabase {
		db := testkit.Must(s.Open(name))
		t.Cleanup(func() { db.Close() })
		return testDatabase{db, s, name}
	}
	name := fmt.Sprintf("db%d", databases.Add(1))
	open("").run(t, "CREATE DATABASE "+name+" "+strings.Join(options, " "))
	db := open(name)
	db.run(t, script)
	return db
}

func (db testDatabase) run(t *testing.T, script string) {
	t.Helper()
	testkit.Must(db.ExecContext(t.Context(), script))
}

func (db testDatabase) count(t *testing.T, from string) (n int) {
	t.Helper()
	if err := db.QueryRowContext(t.Context(), "SELECT count(*) FROM "+from).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

func (db testDatabase) url(user string) string {
	return db.server.URL(user, db.name)
}

// login makes a user and returns its URL. Grants has %s for the user.
func (db testDatabase) login(t *testing.T, grants string) string {
	t.Helper()
	user := fmt.Sprintf("user%d", databases.Add(1))
	db.run(t, "CREATE USER "+user)
	db.run(t, fmt.Sprintf(grants, user))
	return db.url(user)
}

// writer returns the URL of a login that may change every table, so that only Glovebox stands in a statement's way.
func (db testDatabase) writer(t *testing.T) string {
	t.Helper()
	if db.server == mariaDBServer {
		return db.login(t, "GRANT ALL ON "+db.name+".* TO %s")
	}
	return db.login(t, "GRANT ALL ON ALL TABLES IN SCHEMA public TO %[1]s; GRANT ALL ON SCHEMA public TO %[1]s; GRANT pg_read_all_data TO %[1]s")
}

// reader returns the URL of a login that may only read, as a careful operator's does.
func (db testDatabase) reader(t *testing.T) string {
	t.Helper()
	if db.server == mariaDBServer {
		return db.login(t, "GRANT SELECT ON "+db.name+".* TO %s")
	}
	return db.login(t, "GRANT SELECT ON ALL TABLES IN SCHEMA public TO %s")
}
