// Package pandastest runs the tests of Python clients on both major versions of pandas.
package pandastest

import (
	_ "embed" // for the lock
	"os"
	"os/exec"
	"slices"
	"testing"

	"glovebox/internal/testkit/devtool"
)

//go:embed pandas2.lock
var pandas2Lock string

// Pytest runs the tests at path twice, side by side: with pandas 2 and with
// pandas 3. They get env, and PANDAS_MAJOR, by which to check which they have.
func Pytest(t *testing.T, path string, env ...string) {
	t.Run("pandas 2", func(t *testing.T) {
		t.Parallel()
		python, err := devtool.Venv(t.Context(), "dev-pandas2", pandas2Lock, "pandas, pytest")
		if err != nil {
			t.Fatal(err)
		}
		pytest(t, python, path, slices.Concat(env, []string{"PANDAS_MAJOR=2"}))
	})
	t.Run("pandas 3", func(t *testing.T) {
		t.Parallel()
		pytest(t, devtool.Path(t, "python"), path, slices.Concat(env, []string{"PANDAS_MAJOR=3"}))
	})
}

func pytest(t *testing.T, python, path string, env []string) {
	cmd := exec.CommandContext(t.Context(), python, "-B", "-m", "pytest", "-q", "--tb=short",
		"-p", "no:cacheprovider", "--basetemp", t.TempDir(), path)
	cmd.Env = append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatal(err)
	}
}
