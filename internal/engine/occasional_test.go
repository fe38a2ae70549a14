package engine_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"glovebox/internal/engine"
	"glovebox/internal/testkit/binarytest"
	"glovebox/internal/testkit/enginetest"
)

func TestStatisticsLibrariesAreKeptLoadedOnlyWhileInUse(t *testing.T) {
	rig := enginetest.New(t, func(o *engine.Options) { o.Warm = true })
	loaded := func() bool {
		return result(t, rig.Run(t, engine.Request{Code: "import sys\n'seaborn' in sys.modules"})) == "true"
	}
	if loaded() {
		t.Error("seaborn was loaded before any code had named it")
	}
	eventually(t, "a run found seaborn loaded", loaded)

	var draws []string
	for _, policy := range []engine.Policy{engine.Standard, engine.Standard, engine.Strict} {
		x := rig.Run(t, engine.Request{Sandbox: engine.Sandbox{Policy: policy}, Code: `
import matplotlib, seaborn as sns
from scipy import stats
from sklearn.linear_model import LinearRegression
assert matplotlib.rcParams["axes.facecolor"] == "white"
assert round(LinearRegression().fit([[1], [2]], [3, 5]).coef_[0]) == 2
sns.barplot(x=["a", "b"], y=[1, 2])
stats.norm.rvs()`})
		if draw := result(t, x); len(x.Images) != 1 || x.Stderr != "" || slices.Contains(draws, draw) {
			t.Errorf("%s: %d images, stderr %q, and the random number %s after %s", policy, len(x.Images), x.Stderr, draw, draws)
		}
		draws = append(draws, string(x.Result))
	}

	running := func() bool {
		return slices.ContainsFunc(binarytest.Descendants(os.Getpid()), func(p binarytest.Process) bool {
			return strings.HasSuffix(p.Command, "stats\x00")
		})
	}
	if !running() {
		t.Fatal("no process has the libraries")
	}
	rig.Engine.DismissOccasional(engine.Strict)
	if !rig.Engine.HasOccasionalTemplate() {
		t.Error("the template went while the standard policy still called for it")
	}
	rig.Engine.DismissOccasional(engine.Standard)
	eventually(t, "their template and its forks had gone", func() bool { return !running() })

	loaded()
	eventually(t, "a template was starting", running)
	rig.Engine.DismissOccasional(engine.Standard)
	eventually(t, "a template that was dismissed as it started had gone", func() bool { return !running() })
	eventually(t, "they were loaded again", loaded)
}
