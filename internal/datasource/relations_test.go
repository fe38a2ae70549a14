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

// visibleIDs returns each table's ids, as its samples have them.
func visibleIDs(t *testing.T, v *View) string {
	t.Helper()
	c, _, err := v.catalog(t.Context())
	var lines []string
	for _, table := range testkit.Must(v.sample(t.Context(), testkit.Must(c, err), c.tables)) {
		lines = append(lines, table.base+"("+strings.Join(slices.Sorted(slices.Values(table.Columns[0].Samples)), " ")+")")
	}
	return strings.Join(slices.Sorted(slices.Values(lines)), " ")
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
		s := serve(t, shop, roles)
		for role, want := range map[string]string{
			"all":        "bill(1 2) client(1 3) deal(1 2) item(1 2) line(1 2) memo(1) offer(1) remark(1 2 6 7) transfer(1)",
			"lines":      "line(1 2)", // through tables that it can't see
			"unfiltered": "bill(1 2 3 4) line(1 2 3 4 5)",
			"two rules":  "bill(1) line(1)", // a rule of its own never widens a table
			"everywhere": "bill(1 3) line(1 3 5)",
		} {
			if got := visibleIDs(t, open(t, s, role, rep(3))); got != want {
				t.Errorf("%s sees %s, want %s", role, got, want)
			}
		}
	})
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
