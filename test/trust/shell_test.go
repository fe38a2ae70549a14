package trust

import (
	"encoding/json"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/testkit/enginetest"
)

var bash = engine.Sandbox{Language: engine.Bash}

// printed returns what a command printed as JSON. It must have succeeded.
func printed[T any](t *testing.T, x *engine.Execution) T {
	t.Helper()
	x.Result = json.RawMessage(x.Stdout)
	return decode[T](t, x)
}

// shellPythons run $script: as any program that bash starts, and as the warm python3.
var shellPythons = map[string]string{
	"bash": `/opt/glovebox/python/bin/python -c "$script"`,
	"warm": `python3 -c "import sys; assert 'pandas' in sys.modules; exec(sys.argv[1])" "$script"`,
}

// probeInShell runs a script that prints what it managed.
func probeInShell(t *testing.T, script string) {
	t.Helper()
	for name, command := range shellPythons {
		t.Run(name, func(t *testing.T) {
			x := enginetest.Shared(t).Run(t, engine.Request{
				Sandbox: bash, Code: command, Timeout: 5 * time.Minute, Variables: toJSON(map[string]string{"script": script}),
			})
			if managed := printed[[]any](t, x); len(managed) > 0 {
				t.Errorf("the guest managed: %v", managed)
			}
		})
	}
}

// A shell forks on request, so nobody outside its jail may be able to ask.
func TestGuestReachesNoOtherShell(t *testing.T) {
	x, err := enginetest.Shared(t).Session(t, bash).Run(t.Context(), engine.Request{Code: `echo "\"$GLOVEBOX_SHELL\""`})
	if err != nil {
		t.Fatal(err)
	}
	probeInShell(t, source(t, "probes.py")+"\nimport json\nprint(json.dumps(listeners(0, '/tmp/none', '"+printed[string](t, x)+"')))")
}

func TestGuestForksOfAShellShareNothing(t *testing.T) {
	const code = `
draw() { python3 -c '
import random, sys
import numpy as np
assert "pandas" in sys.modules and not hasattr(np, "left")
np.left = 1
print(random.random(), np.random.random(), sep=",")'; }
set -e; a=$(draw); b=$(draw); echo "[$a,$b]"`
	drawn := map[float64]bool{}
	for range 2 {
		for _, draw := range printed[[]float64](t, enginetest.Shared(t).Run(t, engine.Request{Sandbox: bash, Code: code, Timeout: time.Minute})) {
			drawn[draw] = true
		}
	}
	if len(drawn) != 8 {
		t.Errorf("four forks drew only %d different numbers of 8", len(drawn))
	}
}

func TestGuestForksOfAShellAreInItsLimits(t *testing.T) {
	x := enginetest.Shared(t).Run(t, engine.Request{
		Sandbox: engine.Sandbox{Language: engine.Bash, MemoryMB: 96}, Timeout: time.Minute,
		Code: `python3 -c 'import time; held = b"x" * (400 << 20); time.sleep(30)'`,
	})
	if x.Status != engine.StatusOutOfMemory {
		t.Errorf("the status is %s: %+v", x.Status, x.Error)
	}
}
