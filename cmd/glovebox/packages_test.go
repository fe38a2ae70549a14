package main

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"glovebox/internal/testkit/devtool"
)

// cacheWithoutPackages returns a cache that shares the runtimes, and nothing that extends them.
func cacheWithoutPackages(t *testing.T) string {
	t.Helper()
	setup := exec.Command("glovebox", "setup")
	setup.Env = cleanEnvironment()
	if out, err := setup.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	shared, cache := devtool.Toolchain().CacheDir(), t.TempDir()
	entries, err := os.ReadDir(shared)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if !slices.Contains([]string{"added", "locks", "packages", "staging"}, entry.Name()) {
			if err := os.Symlink(filepath.Join(shared, entry.Name()), filepath.Join(cache, entry.Name())); err != nil {
				t.Fatal(err)
			}
		}
	}
	return cache
}

// This one uses the real indexes. The toolchain's own tests serve the hostile packages.
func TestPackagesReachARunningServer(t *testing.T) {
	variables := []string{"GLOVEBOX_CACHE_DIR=" + cacheWithoutPackages(t), "GLOVEBOX_POOL_SIZE=1"}
	server := serve(t, variables...)
	want := func(got, pattern string) {
		t.Helper()
		if !regexp.MustCompile(pattern).MatchString(got) {
			t.Errorf("%s does not match:\n%s", pattern, got)
		}
	}
	packages := func(arguments string) string {
		cmd := exec.Command("glovebox", strings.Fields("packages "+arguments)...)
		cmd.Env = append(cleanEnvironment(), variables...)
		out, err := cmd.CombinedOutput()
		if err != nil {
			return "failed: " + string(out)
		}
		return string(out)
	}
	run := func(language, code string) string {
		return string(server.Post(t, "/v1/run", map[string]string{"language": language, "code": code}).Want(t, http.StatusOK).Body)
	}
	const python, javascript = "import roman; roman.toRoman(42)", "require('is-number')('42')"

	want(run("python", python), "glovebox packages add roman")
	want(run("nodejs", javascript), "glovebox packages add --npm is-number")

	want(packages("add roman>=4,<4.3"), "Added roman 4.2")
	want(packages("add --npm is-number@7"), "Added is-number 7.0.0")
	want(run("python", python), `"result":"XLII"`)
	want(run("nodejs", javascript), `"result":true`)
	want(run("python", "import roman; open(roman.__file__, 'a')"), "Read-only file system|Permission denied")

	want(packages("list"), `pandas +pypi +base +3\.(?s:.*)roman +pypi +added +4\.2(?s:.*)humanize +pypi +on-demand +-(?s:.*)is-number +npm +added`)
	want(run("python", "import humanize; humanize.intcomma(1234567)"), `"result":"1,234,567"`)
	want(packages("list --json"), `"name": "humanize",\s+"version": "\d`)

	want(packages("remove roman"), "^Removed roman")
	want(run("python", python), "glovebox packages add roman")
	want(packages("remove roman"), "^failed: .*neither added nor installed")
	want(packages("add pandas==2.2.0"), "^failed: .*pinned runtime")
}
