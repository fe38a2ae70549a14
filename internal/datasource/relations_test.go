package datasource

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/testkit"
)

// keysSQL has every shape of key. The rule is client.rep = 3, and each table's comment gives the ids that it then shows.
const keysSQL = `
CREATE TABLE item (id INTEGER PRIMARY KEY); -- all: a parent is not filtered by its children
INSERT INTO item VALUES (1), (2);
CREATE TABLE client (id INTEGER PRIMARY KEY, rep INTEGER, referrer INTEGER, FOREIGN KEY (referrer) REFERENCES client (id)); -- 1 3
INSERT INTO client VALUES (1, 3, NULL), (2, 4, 1), (3, 3, 2);
CREATE TABLE bill (id INTEGER, branch INTEGER, num INTEGER, client_id INTEGER, PRIMARY KEY (branch, num),
	FOREIGN KEY (client_id) REFERENCES client (id)); -- 1 2
INSERT INTO bill VALUES (1, 1, 1, 1), (2, 2, 2, 3), (3, 1, 2, 2), (4, 2, 1, NULL);
CREATE TABLE line (id INTEGER, branch INTEGER, num INTEGER, item_id INTEGER,
	FOREIGN KEY (branch, num) REFERENCES bill (branch, num), FOREIGN KEY (item_id) REFERENCES item (id)); -- 1 2
INSERT INTO line VALUES (1, 1, 1, 1), (2, 2, 2, NULL), (3, 1, 2, 1), (4, 2, 1, 1), (5, 1, NULL, 1);
CREATE TABLE transfer (id INTEGER, sender INTEGER, recipient INTEGER,
	FOREIGN KEY (sender) REFERENCES client (id), FOREIGN KEY (recipient) REFERENCES client (id)); -- 1
INSERT INTO transfer VALUES (1, 1, 3), (2, 1, 2), (3, 2, 1), (4, 1, NULL);
CREATE TABLE remark (id INTEGER PRIMARY KEY, client_id INTEGER, reply_to INTEGER,
	FOREIGN KEY (client_id) REFERENCES client (id), FOREIGN KEY (reply_to) REFERENCES remark (id)); -- 1 2 6 7
INSERT INTO remark VALUES (1, 1, NULL), (2, 1, 1), (3, 2, 1), (4, 1, 3), (5, 1, 4), (6, 1, NULL), (7, 1, 6);
UPDATE remark SET reply_to = 7 WHERE id = 6;
CREATE TABLE deal (id INTEGER PRIMARY KEY, client_id INTEGER, best_offer INTEGER, FOREIGN KEY (client_id) REFERENCES client (id)); -- 1 2
INSERT INTO deal VALUES (1, 1, 1), (2, 1, NULL), (3, 2, 2), (4, 1, 2);
CREATE TABLE offer (id INTEGER PRIMARY KEY, deal_id INTEGER, FOREIGN KEY (deal_id) REFERENCES deal (id)); -- 1
INSERT INTO offer VALUES (1, 1), (2, 3), (3, 4);
CREATE TABLE memo (id INTEGER, branch INTEGER, num INTEGER); -- 1, by relations
INSERT INTO memo VALUES (1, 1, 1), (2, 1, 2), (3, 2, 1);
`

// visibleIDs returns, for each view of one service, the ids in each of its tables.
// The views share one listing and one sample, since each of those costs a sandbox or a connection.
func visibleIDs(t *testing.T, views ...*View) []string {
	t.Helper()
	src := views[0].source
	c, _, err := src.catalog(t.Context(), owner, src.reader)
	if err != nil {
		t.Fatal(revealed(err))
	}
	tables := make([][]Table, len(views))
	var selections []selection
	for i, v := range views {
		tables[i] = testkit.Must(v.policy.apply(c.tables))
		selections = append(selections, testkit.Must(v.selector(c).selections(tables[i]))...)
	}
	samples := testkit.Must(src.reader.sample(t.Context(), owner, selections, sampleSize{Rows: 100, Values: 100, Length: 20}))
	visible := make([]string, len(views))
	for i := range views {
		var lines []string
		for _, table := range withSamples(tables[i], samples) {
			if table.Rows == nil {
				t.Errorf("%s could not be read under the role %s", table.base, views[i].role.name)
			}
			lines = append(lines, table.base+"("+strings.Join(slices.Sorted(slices.Values(table.Columns[0].Samples)), " ")+")")
		}
		visible[i], samples = strings.Join(slices.Sorted(slices.Values(lines)), " "), samples[len(tables[i]):]
	}
	return visible
}

