package report

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/store"
	"glovebox/internal/testkit/browsertest"
	"glovebox/internal/testkit/enginetest"
)

const examplesDir = "../../examples/reports"

// makeFrames saves the examples' data, and a few frames made for the tests.
const makeFrames = `
import io
import numpy as np
import pandas as pd

frames = {name: pd.read_csv(io.StringIO(text)) for name, text in tables.items()}
frames["df_abc123"] = pd.DataFrame({"month": ["Jan", "Feb", "Mar"], "sales": [1200, 1500, 900]})
frames["df_odd"] = pd.DataFrame({
    "</script>": ["</script><script>document.title='taken'</script>", "<!--<script>", "<img src=x onerror=alert(1)>"],
    "__proto__": ["=1+1", "a;@b", "-5"],
    "n": [-1.5, None, 3],
})
frames["df_staff"] = pd.DataFrame({
    "id": [1790000000000000101, 1790000000000000102, 1790000000000000103],
    "name": ["Ann Quist", "Bob Vance", "Cy Marsh"], "team": ["Xylo", "Xylo", "Yarn"], "salary": [91273, 84519, 77231],
})
frames["df_days"] = pd.DataFrame({
    "day": ["2024-01-01", "2024-01-31", "2024-02-01"],
    "at": pd.to_datetime(["2024-01-01T12:00Z", "2024-01-31T12:00Z", "2024-02-01T03:00Z"]), "amount": [100, 200, 400],
})
n = np.arange(100_000)
frames["df_big"] = pd.DataFrame({
    "at": pd.date_range("2024-01-01", periods=len(n), freq="min"),
    "group": np.array(["north", "south", "east", "west"])[n % 4],
    "name": [f"item {i}" for i in n],
    "value": np.where(n == 54_321, 5000, n % 100),
})
{name: save_dataframe(frame, name.removeprefix("df_").title()) for name, frame in frames.items()}
`

var shared struct {
	sync.Once
	builder *Builder
	frames  map[string]string
}

func TestMain(m *testing.M) {
	enginetest.Main(m, browsertest.Close, func() {
		if shared.builder != nil {
			shared.builder.Close()
		}
	})
}

func setUp(t testing.TB) (*Builder, map[string]string) {
	t.Helper()
	shared.Do(func() {
		rig := enginetest.Shared(t)
		shared.builder = New(rig.Engine, rig.Store, rig.Tools, Options{RenderTimeout: 3 * time.Minute})
		tables := map[string]string{}
		for _, name := range []string{"orders", "monthly", "stock", "traffic"} {
			tables["df_"+name] = readFile(t, filepath.Join(examplesDir, name+".csv"))
		}
		variables, _ := json.Marshal(map[string]any{"tables": tables})
		run := rig.Run(t, engine.Request{Code: makeFrames, Variables: variables})
		if err := json.Unmarshal(run.Result, &shared.frames); err != nil || run.Error != nil {
			t.Fatal(err, run.Error)
		}
	})
	if len(shared.frames) == 0 {
		t.Fatal("the frames could not be made")
	}
	return shared.builder, shared.frames
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func try(t testing.TB, spec Spec) (store.Report, error) {
	t.Helper()
	b, frames := setUp(t)
	spec.Frames = frames
	return b.Create(t.Context(), enginetest.Caller, spec)
}

func create(t testing.TB, spec Spec) store.Report {
	t.Helper()
	report, err := try(t, spec)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func diagnosticsOf(t testing.TB, err error) Diagnostics {
	t.Helper()
	diagnostics, ok := errors.AsType[Diagnostics](err)
	if !ok {
		t.Fatalf("got %v, want diagnostics", err)
	}
	return diagnostics
}

func htmlOf(t testing.TB, report store.Report) []byte {
	t.Helper()
	content, err := enginetest.Shared(t).Store.OpenReport(t.Context(), enginetest.Caller, report.ID)
	if err != nil {
		t.Fatal(err)
	}
	defer content.Close()
	html, err := io.ReadAll(content)
	if err != nil {
		t.Fatal(err)
	}
	return html
}

// open shows a report as a file, with no server behind it.
func open(t testing.TB, report store.Report) *browsertest.Page {
	t.Helper()
	return browsertest.Open(t, "file://"+save(t, report))
}

func save(t testing.TB, report store.Report) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, htmlOf(t, report), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantNoErrors(t testing.TB, page *browsertest.Page) {
	t.Helper()
	if logged := page.Errors(); len(logged) > 0 {
		t.Errorf("the console has errors: %q", logged)
	}
}
