package sdk_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/devtool"
	"glovebox/internal/testkit/modeltest"
)

// Each example runs as it stands, with its framework's own client of the scripted model.
func TestFrameworkExamples(t *testing.T) {
	t.Parallel()
	env := []string{
		"MODEL=scripted", "OPENAI_BASE_URL=" + model.URL + "/v1", "OPENAI_API_KEY=none", "no_proxy=*",
		"LANGSMITH_TRACING=false", "LANGCHAIN_TRACING_V2=false", "OTEL_SDK_DISABLED=true",
	}
	for _, name := range []string{"langchain_agent.py", "pydantic_ai_agent.py", "vercel_ai_agent.ts"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			use := func(code string) modeltest.Call {
				return modeltest.Call{Name: "run_python", Arguments: map[string]string{"code": code}}
			}
			question := "Chart the sales, " + name
			script := model.Script(question,
				modeltest.Use(use("import pandas as pd\ndf = pd.DataFrame(get_sales(year=2025))\ndf.revenu")),
				modeltest.Use(use("df.plot.bar(x='region')\nprint('total', df.revenue.sum())")),
				modeltest.Say("North sold the most."))

			path := testkit.Must(filepath.Abs("../examples/frameworks/" + name))
			var output, dir string
			if strings.HasSuffix(name, ".py") {
				dir = t.TempDir()
				output = run(t, dir, append(withWheel(t), env...), frameworksPython(t), path, question)
			} else {
				output, dir = runTypeScript(t, string(testkit.Must(os.ReadFile(path))), nodeModules(t, "testdata/vercel"), env, question)
			}

			requests := script.Requests()
			if len(requests) != 3 || !strings.Contains(output, "North sold the most.") {
				t.Fatalf("after %d requests, it printed %q", len(requests), output)
			}
			if !strings.Contains(requests[1].Last(), "AttributeError") || !strings.Contains(requests[2].Last(), "total 3900") {
				t.Errorf("the model was told:\n%s", requests[2].Text())
			}
			if chart, err := os.ReadFile(filepath.Join(dir, "chart.png")); !bytes.HasPrefix(chart, []byte("\x89PNG")) {
				t.Errorf("there is no chart: %v", err)
			}
		})
	}
}

// frameworksPython shares an environment with the tests of MCP in cmd/glovebox, so long as the arguments match theirs.
func frameworksPython(t *testing.T) string {
	lock := testkit.Must(os.ReadFile("../cmd/glovebox/testdata/mcp/python.lock"))
	python, err := devtool.Venv(t.Context(), "mcp-python", string(lock), "mcp, pydantic_ai.mcp, pydantic_ai.models.openai")
	stopIf(t, err)
	return python
}
