package toolchain

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/jail"
	"glovebox/internal/testkit"
)

// pretendPython writes a script that describes itself as Python would.
func pretendPython(t *testing.T, path, version string) string {
	t.Helper()
	return write(t, path, fmt.Sprintf("#!/bin/sh\necho '{\"executable\": %q, \"version\": %q}'\n", path, version), 0o755)
}

func TestShimIsSeenThroughOnce(t *testing.T) {
	python := testkit.Must(shared.Python(t.Context())).host
	shims, cache := t.TempDir(), t.TempDir()
	write(t, filepath.Join(shims, "python3"), fmt.Sprintf("#!/bin/sh\necho run >> %s/runs\nexec %s \"$@\"\n", shims, python.Executable), 0o755)
	t.Setenv("PATH", shims)
	for range 2 {
		if found := testkit.Must(New(Options{CacheDir: cache}).locate(t.Context(), hostPython, "")); found.Executable != python.Executable {
			t.Errorf("found %s, want %s", found.Executable, python.Executable)
		}
	}
	if runs := string(testkit.Must(os.ReadFile(filepath.Join(shims, "runs")))); runs != "run\n" {
		t.Errorf("the shim's log is %q", runs)
	}
}

func TestUnfitInterpretersArePassedOver(t *testing.T) {
	old, broken, fit := t.TempDir(), t.TempDir(), t.TempDir()
	pretendPython(t, filepath.Join(old, "python3"), "3.9.18")
	write(t, filepath.Join(broken, "python3"), "#!/bin/sh\nexit 127\n", 0o755)
	tools := New(Options{CacheDir: t.TempDir()})

	t.Setenv("PATH", old+":"+broken)
	_, err := tools.Python(t.Context())
	for _, text := range []string{"found no Python 3.11 or newer", "GLOVEBOX_PYTHON", "3.9.18 is too old", "exit status 127"} {
		wantFault(t, err, fault.Unavailable, text)
	}
	_, err = tools.Node(t.Context())
	wantFault(t, err, fault.Unavailable, "found no Node")

	want := pretendPython(t, filepath.Join(fit, "python3.12"), "3.12.1")
	t.Setenv("PATH", old+":"+broken+":"+fit)
	if found := testkit.Must(tools.locate(t.Context(), hostPython, "")); found.Executable != want {
		t.Errorf("found %s, want %s", found.Executable, want)
	}
}

func TestUpgradedInterpreterIsAskedAgain(t *testing.T) {
	tools, path := New(Options{CacheDir: t.TempDir()}), filepath.Join(t.TempDir(), "python3")
	var keys []string
	for _, version := range []string{"3.12.9", "3.12.10", "3.13.0"} {
		found := testkit.Must(tools.locate(t.Context(), hostPython, pretendPython(t, path, version)))
		if found.Version != version {
			t.Errorf("found %s, want %s", found.Version, version)
		}
		keys = append(keys, pythonKey(found))
	}
	if keys[0] != keys[1] || keys[1] == keys[2] {
		t.Errorf("only a new minor version should need a new install, but the keys are %v", keys)
	}
}

// The prefix is laid out as conda's are, with much in it that Python doesn't need.
func TestBindsShowOnlyWhatTheInterpreterLoads(t *testing.T) {
	prefix := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	at := func(name string) string { return filepath.Join(prefix, name) }
	write(t, at("lib/python3/site-packages/private.py"), "", 0o644)
	source := write(t, at("bin/empty.c"), "int main(void) { return 0; }", 0o644)
	compile := func(output string, flags ...string) {
		argv := append([]string{"cc", source, "-o", at(output), "-L", at("lib"), "-Wl,--no-as-needed"}, flags...)
		testkit.Must(command{argv: argv}.run(t.Context()))
	}
	for _, library := range []string{"libunused.so", "libpython.so", "libdeep.so.1.2"} {
		compile("lib/"+library, "-shared")
	}
	check(t, os.Symlink("libdeep.so.1.2", at("lib/libdeep.so")))
	compile("lib/libcipher.so", "-shared", "-ldeep", "-Wl,-rpath,$ORIGIN")
	compile("lib/python3/_cipher.so", "-shared", "-lcipher", "-Wl,-rpath,$ORIGIN/..")
	compile("bin/python3", "-lpython") // with no rpath, as if the loader's cache knew where

	python := interpreter{Executable: at("bin/python3"), Files: []string{at("lib/python3")}}
	python.Libraries, python.LibraryPath = sharedLibraries(python.Executable, python.Files)
	want := []jail.Bind{
		{Host: at("bin/python3"), Guest: at("bin/python3")},
		{Host: at("lib/python3"), Guest: at("lib/python3")},
		{Host: at("lib/libpython.so"), Guest: at("lib/libpython.so")},
		{Host: at("lib/libcipher.so"), Guest: at("lib/libcipher.so")},
		{Host: at("lib/libdeep.so.1.2"), Guest: at("lib/libdeep.so")},
		{Host: "/empty", Guest: at("lib/python3/site-packages")},
	}
	if got := hideHostPackages(python.binds(), "/empty"); !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	if got := python.env(); !slices.Equal(got, []string{"LD_LIBRARY_PATH=" + at("lib")}) {
		t.Errorf("the environment is %v", got)
	}
}

func TestSystemInterpreterNeedsNoBinds(t *testing.T) {
	if binds := (interpreter{Executable: "/bin/sh", Files: []string{"/usr/lib"}}).binds(); len(binds) > 0 {
		t.Errorf("got %v", binds)
	}
}
