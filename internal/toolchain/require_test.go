package toolchain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/testkit"
)

func TestOnlyListedNamesAreFetched(t *testing.T) {
	tools := private(t, Options{OnDemand: OnDemand{Python: []string{"listed"}, NoDefaults: true}})
	x := serveIndex(t)
	for _, c := range []struct {
		ecosystem  Ecosystem
		name, want string
	}{
		{PyPI, "invented", "glovebox packages add invented"},
		{PyPI, "humanize", "glovebox packages add humanize"},
		{Pyodide, "invented", "glovebox packages add invented"},
		{Pyodide, "astropy", "glovebox packages add astropy"},
		{NPM, "@made/up/sub", "glovebox packages add --npm @made/up"},
		{NPM, "listed", "glovebox packages add --npm listed"},
		{PyPI, "listed==0.1", "the operator chooses versions"},
		{PyPI, "listed[all]", "the operator chooses versions"},
		{NPM, "zod@1", "the operator chooses versions"},
		{PyPI, "", "not the name of a package"},
		{PyPI, "listed @ " + x.url + "/listed.whl", "not the name of a package"},
		{PyPI, "listed\ninvented", "not the name of a package"},
		{PyPI, "--index-url=" + x.url, "not the name of a package"},
		{PyPI, "../listed", "not the name of a package"},
		{PyPI, "a; reboot", "not the name of a package"},
		{PyPI, strings.Repeat("a", 1000), "not the name of a package"},
		{NPM, x.url + "/a.tgz", "not the name of a package"},
		{NPM, "../lodash", "not the name of a package"},
		{NPM, "a.tgz", "not the name of a package"},
	} {
		_, err := tools.Require(t.Context(), c.ecosystem, c.name)
		wantFault(t, err, fault.Invalid, c.want)
	}
	for ecosystem, base := range map[Ecosystem][]string{PyPI: {"pandas", "scikit_learn", "sklearn", "PIL", "Pillow"}, NPM: {"lodash", "lodash/fp"}} {
		for _, name := range base {
			if paths := testkit.Must(tools.Require(t.Context(), ecosystem, name)); len(paths) > 0 {
				t.Errorf("%s is in the base, but got %v", name, paths)
			}
		}
	}
	if asked := x.asked(); len(asked) > 0 {
		t.Errorf("the index was asked for %v", asked)
	}
}

func TestShippedListsMapImportNames(t *testing.T) {
	offers := testkit.Must(OnDemand{Python: []string{"PyYAML==6.0.1:yaml"}}.offers(PyPI))
	for name, want := range map[string]string{
		"bs4": "beautifulsoup4", "cv2": "opencv-python-headless", "skimage.filters": "scikit-image",
		"more_itertools": "more-itertools", "networkx.algorithms": "networkx", "yaml": "pyyaml==6.0.1",
	} {
		if got, _ := findOffer(PyPI, offers, name); got.Requirement != want {
			t.Errorf("%s gives %q, want %q", name, got.Requirement, want)
		}
	}
	if _, found := findOffer(NPM, testkit.Must(OnDemand{}.offers(NPM)), "decimal.js"); !found {
		t.Error("decimal.js is not on offer")
	}
	wantFault(t, OnDemand{Python: []string{"https://host.example/a"}}.Validate(), fault.Invalid, "the on-demand list")
}