// wantVisible checks the ids that each role sees, as rep 3.
func wantVisible(t *testing.T, shop Source, roles map[string]Role, want map[string]string) {
	t.Helper()
	s := serve(t, shop, roles)
	var views []*View
	for role := range want {
		views = append(views, open(t, s, role, rep(3)))
	}
	for i, got := range visibleIDs(t, views...) {
		if role := views[i].role.name; got != want[role] {
			t.Errorf("%s sees %s, want %s", role, got, want[role])
		}
	}
}

func everyDatabase(t *testing.T, script string, test func(t *testing.T, shop Source)) {
	t.Parallel()
	for name, url := range map[string]func(*testing.T) string{
		"sqlite":   func(t *testing.T) string { return "sqlite:" + newSQLite(t, script) },
		"postgres": func(t *testing.T) string { return postgresServer.create(t, script).reader(t) },
		"mariadb":  func(t *testing.T) string { return mariaDBServer.create(t, script).reader(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, Source{URL: url(t)})
		})
	}
}

func TestRulesFollowKeys(t *testing.T) {
	byRep := RowRule{Column: "shop.client.rep", Op: "=", Variable: "rep"}
	some := []string{"shop.bill.id", "shop.line.id"}
	roles := map[string]Role{
		"all":        {Allow: []string{"shop.*"}, Rows: []RowRule{byRep}},
		"lines":      {Allow: some[1:], Rows: []RowRule{byRep}},
		"unfiltered": {Allow: some, Rows: []RowRule{byRep}, Unfiltered: []string{"shop.Bill"}},
		"two rules":  {Allow: some, Rows: []RowRule{byRep, {Column: "shop.bill.branch", Op: "=", Value: 1}}},
		"everywhere": {Allow: some, Rows: []RowRule{{Column: "shop.*.branch", Op: "=", Value: 1}}},
	}
	everyDatabase(t, keysSQL, func(t *testing.T, shop Source) {
		shop.Relations = map[string]string{"deal.best_offer": "offer.id", "memo.branch": "bill.branch", "memo.num": "bill.num"}
		wantVisible(t, shop, roles, map[string]string{
			"all":        "bill(1 2) client(1 3) deal(1 2) item(1 2) line(1 2) memo(1) offer(1) remark(1 2 6 7) transfer(1)",
			"lines":      "line(1 2)", // through tables that it can't see
			"unfiltered": "bill(1 2 3 4) line(1 2 3 4 5)",
			"two rules":  "bill(1) line(1)", // a rule of its own never widens a table
			"everywhere": "bill(1 3) line(1 3 5)",
		})
	})
}

func byRepOfClient() map[string]Role {
	return map[string]Role{"rep": {Allow: []string{"shop.*.id"}, Rows: []RowRule{{Column: "shop.client.rep", Op: "=", Variable: "rep"}}}}
}

func TestSQLiteKeyIsComparedInItsParentsType(t *testing.T) {
	t.Parallel()
	shop := Source{URL: "sqlite:" + newSQLite(t, `
		CREATE TABLE client (code TEXT PRIMARY KEY, id INTEGER UNIQUE, rep INTEGER);
		INSERT INTO client VALUES ('007', 1, 3), ('7', 2, 4), ('8', 3, 3);
		CREATE TABLE bill (id INTEGER, client INTEGER REFERENCES client);
		INSERT INTO bill VALUES (1, 7), (2, 8);
		CREATE TABLE memo (id INTEGER, client TEXT REFERENCES client (id));
		INSERT INTO memo VALUES (1, '01'), (2, '2')`)}
	wantVisible(t, shop, byRepOfClient(), map[string]string{"rep": "bill(2) client(1 3) memo(1)"})
}

func TestKeysOfPartitionsAndHeirsFilterTheTableThatShowsTheirRows(t *testing.T) {
	t.Parallel()
	db := postgresServer.create(t, `
		CREATE TABLE client (id INTEGER PRIMARY KEY, rep INTEGER);
		INSERT INTO client VALUES (1, 3), (2, 4);
		CREATE TABLE bill (id INTEGER, client_id INTEGER);
		CREATE TABLE bill_2024 (payer INTEGER REFERENCES client, FOREIGN KEY (client_id) REFERENCES client) INHERITS (bill);
		INSERT INTO bill_2024 VALUES (1, 1, NULL), (2, 2, 1);
		CREATE TABLE memo (id INTEGER, client_id INTEGER) PARTITION BY LIST (id);
		CREATE TABLE memo_rest PARTITION OF memo (FOREIGN KEY (client_id) REFERENCES client) DEFAULT;
		INSERT INTO memo VALUES (1, 2), (2, 1)`)
	wantVisible(t, Source{URL: db.reader(t)}, byRepOfClient(), map[string]string{"rep": "bill(1) client(1) memo(2)"})
}

