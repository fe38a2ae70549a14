//go:build suites

package trust

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/testkit/enginetest"
	"glovebox/internal/testkit/usertest"
	"glovebox/internal/toolchain"
)

// suites are modules of the tests that come installed with each library.
var suites = map[string][]string{
	"cpython": strings.Fields(`test.test_os test.test_posix test.test_io test.test_fileio test.test_shutil test.test_tempfile
		test.test_pathlib test.test_glob test.test_mmap test.test_fcntl test.test_select test.test_epoll test.test_selectors
		test.test_resource test.test_time test.test_threading test.test_queue test.test_subprocess test.test_sqlite3
		test.test_zipfile test.test_gzip test.test_csv test.test_json test.test_pickle test.test_re test.test_math
		test.test_random test.test_hashlib test.test_zoneinfo test.test_uuid test.test_exceptions test.test_import
		test.test_asyncio.test_streams test.test_asyncio.test_subprocess`),
	"numpy": strings.Fields(`numpy.linalg numpy.fft numpy.random numpy.polynomial numpy.ma numpy.lib.tests.test_io
		numpy.lib.tests.test_format numpy.lib.tests.test_function_base numpy._core.tests.test_memmap
		numpy._core.tests.test_numeric numpy._core.tests.test_umath numpy._core.tests.test_datetime`),
	"pandas": strings.Fields(`pandas.tests.reshape pandas.tests.resample pandas.tests.tslibs pandas.tests.groupby.test_groupby
		pandas.tests.series.methods pandas.tests.io.json pandas.tests.io.test_parquet pandas.tests.io.test_pickle
		pandas.tests.io.test_compression pandas.tests.io.formats.test_to_csv pandas.tests.plotting.test_series`),
}

// byPolicy are the tests that differ in a sandbox for a reason that docs/security.md states.
var byPolicy = map[string]string{
	`test_os\..*test_splice`:             "splice is closed",
	`test_os\..*(pty|test_tc[gs]etpgrp)`: "a jail has no terminals",
	`test_chown_without_permission|test_shutil\..*_owner|test_subprocess\..*test_(user|group|extra_groups)$`: "a jail has one user",
	`test_uuid\..*_getnode`: "a jail has no network interface but loopback",
	// These delete a file in every directory of sys.path, and expect it not to be there.
	`test_unpickle_module_race|test_import\.(PycacheTests|ImportTests.test_import$)`: "runtimes are read-only",
	`test_nonexistent_module_nested`:                                                 "a hook, which installs packages on demand, raises the ImportError",
}

// TestLibrarySuites expects each of a library's tests that passes outside a sandbox to pass inside one.
func TestLibrarySuites(t *testing.T) {
	rig := enginetest.Shared(t)
	python, err := rig.Tools.Python(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var inside, outside []string
	tools := toolchain.New(toolchain.Options{CacheDir: rig.Tools.CacheDir(), OnDemand: toolchain.OnDemand{Python: []string{"pytest", "hypothesis"}}})
	for _, name := range []string{"pytest", "hypothesis"} {
		paths, err := tools.Require(t.Context(), toolchain.PyPI, name)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range paths {
			inside = append(inside, path)
			outside = append(outside, filepath.Join(tools.CacheDir(), "packages", strings.TrimPrefix(path, toolchain.PackagesDir)))
		}
	}
	for library, modules := range suites {
		t.Run(library, func(t *testing.T) {
			var passed, excused int
			for _, module := range modules {
				t.Run(module, func(t *testing.T) {
					reference := make(chan map[string]string, 1)
					go func() { reference <- runOutside(t, python.HostPath, module, outside) }()
					x := rig.Run(t, engine.Request{
						Sandbox: engine.Sandbox{MemoryMB: 4096}, Code: source(t, "suites.py"), Timeout: 10 * time.Minute, Transient: true,
						Arguments: toJSON(map[string]any{"module": module, "paths": inside}),
					})
					want := <-reference
					got := decode[map[string]string](t, x)
					for name, outcome := range want {
						switch {
						case outcome != "passed":
						case got[name] == "passed":
							passed++
						case isByPolicy(name):
							excused++
						default:
							t.Errorf("%s: %s", name, got[name])
						}
					}
				})
			}
			t.Logf("%s: %d tests pass on both sides, and %d differ by policy", library, passed, excused)
		})
	}
}

func isByPolicy(name string) bool {
	for pattern := range byPolicy {
		if regexp.MustCompile(pattern).MatchString(name) {
			return true
		}
	}
	return false
}

func runOutside(t *testing.T, python, module string, paths []string) (outcomes map[string]string) {
	command := usertest.Command(t, python, "-c", fmt.Sprintf(
		"%s\nimport json\nhome = os.getcwd()\noutcomes = main(%q, %s)\nwith open(home + '/outcomes.json', 'w') as f: json.dump(outcomes, f)",
		source(t, "suites.py"), module, toJSON(paths)))
	command.Env = append(command.Env, "OPENBLAS_NUM_THREADS=1", "MPLBACKEND=agg", "PYTHONUTF8=1")
	output, err := command.CombinedOutput()
	if err == nil {
		var text []byte
		if text, err = os.ReadFile(filepath.Join(command.Dir, "outcomes.json")); err == nil {
			err = json.Unmarshal(text, &outcomes)
		}
	}
	if err != nil || len(outcomes) == 0 {
		t.Errorf("outside, %d tests ran: %v\n%s", len(outcomes), err, output[max(0, len(output)-1000):])
	}
	return outcomes
}
