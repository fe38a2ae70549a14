package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/testkit"
)

func TestAdditionsReachARunningServer(t *testing.T) {
	operator := private(t, Options{})
	server := New(operator.options)
	x := serveIndex(t)
	x.publishWheel("in-house", "1.0", files{"house.py": ""})
	x.publishWheel("in-house", "2.0", files{"house.py": ""})
	x.publishNPM("in-house", nil)

	for _, c := range []struct {
		ecosystem                     Ecosystem
		requirement, version, imports string
	}{
		{PyPI, "In_House", "2.0", "house"},
		{PyPI, "in-house==1.0", "1.0", "house"}, // replaces the other
		{NPM, "in-house@1", "1.0.0", "in-house/sub"},
	} {
		want := Package{"in-house", c.version}
		if got := testkit.Must(operator.Add(t.Context(), c.ecosystem, c.requirement)); got != want {
			t.Errorf("adding %s gave %v", c.requirement, got)
		}
		paths := server.Added(c.ecosystem)
		if required := testkit.Must(server.Require(t.Context(), c.ecosystem, c.imports)); len(paths) != 1 || !slices.Equal(paths, required) {
			t.Errorf("after adding %s, Added is %v and Require is %v", c.requirement, paths, required)
		}
		if !slices.Contains(testkit.Must(server.List(c.ecosystem)), Listing{want, c.ecosystem, SourceAdded}) {
			t.Errorf("%s is not listed", c.requirement)
		}
	}

	for _, ecosystem := range []Ecosystem{PyPI, NPM} {
		overlay := server.onHost(server.Added(ecosystem)[0])
		check(t, operator.Remove(ecosystem, "in-house"))
		if len(server.Added(ecosystem)) > 0 || exists(overlay) {
			t.Errorf("%s is still there", overlay)
		}
		_, err := server.Require(t.Context(), ecosystem, "in-house")
		wantFault(t, err, fault.Invalid, "glovebox packages add")
		wantFault(t, operator.Remove(ecosystem, "in-house"), fault.NotFound, "glovebox packages list")
	}
}

func TestAdditionSurvivesANewRuntime(t *testing.T) {
	tools := private(t, Options{})
	serveIndex(t).publishWheel("in-house", "1.0", files{"house.py": ""})
	testkit.Must(tools.Add(t.Context(), PyPI, "in-house"))
	overlay := tools.onHost(tools.Added(PyPI)[0])
	check(t, os.RemoveAll(filepath.Dir(overlay))) // a new runtime starts with no overlays

	testkit.Must(tools.Require(t.Context(), PyPI, "house"))
	if !exists(filepath.Join(overlay, "house.py")) || len(tools.Added(PyPI)) != 1 {
		t.Errorf("got %v", tools.Added(PyPI))
	}
}

func TestFailedAdditionsAreNotRecorded(t *testing.T) {
	tools := private(t, Options{})
	serveIndex(t)
	_, err := tools.Add(t.Context(), PyPI, "pandas==2.2.0")
	wantFault(t, err, fault.Invalid, "pinned runtime")
	_, err = tools.Add(t.Context(), NPM, "lodash@3")
	wantFault(t, err, fault.Invalid, "pinned runtime")
	_, err = tools.Add(t.Context(), NPM, "someone/repository")
	wantFault(t, err, fault.Invalid, "not the name of a package")
	_, err = tools.Add(t.Context(), PyPI, "missing")
	wantFault(t, err, fault.Unavailable, "missing was not found")
	if added := append(tools.additions(PyPI), tools.additions(NPM)...); len(added) > 0 {
		t.Errorf("recorded %v", added)
	}
}
