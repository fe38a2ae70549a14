package sdk_test

import (
	"testing"

	"glovebox/internal/testkit/devtool"
	"glovebox/internal/testkit/pandastest"
)

var wheel = installation{name: "python", install: func(t *testing.T, dir string) {
	const script = `
import sys, zipfile
from flit_core.buildapi import build_wheel
target = sys.argv[1]
zipfile.ZipFile(f"{target}/{build_wheel(target)}").extractall(target)`
	run(t, "python", nil, devtool.Path(t, "python"), "-c", script, dir)
}}

// withWheel returns the variables of a Python program that uses the client.
func withWheel(t *testing.T) []string { return append(reach(t), "PYTHONPATH="+wheel.dir(t)) }

func TestPython(t *testing.T) {
	t.Parallel()
	scriptAgents("Python")
	run(t, "python", withWheel(t), devtool.Path(t, "python"), "-B", "-m", "pytest", "-q", "--tb=short",
		"-p", "no:cacheprovider", "--basetemp", t.TempDir(), "--ignore", "tests/test_frames.py", "tests")
}

func TestPythonsDataFrames(t *testing.T) {
	t.Parallel()
	pandastest.Pytest(t, "python/tests/test_frames.py", withWheel(t)...)
}

func TestPythonNeedsNoPandas(t *testing.T) {
	t.Parallel()
	const script = `
import sys
sys.modules.update(pandas=None, pyarrow=None, numpy=None)
import glovebox
print(glovebox.Client().run("6 * 7").result)`
	if output := run(t, t.TempDir(), withWheel(t), devtool.Path(t, "python"), "-c", script); output != "42\n" {
		t.Errorf("it printed %q", output)
	}
}