func TestRelationsBetweenFiles(t *testing.T) {
	t.Parallel()
	shop := Source{Relations: map[string]string{"line.(branch, num)": "bill.branch, bill.num", "bill.client": "client.code", "bill.replaces": "bill.id"}}
	for name, content := range map[string]string{
		"client": "id,code,rep\n1,a7,3\n2,A7,4\n3,8,3\n",
		"bill":   "id,branch,num,client,replaces\n1,1,1,a7,\n2,2,2,8,1\n3,1,2,A7,\n4,3,3,8,3\n",
		"line":   "id,branch,num,price\n1,1,1,5\n2,2,2,\n3,1,2,70\n4,1,,9\n",
	} {
		shop.Files = append(shop.Files, filepath.Join(t.TempDir(), name+".csv"))
		if err := os.WriteFile(shop.Files[len(shop.Files)-1], []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	v := open(t, serve(t, shop, map[string]Role{"rep": {Allow: []string{"shop.*"}, Rows: []RowRule{{Column: "shop.client.rep", Op: "=", Variable: "rep"}}}}), "rep", rep(3))
	if r := wantRows(t, v, nil, "SELECT sum(id) FROM line", "3"); !strings.Contains(fmt.Sprint(r.Notes), "line is filtered") {
		t.Errorf("the notes are %q", r.Notes)
	}
	described := testkit.Must(v.Describe(t.Context(), nil, "line")).String()
	for _, want := range []string{"line is filtered", "references bill.num", "price integer (e.g. 5); from 5 to 5; 1 missing"} {
		if !strings.Contains(described, want) {
			t.Errorf("no %q in\n%s", want, described)
		}
	}
}

func TestMistakesInRelations(t *testing.T) {
	tables := []Table{testTable("public", "line", "a", "b"), testTable("public", "bill", "a", "b")}
	for want, relations := range map[string]map[string]string{
		`"line.c" is no table.column; did you mean line.a`: {"line.c": "bill.a"},
		"as many columns":      {"line.a, b": "bill.a"},
		"are not of one table": {"line.a, bill.b": "bill.a, b"},
	} {
		if err := addRelations(tables, relations); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v, want %s", relations, err, want)
		}
	}
	_, err := unconnected(map[string]Role{"r": {Unfiltered: []string{"line"}}})
	wantFault(t, err, fault.Invalid, "write datasource[.schema].table")
	s := testkit.Must(unconnected(map[string]Role{"r": {Allow: []string{"shop.*"}, Unfiltered: []string{"shop.lnie.*"}}}))
	if _, err := s.roles["r"].policies[s.sources["shop"]].apply(tables); !strings.Contains(fmt.Sprint(err), "matches no table; did you mean line?") {
		t.Errorf("got %v", err)
	}
}

func TestKeysThatTheLoginCannotFollowStopTheStart(t *testing.T) {
	everyServer(t, func(t *testing.T, db testDatabase) {
		db.run(t, keysSQL)
		grants := []string{"GRANT SELECT ON client TO %[1]s; GRANT SELECT ON line TO %[1]s; GRANT SELECT ON item TO %[1]s"}
		if db.server == mariaDBServer {
			grants = append(grants, "GRANT SELECT ON client TO %[1]s; GRANT SELECT (id, branch, num) ON line TO %[1]s")
		}
		for _, grant := range grants {
			role := Role{Allow: []string{"shop.*"}, Rows: []RowRule{{Column: "shop.client.rep", Op: "=", Value: 3}}}
			shop := Source{URL: db.login(t, grant)}
			wantFault(t, serve(t, shop, map[string]Role{"r": role}).Check(t.Context()), fault.Invalid, "where the foreign keys of line lead")
			role.Unfiltered = []string{"shop.line"}
			if err := serve(t, shop, map[string]Role{"r": role}).Check(t.Context()); err != nil {
				t.Error(err)
			}
		}
	})
}
