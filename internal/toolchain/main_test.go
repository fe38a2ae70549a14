package toolchain

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/testkit"
)

// shared is the cache that all tests use, so that the runtimes are installed once.
var shared = New(Options{
	CacheDir: os.Getenv("GLOVEBOX_CACHE_DIR"),
	Python:   os.Getenv("GLOVEBOX_PYTHON"),
	Node:     os.Getenv("GLOVEBOX_NODE"),
	Progress: os.Stderr,
})

const stuckInstall = "GLOVEBOX_TEST_STUCK_INSTALL"

func TestMain(m *testing.M) {
	if cache := os.Getenv(stuckInstall); cache != "" {
		// As a child process: fill half of a directory, and wait to be killed.
		_, _ = New(Options{CacheDir: cache}).Build(context.Background(), "thing", "1", func(dir string) error {
			_ = os.WriteFile(filepath.Join(dir, "half"), nil, 0o644)
			fmt.Println("filling")
			_, err := io.ReadAll(os.Stdin)
			return err
		})
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// private returns a Toolchain with the shared runtimes and no other packages.
// Call it before pointing the installers at an index of the test's own.
func private(t *testing.T, o Options) *Toolchain {
	t.Helper()
	// Behind a symbolic link, as a cache on another disk often is.
	link := filepath.Join(t.TempDir(), "cache")
	check(t, os.Symlink(t.TempDir(), link))
	o.CacheDir, o.Python, o.Node = link, shared.options.Python, shared.options.Node
	uv := testkit.Must(shared.findUV(t.Context(), readIndexSettings()))
	for _, dir := range []string{
		testkit.Must(shared.Python(t.Context())).dir,
		testkit.Must(shared.Node(t.Context())).dir,
		testkit.Must(shared.Pyodide(t.Context())).dir,
		shared.path(fontsName(testkit.Must(shared.Python(t.Context())).dir)),
		shared.path("hosts"),
		filepath.Dir(uv),
	} {
		check(t, os.Symlink(dir, filepath.Join(o.CacheDir, filepath.Base(dir))))
	}
	if o.PyodideURL == "" {
		o.PyodideURL = t.TempDir()
	}
	return New(o)
}

// forgetSettings hides the user's own pip, uv and npm settings from a test.
func forgetSettings(t *testing.T) {
	t.Helper()
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		upper := strings.ToUpper(name)
		for _, prefix := range []string{"PIP_", "UV_", "NPM_CONFIG_", "XDG_CONFIG_", "SSL_CERT_FILE", "REQUESTS_CA", "HTTP_PROXY", "HTTPS_PROXY"} {
			if strings.HasPrefix(upper, prefix) {
				t.Setenv(name, "") // to have it restored
				check(t, os.Unsetenv(name))
			}
		}
	}
	t.Setenv("HOME", t.TempDir())
}

// onHost turns a path in a jail back into one on the host.
func (t *Toolchain) onHost(guestPath string) string {
	return t.path("packages", strings.TrimPrefix(guestPath, PackagesDir))
}

func names(dir string) []string {
	var found []string
	for _, path := range children(dir) {
		found = append(found, filepath.Base(path))
	}
	return found
}

func write(t *testing.T, path, text string, mode os.FileMode) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), mode))
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFault(t *testing.T, err error, kind fault.Kind, text string) {
	t.Helper()
	if err == nil || fault.KindOf(err) != kind || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v of kind %d, want one of kind %d that says %q", err, fault.KindOf(err), kind, text)
	}
}
