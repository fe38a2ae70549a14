package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"glovebox/internal/testkit/devtool"
	"glovebox/internal/testkit/manualtest"
	"glovebox/internal/testkit/modeltest"
	"glovebox/internal/testkit/servertest"
)

// unrun are the pages whose examples are only checked to be shell, with the reasons.
var unrun = map[string]string{
	"deployment":   "they take Docker, systemd or a cluster; make test-deploy tries them",
	"operations":   "TestThreeReplicas has its settings for nginx",
	"performance":  "they are the benchmarks",
	"security":     "they are the long tests",
	"storage":      "they are diagrams",
	"architecture": "they are diagrams",
}

// Each page runs in an empty directory, after testdata/manual/common.sh and the
// script of its own name there, which supply what the page takes for granted.
func TestTheManualsExamples(t *testing.T) {
	t.Parallel()
	root := manualtest.Root(t)
	preludes := filepath.Join(root, "cmd/glovebox/testdata/manual")
	python := devtool.Path(t, "python")

	shop := t.TempDir()
	mustRun(t, shop, python, filepath.Join(preludes, "shop.py"))
	settings := strings.ReplaceAll(manualtest.Read(t, "datasources").Blocks("toml")[0], "sqlite:", "sqlite:"+shop+"/")
	stopIf(t, os.WriteFile(filepath.Join(shop, "shop.toml"), []byte(settings), 0o600))
	// With no pool, nothing starts a second Pyodide. An empty folder stands for its CDN.
	model := manualsModel(t)
	server := servertest.Start(t, settings, "GLOVEBOX_LLM_BASE_URL="+model+"/v1", "GLOVEBOX_LLM_MODEL=scripted",
		"GLOVEBOX_POOL_SIZE=0", "GLOVEBOX_PACKAGES_PYODIDE_URL="+t.TempDir())
	address := strings.TrimPrefix(server.URL, "http://")
	addresses := strings.NewReplacer("127.0.0.1:9385", address, "localhost:9385", address, "localhost:5300", address,
		"http://127.0.0.1:11434", model)

	for _, page := range manualtest.Pages(t) {
		t.Run(page.Name, func(t *testing.T) {
			t.Parallel()
			script := addresses.Replace(page.Script())
			if unrun[page.Name] != "" {
				mustRun(t, root, "bash", "-n", "-c", script)
				return
			}
			own, err := os.ReadFile(filepath.Join(preludes, page.Name+".sh"))
			if !errors.Is(err, fs.ErrNotExist) {
				stopIf(t, err)
			}
			bash := exec.CommandContext(t.Context(), "bash", "-c", ". \"$PRELUDES/common.sh\"\n"+string(own)+script+"finally")
			bash.Dir = t.TempDir()
			bash.Env = append(cleanEnvironment(), "no_proxy=*", "GLOVEBOX_URL="+server.URL, "GLOVEBOX_DATA_DIR="+t.TempDir(),
				"GLOVEBOX_POOL_SIZE=0", "REPOSITORY="+root, "PRELUDES="+preludes, "SHOP="+shop, "PYTHON="+python)
			if page.Name == "packages" {
				bash.Env = append(bash.Env, "GLOVEBOX_CACHE_DIR="+cacheWithoutPackages(t))
			}
			if page.Name == "data-chat" {
				bash.Env = append(bash.Env, "PYTHON="+mcpPython(t))
			}
			output, err := bash.CombinedOutput()
			if err = errors.Join(err, page.Check(string(output))); err != nil {
				t.Errorf("%v:\n%s", err, output)
			}
		})
	}
}

// manualsModel answers the questions that the manual asks, and returns its URL.
func manualsModel(t *testing.T) string {
	model := modeltest.Start()
	t.Cleanup(model.Close)
	report := modeltest.Say(`<code>export default () => <h1>Answer {load_dataframe("df_1")[0].n}</h1></code>`)
	model.Script("How did sales do by month?", modeltest.Use(modeltest.SQL("select sum(amount) as n from sales")), report)
	model.Script("Who buys most?", modeltest.Use(modeltest.SQL("select count(*) as n from Customer")), report)
	model.Script("Which region sold most?",
		modeltest.Use(modeltest.Python("by_region = load_dataframe('df_sales').groupby('region').revenue.sum(); by_region.plot.bar(); by_region.idxmax()")),
		repeatResult("%s sold most. ![Revenue by region](chart-1)"))
	model.Script("And which least?", modeltest.Use(modeltest.Python("by_region.idxmin()")), repeatResult("%s sold least."))
	return model.URL
}

// repeatResult has the model say what its last cell returned, so that an answer shows that the cell worked.
func repeatResult(format string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // it is in memory
		result := "Nothing"
		for _, match := range regexp.MustCompile(`Result: (\w+)`).FindAllSubmatch(body, -1) {
			result = string(match[1])
		}
		modeltest.Say(fmt.Sprintf(format, result))(w, r)
	}
}

func mustRun(t *testing.T, dir string, argv ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", argv[0], err, output)
	}
}
