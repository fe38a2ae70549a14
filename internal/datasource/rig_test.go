package datasource

import (
	_ "embed"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/enginetest"
)

//go:embed testdata/shop.sql
var shopSQL string

var owner = store.Owner{Key: "test"}

func TestMain(m *testing.M) {
	enginetest.Main(m, postgresServer.Stop, mariaDBServer.Stop)
}

// everySource runs test on the shop in each kind of datasource.
func everySource(t *testing.T, test func(t *testing.T, shop Source)) {
	t.Parallel()
	for name, create := range map[string]func(*testing.T) Source{
		"files":    func(*testing.T) Source { return Source{Files: testkit.Must(filepath.Glob("testdata/shop/*.csv"))} },
		"sqlite":   func(t *testing.T) Source { return Source{URL: "sqlite:" + newSQLite(t, shopSQL)} },
		"postgres": func(t *testing.T) Source { return Source{URL: postgresServer.create(t, shopSQL).writer(t)} },
		"mariadb":  func(t *testing.T) Source { return Source{URL: mariaDBServer.create(t, shopSQL).writer(t)} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, create(t))
		})
	}
}

// everyServer runs test on the shop in each database server.
func everyServer(t *testing.T, test func(t *testing.T, db testDatabase)) {
	t.Parallel()
	for _, server := range []*testServer{postgresServer, mariaDBServer} {
		t.Run(server.Scheme, func(t *testing.T) {
			t.Parallel()
			test(t, server.create(t, shopSQL))
		})
	}
}

func newSQLite(t *testing.T, script string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "shop.sqlite")
	runSQLite(t, path, script)
	return path
}

func hostPython(t *testing.T, program string, arguments ...string) *exec.Cmd {
	t.Helper()
	python := testkit.Must(enginetest.Shared(t).Tools.Python(t.Context()))
	return exec.CommandContext(t.Context(), python.HostPath, append([]string{"-c", program}, arguments...)...)
}

func runSQLite(t *testing.T, path, script string) {
	t.Helper()
	cmd := hostPython(t, `import sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.executescript("PRAGMA synchronous = OFF;" + sys.stdin.read())
db.close()`, path)
	cmd.Stdin = strings.NewReader(script)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// serve offers one datasource, called shop.
func serve(t *testing.T, shop Source, roles map[string]Role) *Service {
	t.Helper()
	rig := enginetest.Shared(t)
	s := testkit.Must(New(rig.Engine, rig.Store, Options{Sources: map[string]Source{"shop": shop}, Roles: roles}))
	t.Cleanup(s.Close)
	return s
}

func open(t *testing.T, s *Service, role string, variables map[string]any) *View {
	t.Helper()
	return testkit.Must(s.Open(owner, Grant{}, Request{"shop", role, variables}))
}

// openAll is the shop with no role.
func openAll(t *testing.T, shop Source) *View {
	t.Helper()
	return open(t, serve(t, shop, nil), "", nil)
}

func repRole() map[string]Role {
	return map[string]Role{"rep": {
		Allow: []string{"shop.Customer.*", "shop.purchase.*"},
		Deny:  []string{"shop.Customer.Email"},
		Rows:  []RowRule{{Column: "shop.customer.rep_id", Op: "=", Variable: "rep"}},
	}}
}

func rep(n any) map[string]any { return map[string]any{"rep": n} }

func export(t *testing.T, v *View, r Result, format string) string {
	t.Helper()
	var text strings.Builder
	if err := v.service.engine.ExportFrame(t.Context(), v.Caller(), r.ID, engine.Export{Format: format}, &text); err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(strings.ReplaceAll(text.String(), "\r\n", "\n"))
}

// wantRows checks a query's result, as CSV without its header.
func wantRows(t *testing.T, v *View, frames Frames, sql, want string) Result {
	t.Helper()
	r := testkit.Must(v.Query(t.Context(), frames, sql, ""))
	if _, got, _ := strings.Cut(export(t, v, r, "csv"), "\n"); got != want {
		t.Errorf("%s gave\n%s\nwant\n%s", sql, got, want)
	}
	return r
}

func wantFault(t *testing.T, err error, k fault.Kind, text string) {
	t.Helper()
	if err == nil || fault.KindOf(err) != k || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (kind %d), want kind %d with %q", err, fault.KindOf(err), k, text)
	}
}

func wantRefusal(t *testing.T, v *View, sql string, k fault.Kind, text string) {
	t.Helper()
	_, err := v.Query(t.Context(), nil, sql, "")
	if err == nil {
		t.Errorf("%s was run", sql)
		return
	}
	wantFault(t, err, k, text)
}

func snapshots(s *Service) (taken []snapshot) {
	s.snapshots.mu.Lock()
	defer s.snapshots.mu.Unlock()
	for _, e := range s.snapshots.entries {
		taken = append(taken, e.value)
	}
	return taken
}

// contents returns every value in the files of some snapshots.
func contents(t *testing.T, taken ...snapshot) string {
	t.Helper()
	var paths []string
	for _, s := range taken {
		paths = append(paths, s.path)
	}
	return string(testkit.Must(hostPython(t, `import sys, pyarrow.parquet as pq
for path in sys.argv[1:]: print(pq.ParquetFile(path).read().to_pydict())`, paths...).Output()))
}

func columnTypes(r Result) string {
	var types []string
	for _, c := range r.Columns {
		types = append(types, c.Type)
	}
	return strings.Join(types, " ")
}
