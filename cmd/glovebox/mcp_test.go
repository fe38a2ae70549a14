package main

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"glovebox/internal/testkit/browsertest"
	"glovebox/internal/testkit/devtool"
	"glovebox/internal/testkit/servertest"
)

const mcpBarChart = `import matplotlib.pyplot as plt
months = ['Jan', 'Feb', 'Mar']
sales = [12000, 15000, 18000]
plt.bar(months, sales, color='blue')
plt.title('Sales Growth')
plt.ylabel('USD ($)')
plt.show()`

const mcpTools = "create_report execute_bash execute_python execute_sql load_file sandbox search_metadata show_table"

func stopIf(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mcpTestdata(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata/mcp", name))
	stopIf(t, err)
	return content
}

// mcpPython has the official client, and agent frameworks.
func mcpPython(t *testing.T) string {
	t.Helper()
	python, err := devtool.Venv(t.Context(), "mcp-python", string(mcpTestdata(t, "python.lock")), "mcp, pydantic_ai.mcp, pydantic_ai.models.openai")
	stopIf(t, err)
	return python
}

func TestOfficialMCPClientsGetAChartOverBothTransports(t *testing.T) {
	t.Parallel()
	python := mcpPython(t)
	installed, err := devtool.Toolchain().NPM(t.Context(), "mcp-npm", mcpTestdata(t, "package.json"), mcpTestdata(t, "package-lock.json"))
	stopIf(t, err)
	node, err := devtool.Toolchain().Node(t.Context())
	stopIf(t, err)
	dir := t.TempDir()
	stopIf(t, os.Symlink(filepath.Join(installed, "node_modules"), filepath.Join(dir, "node_modules")))
	stopIf(t, os.WriteFile(filepath.Join(dir, "client.mjs"), mcpTestdata(t, "client.mjs"), 0o600))
	url := servertest.Start(t, "").URL + "/mcp"

	for name, client := range map[string][]string{
		"Python":     {python, "testdata/mcp/client.py"},
		"TypeScript": {node.HostPath, filepath.Join(dir, "client.mjs")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), client[0], client[1], mcpBarChart, "glovebox", url)
			cmd.Env, cmd.Stderr = append(cleanEnvironment(), "GLOVEBOX_DATA_DIR="+t.TempDir(), "NO_PROXY=127.0.0.1"), t.Output()
			out, err := cmd.Output()
			stopIf(t, err)
			replies := json.NewDecoder(bytes.NewReader(out))
			for _, transport := range []string{"stdio", "HTTP"} {
				var got struct {
					Tools   []string
					Image   []byte
					Fetched string
				}
				stopIf(t, replies.Decode(&got))
				if strings.Join(got.Tools, " ") != mcpTools || hex.EncodeToString(got.Image) != got.Fetched {
					t.Errorf("%s: the tools are %v; the image has %d bytes, and its URL %d", transport, got.Tools, len(got.Image), len(got.Fetched)/2)
				}
				if blue := bluePixels(t, got.Image); blue < 10_000 {
					t.Errorf("%s: the chart has %d blue pixels", transport, blue)
				}
			}
		})
	}
}

func bluePixels(t *testing.T, content []byte) (n int) {
	t.Helper()
	picture, err := png.Decode(bytes.NewReader(content))
	stopIf(t, err)
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			if r, g, b, _ := picture.At(x, y).RGBA(); r == 0 && g == 0 && b == 0xffff {
				n++
			}
		}
	}
	return n
}

// startMCP runs `glovebox mcp` in dir, as a host would.
func startMCP(t *testing.T, dir string, variables []string, flags ...string) *sdk.ClientSession {
	t.Helper()
	cmd := exec.Command("glovebox", append([]string{"mcp"}, flags...)...)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	cmd.Env = append(append(cleanEnvironment(), "GLOVEBOX_DATA_DIR="+t.TempDir()), variables...)
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: cmd, TerminateDuration: time.Minute}, nil)
	stopIf(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func TestReportThroughMCPAlone(t *testing.T) {
	t.Parallel()
	t.Cleanup(browsertest.Close)
	dir := t.TempDir()
	stopIf(t, os.CopyFS(dir, os.DirFS("testdata/mcp/shop")))
	session := startMCP(t, dir, nil, "--config", "glovebox.toml", "--datasource", "shop=orders.csv",
		"--role", "rep", "--var", "rep=3", "--allow-dir", "uploads", "--out-dir", "out")
	call := func(tool, argument, value, want string) string {
		t.Helper()
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: map[string]any{argument: value}})
		stopIf(t, err)
		text := result.Content[0].(*sdk.TextContent).Text
		if !strings.Contains(text, want) || strings.Contains(text, "card") {
			t.Fatalf("%s answered\n%s\nwant %s, and nothing of cards", tool, text, want)
		}
		return text
	}
	call("search_metadata", "query", "north", `region string (e.g. "North")`)
	call("show_table", "table", "orders", "orders (3 rows)")
	call("load_file", "path", "targets.csv", "df_targets")
	call("execute_sql", "sql", "SELECT region, sum(amount) AS sold, target FROM orders JOIN df_targets USING (region) GROUP BY ALL ORDER BY 1", "| North | 300 | 250 |")
	call("execute_python", "code", `df = load_dataframe("df_1")`, "")
	call("execute_python", "code", `save_dataframe(df.assign(gap=df.sold - df.target), "Against target")`, "df_2")
	const report = `export default function Report() {
  return <div><h1>Against target</h1>{load_dataframe("NAME").map((r) => <p key={r.region}>{r.region} is at {r.gap}</p>)}</div>;
}`
	call("create_report", "code", strings.Replace(report, "NAME", "df_gaps", 1), "df_gaps")
	saved := filepath.Join(dir, "out", "against-target-1.html")
	call("create_report", "code", strings.Replace(report, "NAME", "df_2", 1), "Saved as "+saved)

	if err := session.Close(); err != nil {
		t.Errorf("it didn't exit cleanly when its input ended: %v", err)
	}
	page := browsertest.Open(t, "file://"+saved).Report()
	page.WaitText("North is at 50")
	page.WaitText("South is at -30")
}

func TestMCPAnswersWhileItInstalls(t *testing.T) {
	t.Parallel()
	var asked atomic.Bool
	finished := make(chan struct{})
	index := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		asked.Store(true)
		<-finished
	}))
	defer index.Close()
	defer close(finished)
	session := startMCP(t, "testdata/mcp/shop", []string{
		"GLOVEBOX_CACHE_DIR=" + t.TempDir(), "NO_PROXY=127.0.0.1",
		"PIP_INDEX_URL=" + index.URL, "UV_DEFAULT_INDEX=" + index.URL, "UV_INDEX_URL=" + index.URL, "UV_NO_CACHE=1",
	}, "--config", "glovebox.toml", "--datasource", "shop=orders.csv", "--role", "rep", "--var", "rep=3")
	servertest.Eventually(t, "the install is under way", asked.Load)
	listed, err := session.ListTools(t.Context(), nil)
	stopIf(t, err)
	if text, _ := json.Marshal(listed.Tools); !bytes.Contains(text, []byte("scikit-learn")) {
		t.Errorf("the tools don't say what is installed: %s", text)
	}
	stopIf(t, session.Close())
}
