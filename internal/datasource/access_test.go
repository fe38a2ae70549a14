package datasource

import (
	"reflect"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
)

func regionalService(t *testing.T) *Service {
	t.Helper()
	roles := repRole()
	roles["regional"] = Role{Allow: []string{"shop.*"}, Rows: []RowRule{
		{Column: "shop.t.org", Op: "=", Variable: "org"},
		{Column: "shop.t.region", Op: "in", Variable: "regions"},
	}}
	return testkit.Must(unconnected(roles))
}

func TestScopeIsTheRoleAndTheVariablesThatItUses(t *testing.T) {
	s := regionalService(t)
	scope := func(role string, variables map[string]any) store.Scope {
		return testkit.Must(s.Caller(owner, Grant{}, Request{Role: role, Variables: variables})).Scope
	}
	// Stored frames carry it, so it is part of the stored format.
	const three = "rep:ab5e5e7ae260be672a2d019899babba1"
	for _, variables := range []map[string]any{rep(3), rep("3"), rep(3.0), {"rep": int64(3), "unused": 1}} {
		if got := scope("rep", variables); got != three {
			t.Errorf("%v has the scope %s", variables, got)
		}
	}
	regional := func(org string, regions ...any) store.Scope {
		return scope("regional", map[string]any{"org": org, "regions": regions})
	}
	if regional("x", "a", "b") != regional("x", "b", "a", "a") {
		t.Error("the order of a list matters")
	}
	distinct := map[store.Scope]bool{}
	all := []store.Scope{scope("", nil), three, scope("rep", rep(4)), regional("x", "a", "b"), regional("x", `a" "b`), regional("a", "x", "b"), regional("x"), regional("x", "")}
	for _, each := range all {
		distinct[each] = true
	}
	if len(distinct) != len(all) {
		t.Errorf("scopes collide: %q", all)
	}
}

func TestWhoMayOpenWhat(t *testing.T) {
	s := regionalService(t)
	pinned := Grant{Role: "rep", Variables: rep(3)}
	for _, c := range []struct {
		grant   Grant
		request Request
		kind    fault.Kind
		text    string
	}{
		{Grant{}, Request{Datasource: "shop"}, fault.Forbidden, "only be used under a role"},
		{Grant{}, Request{Datasource: "shpo"}, fault.NotFound, "did you mean shop?"},
		{Grant{}, Request{"shop", "boss", nil}, fault.Forbidden, `no role "boss"`},
		{Grant{}, Request{"shop", "rep", nil}, fault.Invalid, `needs the variable "rep"`},
		{Grant{}, Request{"shop", "rep", rep(nil)}, fault.Invalid, "a value is text"},
		{Grant{}, Request{"shop", "rep", rep(9007199254740993.0)}, fault.Invalid, "as a string"},
		{Grant{}, Request{"open", "rep", rep(3)}, fault.Forbidden, "allows nothing"},
		{Grant{Datasources: []string{"shop"}}, Request{Datasource: "open"}, fault.Forbidden, "may not use"},
		{Grant{Datasources: []string{}}, Request{Datasource: "missing"}, fault.Forbidden, "may not use"},
		{pinned, Request{"shop", "regional", nil}, fault.Forbidden, "pinned to the role rep"},
		{pinned, Request{"shop", "", rep(4)}, fault.Forbidden, "pinned to another value"},
		{pinned, Request{"shop", "", rep([]any{3, 4})}, fault.Forbidden, "pinned to another value"},
	} {
		_, err := s.Open(owner, c.grant, c.request)
		wantFault(t, err, c.kind, c.text)
	}
	want := testkit.Must(s.PinnedScope(pinned))
	for _, request := range []Request{{Datasource: "shop"}, {"shop", "rep", rep("3")}, {}} {
		if got := testkit.Must(s.Open(owner, pinned, request)).Caller().Scope; got != want || got == "" {
			t.Errorf("%v has the scope %q, want %q", request, got, want)
		}
	}
	if got := s.List(pinned); !reflect.DeepEqual(got, []Info{{Name: "shop", Kind: "postgres", NeedsRole: true}}) {
		t.Errorf("listed %v", got)
	}
}

func TestPinsAreChecked(t *testing.T) {
	s := regionalService(t)
	if scope := testkit.Must(s.PinnedScope(Grant{Role: "regional", Variables: map[string]any{"org": 1}})); scope != "" {
		t.Errorf("a key that may choose its regions is confined to %s", scope)
	}
	for want, g := range map[string]Grant{
		`there is no datasource "shpo"; did you mean shop?`:  {Datasources: []string{"shpo"}},
		`there is no role "boss"`:                            {Role: "boss"},
		"variables are pinned without a role":                {Variables: rep(3)},
		`role rep has no variable "reps"; did you mean rep?`: {Role: "rep", Variables: map[string]any{"reps": 3}},
	} {
		if _, err := s.PinnedScope(g); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestParseVariables(t *testing.T) {
	got := testkit.Must(ParseVariables([]string{"code=007", "equation=a=b", `regions=["north", 2]`, "label=[draft"}))
	want := map[string]any{"code": "007", "equation": "a=b", "regions": []any{"north", 2.0}, "label": "[draft"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
	_, err := ParseVariables([]string{"rep"})
	wantFault(t, err, fault.Invalid, "NAME=VALUE")
}
