package python

import (
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/enginetest"
)

func TestLoadingAheadChangesNoResultAndSharesNoSeed(t *testing.T) {
	type outcome struct {
		Preloaded bool
		State     map[string]json.RawMessage
		Draws     []string
	}
	rig := enginetest.New(t, func(o *engine.Options) { o.Warm, o.PoolSize = true, 1 })
	code := string(testkit.Must(os.ReadFile("testdata/preloaded.py")))
	run := func(policy engine.Policy, env map[string]string) (o outcome) {
		x := rig.Run(t, engine.Request{Code: code, Env: env, Timeout: 2 * time.Minute, Sandbox: engine.Sandbox{Policy: policy}})
		if err := json.Unmarshal(x.Result, &o); err != nil || x.Stderr != "" {
			t.Fatalf("%v: %+v", err, x)
		}
		return o
	}
	probe := engine.Request{Code: "import sys\nif 'statsmodels.api' not in sys.modules: sys.exit()\n" + code, Timeout: 2 * time.Minute}
	for deadline := time.Now().Add(5 * time.Minute); rig.Run(t, probe).Result == nil; time.Sleep(500 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the libraries were never loaded ahead")
		}
	}
	var drawn []string
	for _, policy := range []engine.Policy{engine.Standard, engine.Strict} {
		warm, cold := run(policy, nil), run(policy, map[string]string{"COLD": "1"})
		if cold.Preloaded || !warm.Preloaded {
			t.Fatalf("%s: preloaded is %v with a variable, and %v without", policy, cold.Preloaded, warm.Preloaded)
		}
		for name, want := range cold.State {
			if got := warm.State[name]; string(got) != string(want) {
				t.Errorf("%s: %s is\n%s\nnot\n%s", policy, name, got, want)
			}
		}
		for _, draw := range warm.Draws {
			if slices.Contains(drawn, draw) {
				t.Errorf("two forks drew %s", draw)
			}
		}
		drawn = warm.Draws
	}
}