func TestPythonOverlayIsLockedAndCached(t *testing.T) {
	tools := private(t, Options{OnDemand: OnDemand{Python: []string{"shiny-tool:shine"}}})
	numpy := installedVersion(PyPI, sitePackages(tools.installedDir("python"), testkit.Must(tools.Python(t.Context())).host), "numpy")
	x := serveIndex(t)
	x.publishWheel("shiny-tool", "1.0", files{"shine/__init__.py": ""}, "helper", "numpy")
	x.publishWheel("helper", "2.0", files{"helper.py": ""})
	x.publishWheel("numpy", numpy, files{"numpy/__init__.py": ""})
	x.publishWheel("numpy", "99.0", files{"numpy/__init__.py": ""})

	paths := testkit.Must(tools.Require(t.Context(), PyPI, "shine"))
	overlay := tools.onHost(paths[0])
	if got := modules(overlay); !slices.Equal(got, []string{"helper", "shine"}) {
		t.Errorf("the overlay has %v", got)
	}
	testkit.Must(readMatch(overlay, "shine/__pycache__/*.pyc"))
	lock := string(testkit.Must(os.ReadFile(filepath.Join(overlay, overlayLock))))
	if strings.Count(lock, "--hash=sha256:") != 2 || !strings.Contains(lock, "helper==2.0") || strings.Contains(lock, x.url) {
		t.Errorf("the lock is:\n%s", lock)
	}

	x.asked()
	if again := testkit.Must(New(tools.options).Require(t.Context(), PyPI, "Shiny_Tool")); !slices.Equal(again, paths) || len(x.asked()) > 0 {
		t.Errorf("the second time, got %v for %v, or the index was asked", again, paths)
	}
}

func TestOverlaysAgreeOnSharedDependencies(t *testing.T) {
	tools := private(t, Options{OnDemand: OnDemand{Python: []string{"first", "second"}}})
	x := serveIndex(t)
	x.publishWheel("first", "1.0", nil, "helper<2")
	x.publishWheel("second", "1.0", nil, "helper")
	x.publishWheel("helper", "1.0", nil)
	x.publishWheel("helper", "2.0", nil)
	for _, name := range []string{"first", "second"} {
		overlay := tools.onHost(testkit.Must(tools.Require(t.Context(), PyPI, name))[0])
		if version := installedVersion(PyPI, overlay, "helper"); version != "1.0" {
			t.Errorf("%s has helper %s", name, version)
		}
	}
}

