package datasource

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
)

func TestQueryMakesAFrameThatRemembersItsSQL(t *testing.T) {
	everySource(t, func(t *testing.T, shop Source) {
		v := openAll(t, shop)
		const sql = "SELECT c.name, c.joined, c.country, count(p.id) AS n FROM customer c " +
			"LEFT JOIN purchase p ON p.customer_id = c.id WHERE c.rep_id = 3 GROUP BY c.id, 1, 2, 3 ORDER BY c.id; -- by customer"
		r := wantRows(t, v, nil, sql, "Alder Mill,2023-01-15,Norway,2\nBirch Press,2023-06-30,Côte d'Ivoire,0\n上海茶叶公司,2025-03-09,,1")
		stored := testkit.Must(v.service.store.Frame(t.Context(), v.Caller(), r.ID))
		if stored.Origin != (store.Origin{Kind: "sql", Name: "shop", Text: sql}) || stored.Lineage != (store.Lineage{Confidential: true}) {
			t.Errorf("stored as %+v", stored)
		}
		if got := columnTypes(r); got != "string date string integer" {
			t.Errorf("types are %s", got)
		}
		wantRefusal(t, v, "SELECT nickname FROM customer", fault.Invalid, "nickname")
	})
}

func TestResultPastItsCapIsAnError(t *testing.T) {
	everySource(t, func(t *testing.T, shop Source) {
		shop.MaxRows, shop.MaxMB = 4, 1
		v := openAll(t, shop)
		if r := testkit.Must(v.Query(t.Context(), nil, "SELECT * FROM purchase", "")); r.Rows != 4 {
			t.Errorf("got %d rows at the cap", r.Rows)
		}
		wantRefusal(t, v, "SELECT * FROM customer", fault.TooLarge, "4 rows (datasources.shop.max_rows)")
		wantRefusal(t, v, "SELECT repeat('x', 400000 + id) FROM purchase", fault.TooLarge, "1 MiB (datasources.shop.max_size)")
	})
}

func TestCatalogueAndSearch(t *testing.T) {
	everySource(t, func(t *testing.T, shop Source) {
		shop.Descriptions = map[string]string{"Purchase": "One row for each order", "customer.credit": "Prepaid balance in euros"}
		v := openAll(t, shop)
		described := testkit.Must(v.Describe(t.Context(), nil, "CUSTOMER")).String()
		want := []string{"customer (5 rows)", `country string (e.g. "Norway", "Côte d'Ivoire", "Peru")`, "joined date (e.g. 2023-01-15,", ": Prepaid balance in euros"}
		if shop.URL != "" {
			described += testkit.Must(v.Describe(t.Context(), nil, "purchase")).String()
			want = append(want, "id integer, primary key", "customer_id integer, references customer.id", "credit decimal")
		}
		for _, text := range want {
			if !strings.Contains(described, text) {
				t.Errorf("no %q in\n%s", text, described)
			}
		}
		for query, want := range map[string]string{
			"orders":        "purchase: One row for each order",
			"balance":       "credit",
			"cote d'ivoire": `country string (e.g. "Côte d'Ivoire")`,
			"茶叶":            "上海茶叶公司",
		} {
			if found := testkit.Must(v.Search(t.Context(), nil, query, 1)); len(found) != 1 || !strings.Contains(found[0].String(), want) {
				t.Errorf("%s found %v, want %s", query, found, want)
			}
		}
		_, err := v.Describe(t.Context(), nil, "custmer")
		wantFault(t, err, fault.NotFound, "did you mean customer?")
	})
}

