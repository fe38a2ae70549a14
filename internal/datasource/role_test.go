package datasource

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"glovebox/internal/fault"
	"glovebox/internal/testkit"
)

func unconnected(roles map[string]Role) (*Service, error) {
	return New(nil, nil, Options{Roles: roles, Sources: map[string]Source{
		"shop": {URL: "postgres://127.0.0.1/shop"},
		"open": {URL: "sqlite:open.sqlite"},
	}})
}

func testTable(schema, name string, columns ...string) Table {
	t := Table{Name: name, tableID: tableID{schema, name}, qualified: schema != "public", derived: strings.HasSuffix(name, "_view")}
	if t.qualified {
		t.Name = schema + "." + name
	}
	for _, column := range columns {
		t.Columns = append(t.Columns, Column{Name: column, Type: "integer", holds: kindInteger})
	}
	return t
}

func TestWhatARolePermits(t *testing.T) {
	catalog := []Table{
		testTable("public", "users", "id", "pin"),
		testTable("public", "users_view", "code"),
		testTable("public", "a.b", "*", "c"),
		testTable("auth", "users", "id", "pin"),
		testTable("auth", "logs", "at"),
		testTable("audit", "logs", "at"),
		testTable("audit", "trail", "user"),
	}
	catalog[6].keys = []foreignKey{{columns: []string{"user"}, parent: catalog[0].tableID, targets: []string{"pin"}}}
	for _, c := range []struct {
		allow, deny string
		rows        RowRule
		want        string
	}{
		{allow: "SHOP.Users.*", want: "users(id pin)"},
		{allow: "shop.trail.*", want: "audit.trail(user)"},
		{allow: "shop.trail.* shop.users.pin", want: "users(pin) audit.trail(user users.pin)"},
		{allow: "shop.*.users.*", deny: "shop.users.pin", want: "users(id) auth.users(id)"},
		{allow: `shop."a.b"."*"`, want: "a.b(*)"},
		{allow: "shop.u*s*.*", want: "users(id pin) users_view(code)"},
		{allow: "shop.u*s*.*", deny: "shop.*.pin", want: "users(id)"},
		{allow: "shop.users_view.*", deny: "shop.*.pin", want: "users_view(code)"},
		{allow: "shop.users.*", deny: "shop.users.*", want: ""},
		{allow: "shop.logs.*", want: `error: allow: "shop.logs.*" matches both auth.logs and audit.logs: add the schema`},
		{allow: "shop.usres.*", want: `error: allow: "shop.usres.*" matches no table; did you mean users?`},
		{allow: "shop.*", rows: RowRule{Column: "shop.users.idd", Op: "is null"}, want: `error: rows: "shop.users.idd" matches no column; did you mean id?`},
		{allow: "shop.*", rows: RowRule{Column: "shop.users.id", Op: "=", Value: "me"}, want: `error: rows: "shop.users.id": "me" is not a valid integer`},
		{allow: "shop.*", rows: RowRule{Column: "shop.users.id", Op: "like", Variable: "v"}, want: `error: rows: "shop.users.id": like needs text, but the column's type is integer`},
	} {
		config := Role{Allow: strings.Fields(c.allow), Deny: strings.Fields(c.deny)}
		if c.rows.Column != "" {
			config.Rows = []RowRule{c.rows}
		}
		s := testkit.Must(unconnected(map[string]Role{"r": config}))
		tables, err := s.roles["r"].policies[s.sources["shop"]].apply(catalog)
		var got []string
		if err != nil {
			got = append(got, "error: "+err.Error())
		}
		for _, table := range link(tables) {
			var columns []string
			for _, column := range table.Columns {
				columns = append(columns, strings.TrimSpace(column.Name+" "+column.References))
			}
			got = append(got, table.Name+"("+strings.Join(columns, " ")+")")
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("allow %s, deny %s: got %s, want %s", c.allow, c.deny, got, c.want)
		}
	}
}

func TestMalformedRoles(t *testing.T) {
	rows := func(rule RowRule) Role {
		rule.Column = "shop.t.c"
		return Role{Rows: []RowRule{rule}}
	}
	for want, config := range map[string]Role{
		"with * for every column":   {Allow: []string{"shop.customer"}},
		"did you mean shop?":        {Deny: []string{"shpo.t.c"}},
		"name the datasource":       {Allow: []string{"*.t.c"}},
		"a name is empty":           {Allow: []string{"shop..c"}},
		"a quote is not closed":     {Allow: []string{`shop."t.c`}},
		"unknown op":                rows(RowRule{Op: "= 1 OR 1 =", Value: 1}),
		"either a variable":         rows(RowRule{Op: "=", Value: 1, Variable: "v"}),
		"takes no variable":         rows(RowRule{Op: "is null", Variable: "v"}),
		"no such datasource":        {Logins: map[string]string{"other": "postgres://127.0.0.1/shop"}},
		"the login is for mysql":    {Logins: map[string]string{"shop": "mysql://127.0.0.1/shop"}},
		`"multiStatements" is unkn`: {Logins: map[string]string{"shop": "mysql://127.0.0.1/shop?multiStatements=true"}},
		"a login's grants decide":   {Deny: []string{"shop.t.c"}, Logins: map[string]string{"shop": "postgres://127.0.0.1/shop"}},
	} {
		_, err := unconnected(map[string]Role{"r": config})
		wantFault(t, err, fault.Invalid, want)
	}
}

func FuzzPattern(f *testing.F) {
	for _, seed := range [][2]string{
		{"shop.Customer.*", "Email"}, {`shop."a.""b".x*y*y`, "xyy"}, {"shop.*", ""}, {"a.b.c.ab*ba", "aba"}, {`"`, `"*".`}, {"店.表.*名", "姓名"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, text, name string) {
		if p, err := parsePattern(text); err == nil && utf8.ValidString(text+name) {
			var pieces []string
			for _, piece := range p.column {
				pieces = append(pieces, regexp.QuoteMeta(piece))
			}
			want := regexp.MustCompile(`(?s)^` + strings.Join(pieces, ".*") + `$`).MatchString(strings.ToLower(name))
			if p.column.matches(name) != want {
				t.Errorf("%q against %q: want %v", text, name, want)
			}
		}
		if name == "" {
			return
		}
		// Any name at all can be written, and then matches nothing else.
		p, err := parsePattern("shop.t." + doubleQuote(name))
		if err != nil || !p.column.matches(name) || p.column.matches(name+"x") {
			t.Errorf("quoted %q became %q, %v", name, p.column, err)
		}
	})
}