func TestPythonOverlayRunsNothingAndShadowsNothing(t *testing.T) {
	tools := private(t, Options{OnDemand: OnDemand{Python: []string{"pushy"}}})
	x := serveIndex(t)
	marker := filepath.Join(t.TempDir(), "ran")
	code := "import os; os.mkdir('" + marker + "')\n"
	x.publishWheel("pushy", "1.0", files{
		"pushy/__init__.py": code, "pushy/template.py": "{% not python %}",
		"pushy.pth": code, "sitecustomize.py": code, "pushy-1.0.data/scripts/pushy": code,
		"pandas/__init__.py": code, "numpy.py": code, "typing_extensions/__init__.py": code,
		"mpl_toolkits/mplot3d/__init__.py": code, "mpl_toolkits/pushy/__init__.py": code,
	})
	overlay := tools.onHost(testkit.Must(tools.Require(t.Context(), PyPI, "pushy"))[0])
	got := append(names(overlay), names(filepath.Join(overlay, "mpl_toolkits"))...)
	if want := []string{"mpl_toolkits", "pushy", "pushy-1.0.dist-info", overlayLock, "pushy"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if exists(marker) {
		t.Error("the package's code ran on the host")
	}
}

func TestUnfitPythonPackagesAreRefused(t *testing.T) {
	tools := private(t, Options{OnDemand: OnDemand{Python: []string{"source", "needs-source", "needs-url", "needs-old", "swapped"}}})
	x := serveIndex(t)
	marker := filepath.Join(t.TempDir(), "ran")
	x.publishFile("source", "source-1.0.tar.gz", tarball(t, "source-1.0", files{
		"pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
		"backend.py":     "import os; os.mkdir('" + marker + "')\n",
	}))
	x.publishWheel("needs-source", "1.0", nil, "source")
	x.publishWheel("needs-url", "1.0", nil, "source @ "+x.url+"/files/source-1.0.tar.gz")
	x.publishWheel("needs-old", "1.0", nil, "pandas<2")
	x.publishWheel("pandas", "1.5", files{"pandas/__init__.py": ""})
	x.publishWheel("swapped", "1.0", nil)
	x.put("/files/swapped-1.0-py3-none-any.whl", wheel(t, "swapped", "1.0", files{"other.py": ""}))

	for name, reason := range map[string]string{
		"source": "wheels", "needs-source": "wheels", "needs-url": "URL", "needs-old": "pandas<2", "swapped": "mismatch",
	} {
		_, err := tools.Require(t.Context(), PyPI, name)
		wantFault(t, err, fault.Unavailable, reason)
	}
	if left := names(tools.path("packages")); exists(marker) || len(left) > 0 {
		t.Errorf("code ran on the host: %v; installed: %v", exists(marker), left)
	}
}

func TestInstallOutlastsTheRunThatAskedForIt(t *testing.T) {
	tools := private(t, Options{OnDemand: OnDemand{Python: []string{"slow"}}})
	x := serveIndex(t)
	x.gate = make(chan struct{})
	x.publishWheel("slow", "1.0", nil)
	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := tools.Require(impatient, PyPI, "slow")
	close(x.gate)
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	// This joins the install if it is still under way, and starts none.
	<-tools.installs.DoChan("pypi slow", func() (any, error) { return nil, nil })
	if !slices.Contains(testkit.Must(tools.List(PyPI)), Listing{Package{"slow", "1.0"}, PyPI, SourceOnDemand}) {
		t.Error("the install was given up")
	}
}

func TestNPMOverlayRunsNoScripts(t *testing.T) {
	tools := private(t, Options{OnDemand: OnDemand{NPM: []string{"@scope/pushy"}}})
	x := serveIndex(t)
	t.Setenv("npm_config_ignore_scripts", "false")
	marker := filepath.Join(t.TempDir(), "ran")
	scripts := files{"preinstall": "mkdir " + marker, "postinstall": "mkdir " + marker, "prepare": "mkdir " + marker}
	x.publishNPM("@scope/pushy", map[string]any{"scripts": scripts, "dependencies": files{"lodash": "1"}})
	x.publishNPM("lodash", map[string]any{"scripts": scripts})

	modules := tools.onHost(testkit.Must(tools.Require(t.Context(), NPM, "@scope/pushy/sub"))[0])
	if !exists(filepath.Join(modules, "@scope/pushy/index.js")) || exists(marker) {
		t.Errorf("got %v; a script ran: %v", names(modules), exists(marker))
	}
	if lock := string(testkit.Must(os.ReadFile(filepath.Join(modules, "../package-lock.json")))); strings.Count(lock, "sha512-") != 2 || strings.Contains(lock, x.url) {
		t.Errorf("the lock is:\n%s", lock)
	}
}

func TestUnfitNPMPackagesAreRefused(t *testing.T) {
	tools := private(t, Options{OnDemand: OnDemand{NPM: []string{"swapped", "needs-url", "needs-folder"}}})
	x := serveIndex(t)
	x.put(x.publishNPM("swapped", nil), tarball(t, "package", files{"package.json": "{}"}))
	x.publishNPM("needs-url", map[string]any{"dependencies": files{"other": x.url + x.publishNPM("other", nil)}})
	folder := filepath.Dir(write(t, filepath.Join(t.TempDir(), "package.json"), `{"name": "other", "version": "1.0.0"}`, 0o644))
	x.publishNPM("needs-folder", map[string]any{"dependencies": files{"other": "file:" + folder}})
	for name, reason := range map[string]string{"swapped": "EINTEGRITY", "needs-url": "other", "needs-folder": "registry"} {
		_, err := tools.Require(t.Context(), NPM, name)
		wantFault(t, err, fault.Unavailable, reason)
	}
}

func TestNPMsErrorGivesItsCauseAndNotItsUsage(t *testing.T) {
	tools := private(t, Options{})
	serveIndex(t).publishNPM("unlocked", nil)
	_, err := tools.NPM(t.Context(), "stale", []byte(`{"dependencies": {"unlocked": "1.0.0"}}`), []byte(`{"lockfileVersion": 3, "packages": {}}`))
	wantFault(t, err, fault.Unavailable, "in sync")
	if text := fmt.Sprint(err); !strings.HasSuffix(text, "Missing: unlocked@1.0.0 from lock file") {
		t.Errorf("the error ends badly: %s", text)
	}
}
