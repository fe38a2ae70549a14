package toolchain

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/testkit"
)

// smallDistribution has a compiled package that needs a library, at place.
func smallDistribution(place string) (*distribution, files) {
	contents := files{"libfast-1.zip": "library", "fast-1.0-cp314-cp314-pyemscripten_2026_0_wasm32.whl": "wheel"}
	entry := func(file string, depends ...string) distributed {
		return distributed{Version: "1.0", FileName: file, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(contents[file]))), Depends: depends}
	}
	d := &distribution{group: "packages/pyodide", place: place, Packages: map[string]distributed{
		"libfast": entry("libfast-1.zip"),
		"fast":    entry("fast-1.0-cp314-cp314-pyemscripten_2026_0_wasm32.whl", "libfast"),
	}}
	d.Info.Python = "3.14.2"
	return d, contents
}

func TestPureWheelTakesItsDependenciesFromTheDistribution(t *testing.T) {
	tools := private(t, Options{})
	x := serveIndex(t)
	x.publishWheel("pure", "1.0", files{"pure.py": ""}, "fast>=1", "helper ; sys_platform == 'emscripten'", "absent ; sys_platform == 'linux'")
	x.publishWheel("helper", "1.0", files{"helper.py": ""})
	x.publishFile("fast", "fast-1.0-cp314-cp314-manylinux_2_17_x86_64.whl", nil)
	d, contents := smallDistribution(x.url + "/full/")
	for name, text := range contents {
		x.put("/full/"+name, []byte(text))
	}

	paths := testkit.Must(tools.installForPyodide(t.Context(), d, offer{Name: "pure", Requirement: "pure"}))
	if len(paths) != 3 {
		t.Fatalf("got %v", paths)
	}
	got := append([]string{string(testkit.Must(os.ReadFile(paths[0]))), string(testkit.Must(os.ReadFile(paths[1])))}, modules(paths[2])...)
	if want := []string{"library", "wheel", "helper", "pure"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPyodideRefusesCompiledWheelsFromTheIndex(t *testing.T) {
	tools := private(t, Options{OnDemand: OnDemand{Python: []string{"native"}}})
	serveIndex(t).publishFile("native", "native-1.0-cp314-cp314-manylinux_2_17_x86_64.whl", nil)
	_, err := tools.Require(t.Context(), Pyodide, "native")
	wantFault(t, err, fault.Unavailable, "platform")
}

func TestDistributionIsCheckedAgainstItsLock(t *testing.T) {
	folder := t.TempDir()
	tools := private(t, Options{PyodideURL: folder})
	x := serveIndex(t)
	packages := testkit.Must(tools.distribution(t.Context())).Packages

	write(t, filepath.Join(folder, packages["six"].FileName), "something else", 0o644)
	_, err := tools.Require(t.Context(), Pyodide, "six")
	wantFault(t, err, fault.Unavailable, "not the pinned "+packages["six"].SHA256)

	_, err = tools.Require(t.Context(), Pyodide, "numpy")
	wantFault(t, err, fault.Unavailable, "GLOVEBOX_PACKAGES_PYODIDE_URL")
	if asked := x.asked(); len(asked) > 0 {
		t.Errorf("the index was asked for %v", asked)
	}
}

func TestIndexStandsInForAnUnreachableDistribution(t *testing.T) {
	tools := private(t, Options{})
	x := serveIndex(t)
	version := testkit.Must(tools.distribution(t.Context())).Packages["six"].Version
	x.publishWheel("six", version, files{"six.py": ""})
	x.publishWheel("six", "99.0", files{"six.py": ""})
	overlay := tools.onHost(testkit.Must(tools.Require(t.Context(), Pyodide, "six"))[0])
	if got := installedVersion(PyPI, overlay, "six"); got != version {
		t.Errorf("got six %q, want %s", got, version)
	}
}