func TestRoleSeesOnlyItsRowsAndColumns(t *testing.T) {
	everySource(t, func(t *testing.T, shop Source) {
		s := serve(t, shop, repRole())
		if err := s.Check(t.Context()); err != nil {
			t.Fatal(err)
		}
		v := open(t, s, "rep", rep(3))
		r := wantRows(t, v, nil, "SELECT * EXCLUDE (credit), credit::DECIMAL(9,2) FROM shop.Customer WHERE id <> 2 ORDER BY id",
			"1,Alder Mill,3,Norway,2023-01-15,100.10\n5,上海茶叶公司,3,,2025-03-09,7.00")
		if r.Lineage != (store.Lineage{Scope: v.Caller().Scope, Confidential: true}) || r.Lineage.Scope == "" {
			t.Errorf("lineage is %+v", r.Lineage)
		}
		other := open(t, s, "rep", rep("4"))
		wantRows(t, other, nil, "SELECT string_agg(name, '+' ORDER BY id) FROM customer", "Cedar Works+Dogwood Farm")
		_, err := other.Query(t.Context(), Frames{"df_theirs": r.ID}, "FROM df_theirs", "")
		wantFault(t, err, fault.NotFound, "df_theirs")

		_, err = v.Describe(t.Context(), nil, "salry")
		told := fmt.Sprint(err, testkit.Must(v.Tables(t.Context(), nil)), testkit.Must(v.Describe(t.Context(), nil, "customer")),
			testkit.Must(v.Search(t.Context(), nil, "email secret salary mailing Cedar Dogwood Peru Alder", 10)))
		wantNoSecrets(t, told)
		if !strings.Contains(told, "customer (3 rows)") || !strings.Contains(told, "Alder Mill") {
			t.Errorf("what is permitted is missing from %s", told)
		}
	})
}

func wantNoSecrets(t *testing.T, told string) {
	t.Helper()
	for _, secret := range []string{"email", "secret", "salary", "mailing", "cedar", "dogwood", "peru"} {
		if strings.Contains(strings.ToLower(told), secret) {
			t.Errorf("%q is in %s", secret, told)
		}
	}
}

func TestRowRules(t *testing.T) {
	cases := []ruleCase{
		{"rep_id", "!=", "3", "3 4"},
		{"credit", ">=", 100.1, "1 2"},
		{"joined", "<", "2024-02-29", "1 2"},
		{"country", "=", "Côte d'Ivoire", "2"},
		{"country", "=", "x' OR '1'='1", ""},
		{"id", "in", []any{1, 4.0, "5"}, "1 4 5"},
		{"id", "in", []any{}, ""},
		{"country", "not in", []any{"Norway"}, "2 4"},
		{"email", "like", "%d_r@%", "1 3"},
		{"email", "not like", `%d\_r@%`, "1 2 3 4 5"},
		{"country", "is null", nil, "5"},
	}
	both := Role{Allow: []string{"shop.customer.id"}, Rows: []RowRule{
		{Column: "shop.customer.rep_id", Op: "=", Variable: "v"},
		{Column: "shop.customer.country", Op: "=", Value: "Norway"},
	}}
	everySource(t, func(t *testing.T, shop Source) {
		wantKept(t, shop, "customer", cases...)
		s := serve(t, shop, map[string]Role{"both": both})
		for v, want := range map[int][]string{3: {"1"}, 4: {"3"}} {
			table := testkit.Must(open(t, s, "both", map[string]any{"v": v}).Describe(t.Context(), nil, "customer"))
			if got := table.Columns[0].Samples; !slices.Equal(got, want) {
				t.Errorf("two rules kept %s for %d", got, v)
			}
		}
		wantRefusal(t, open(t, s, "both", map[string]any{"v": "3 OR 1=1"}), "FROM customer", fault.Invalid, `variable v: "3 OR 1=1" is not a valid integer`)
	})
}

func TestMisspeltRoleFailsAtStartUp(t *testing.T) {
	everySource(t, func(t *testing.T, shop Source) {
		s := serve(t, shop, map[string]Role{"rep": {Allow: []string{"shop.customer.*"}, Deny: []string{"shop.customer.emial"}}})
		wantFault(t, s.Check(t.Context()), fault.Invalid, `roles.rep: deny: "shop.customer.emial" matches no column; did you mean email?`)
		// Unchecked, it still sees nothing, and is told nothing.
		_, err := open(t, s, "rep", nil).Tables(t.Context(), nil)
		wantFault(t, err, fault.Unavailable, "can't be read")
		wantNoSecrets(t, err.Error())
	})
}

func TestFramesJoinTables(t *testing.T) {
	everySource(t, func(t *testing.T, shop Source) {
		s := serve(t, shop, nil)
		alone := testkit.Must(s.Open(owner, Grant{}, Request{}))
		targets := testkit.Must(alone.Query(t.Context(), nil, "FROM (VALUES ('Norway', 10), ('Peru', 20)) t(country, target)", ""))
		joined := wantRows(t, open(t, s, "", nil), Frames{"df_targets": targets.ID},
			"SELECT sum(target) FROM customer JOIN df_targets USING (country)", "40")
		if targets.Lineage.Confidential || !joined.Lineage.Confidential {
			t.Errorf("lineages are %+v and %+v", targets.Lineage, joined.Lineage)
		}
	})
}
