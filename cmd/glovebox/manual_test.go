package main

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"glovebox/internal/testkit/devtool"
	"glovebox/internal/testkit/manualtest"
	"glovebox/internal/testkit/modeltest"
	"glovebox/internal/testkit/servertest"
)

// unrun are the pages whose examples are only checked to be shell, with the reasons.
var unrun = map[string]string{
	"deployment":   "they take Docker or systemd; make test-deploy tries the same settings",
	"kubernetes":   "they take a cluster; make test-deploy runs them against an API server",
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
	server := servertest.Start(t, settings, "GLOVEBOX_POOL_SIZE=0", "GLOVEBOX_PACKAGES_PYODIDE_URL="+t.TempDir())
	address := strings.TrimPrefix(server.URL, "http://")
	addresses := strings.NewReplacer("127.0.0.1:9385", address, "localhost:9385", address, "localhost:5300", address,
		"http://127.0.0.1:11434", manualsModel(t))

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
	return model.URL
}

func mustRun(t *testing.T, dir string, argv ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", argv[0], err, output)
	}
}
