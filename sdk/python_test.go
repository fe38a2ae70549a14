// Package python_test runs the Python client's tests against a real server.
package python_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"glovebox/internal/testkit/devtool"
	"glovebox/internal/testkit/modeltest"
	"glovebox/internal/testkit/pandastest"
	"glovebox/internal/testkit/servertest"
)

const settings = `
[keys.sdk]
key_env = "SDK_KEY"

[limits]
upload = "4MiB"

[datasources.shop]
files = [%q]
`

const report = `<code>
export default function Report() {
  return <h1>Total {load_dataframe("df_1")[0].total}</h1>;
}
</code>`

func TestClient(t *testing.T) {
	model := modeltest.Start()
	t.Cleanup(model.Close)
	for _, major := range []string{"2", "3"} {
		model.Script("Report "+major, modeltest.Use(modeltest.SQL("select sum(n) as total from df_n")), modeltest.Say(report))
		model.Script("Analyse "+major, modeltest.Use(modeltest.Python("total = load_dataframe('df_n').n.sum()")), modeltest.Say("It is **6**."))
		model.Script("Vague "+major, modeltest.Say("Which year?"), modeltest.CutOff("It fell"), modeltest.Say("It rose."))
		model.Script("Double it "+major, modeltest.Use(modeltest.Python("print(2 * total)")), modeltest.Say("12"))
	}
	sales, err := filepath.Abs("tests/sales.csv")
	if err != nil {
		t.Fatal(err)
	}
	const key = "a-key-for-the-python-client"
	s := servertest.Start(t, fmt.Sprintf(settings, sales)+model.Config(), "SDK_KEY="+key)
	installed := install(t)
	env := []string{"GLOVEBOX_URL=" + s.URL, "GLOVEBOX_API_KEY=" + key, "PYTHONPATH=" + installed}

	pandastest.Pytest(t, "tests", env...)

	t.Run("standard library alone", func(t *testing.T) {
		// -S hides site-packages, and so pandas and pyarrow.
		cmd := exec.CommandContext(t.Context(), devtool.Path(t, "python"), "-S", "-c",
			"import glovebox; print(glovebox.Client().run('6 * 7').result)")
		cmd.Env = env
		if output, err := cmd.CombinedOutput(); err != nil || strings.TrimSpace(string(output)) != "42" {
			t.Fatalf("%v: %s", err, output)
		}
	})
}

// install builds the wheel and unpacks it, so that the tests see what users get.
func install(t *testing.T) string {
	const script = `
import sys, zipfile
from flit_core.buildapi import build_wheel
target = sys.argv[1]
zipfile.ZipFile(f"{target}/{build_wheel(target)}").extractall(target)`
	dir := t.TempDir()
	if output, err := exec.CommandContext(t.Context(), devtool.Path(t, "python"), "-c", script, dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return dir
}
