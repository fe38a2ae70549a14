package toolchain

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/testkit"
)

func TestPythonHasEveryPackageOnOffer(t *testing.T) {
	var got []string
	for _, p := range testkit.Must(shared.Python(t.Context())).Packages {
		got = append(got, p.Name)
		if !strings.Contains(pythonLock, "\n"+p.Name+"=="+p.Version+" ") {
			t.Errorf("%v is not the pinned version", p)
		}
	}
	if want := slices.Sorted(slices.Values(pythonPackageNames())); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPythonIsReadyWhereverItIsBound(t *testing.T) {
	python := testkit.Must(shared.Python(t.Context()))
	site := sitePackages(python.dir, python.host)
	if out := testkit.Must(command{argv: []string{python.HostPath, "-I", "-c", "import pytz; print(pytz.__file__)"}}.run(t.Context())); !strings.HasPrefix(string(out), site) {
		t.Errorf("pytz came from %s", out)
	}
	for _, pattern := range []string{"pyvenv.cfg", "bin/f2py", "share/matplotlib/fontlist-*.json", "lib/*/site-packages/sympy/__pycache__/abc.*.pyc"} {
		if text := string(testkit.Must(readMatch(python.dir, pattern))); strings.Contains(text, shared.CacheDir()) {
			t.Errorf("%s records a path of the host's cache", pattern)
		}
	}
	fonts := string(testkit.Must(readMatch(python.dir, "share/matplotlib/fontlist-*.json")))
	if !strings.Contains(fonts, FontFamily) || strings.Contains(fonts, `"fname": "/`) {
		t.Errorf("the font list should have %s, and no font of the host's", FontFamily)
	}
	if tests := filepath.Join(site, "pandas", "tests"); !exists(tests) || exists(filepath.Join(tests, "__pycache__")) {
		t.Error("pandas's tests should be there, uncompiled")
	}
}

func TestInstalledRuntimesNeedNoProgramsAndNoWrites(t *testing.T) {
	tools := private(t, Options{})
	check(t, makeDirs(tools.path("packages")))
	before := names(tools.CacheDir())
	t.Setenv("PATH", "")
	for name, get := range map[string]func(context.Context) (Runtime, error){"python": tools.Python, "nodejs": tools.Node, "pyodide": tools.Pyodide} {
		if !tools.Installed(name) || New(Options{CacheDir: t.TempDir()}).Installed(name) {
			t.Errorf("Installed(%q) is wrong", name)
		}
		for _, bind := range testkit.Must(get(t.Context())).Binds {
			if mode := testkit.Must(os.Stat(bind.Host)).Mode(); mode&0o004 == 0 {
				t.Errorf("%s has mode %v", bind.Host, mode)
			}
		}
	}
	if after := names(tools.CacheDir()); !slices.Equal(before, after) {
		t.Errorf("the cache went from %v to %v", before, after)
	}
}

// withoutPython returns a Toolchain that has uv, but has yet to install Python.
func withoutPython(t *testing.T, o Options) *Toolchain {
	t.Helper()
	tools := private(t, o)
	check(t, os.Remove(tools.installedDir("python")))
	forgetSettings(t)
	return tools
}

func TestInterruptedInstallLeavesNothing(t *testing.T) {
	var progress strings.Builder
	tools := withoutPython(t, Options{Progress: &progress})
	ctx, interrupt := context.WithCancel(t.Context())
	stalled := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done() // which also shows that uv was stopped
	}))
	defer stalled.Close()
	t.Setenv("PIP_INDEX_URL", stalled.URL)

	if _, err := tools.Python(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if left := names(tools.path("staging")); tools.Installed("python") || len(left) > 0 {
		t.Errorf("installed: %v; left in staging: %v", tools.Installed("python"), left)
	}
	if !strings.Contains(progress.String(), "downloading pandas") {
		t.Errorf("the progress was %q", progress.String())
	}
}

func TestFailedInstallSaysWhy(t *testing.T) {
	tools := withoutPython(t, Options{})
	serveIndex(t)
	_, err := tools.Python(t.Context())
	wantFault(t, err, fault.Unavailable, "not found in the package registry")
}

func TestLocksNameNoRegistry(t *testing.T) {
	check(t, filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules") {
			return filepath.SkipDir
		}
		if entry.Name() == "package-lock.json" {
			if err := checkNPMLock(path); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		} else if filepath.Ext(path) == ".lock" && strings.Contains(string(testkit.Must(os.ReadFile(path))), "://") {
			t.Errorf("%s holds a URL", path)
		}
		return nil
	}))
}
