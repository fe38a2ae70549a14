// Package sdk_test installs the Python and TypeScript clients outside the
// checkout, as users get them, and runs them against a real server.
package sdk_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/modeltest"
	"glovebox/internal/testkit/servertest"
)

const key = "a-key-for-the-clients"

const settings = `
[keys.sdk]
key_env = "SDK_KEY"

[limits]
upload = "4MiB"

[datasources.shop]
files = [%[1]q]

[datasources.regional]
files = [%[1]q]

[roles.rep]
allow = ["regional.*"]
rows = [{ column = "regional.sales.region", op = "in", variable = "regions" }]
`

var (
	model   *modeltest.Server
	scratch string // holds the installed clients
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "glovebox-sdk-"); err != nil {
		log.Fatal(err)
	}
	model = modeltest.Start()
	sales := testkit.Must(filepath.Abs("python/tests/sales.csv"))
	servertest.Configure(fmt.Sprintf(settings, sales)+model.Config(), "SDK_KEY="+key)
	servertest.Main(m, model.Close, func() { _ = os.RemoveAll(scratch) })
}

// scriptAgents answers the questions that a client's tests ask, each of which ends in its name.
func scriptAgents(name string) {
	const report = `<code>export default () => <h1>Total {load_dataframe("df_1")[0].total}</h1></code>`
	model.Script("Report "+name, modeltest.Use(modeltest.SQL("select sum(n) as total from df_n")), modeltest.Say(report))
	for _, question := range []string{"Analyse ", "Analyse here "} {
		model.Script(question+name, modeltest.Use(modeltest.Python("total = load_dataframe('df_n').n.sum()")), modeltest.Say("It is **6**."))
	}
	for _, question := range []string{"Double it ", "Double it here "} {
		model.Script(question+name, modeltest.Use(modeltest.Python("print(2 * total)")), modeltest.Say("12"))
	}
	model.Script("Vague "+name, modeltest.Say("Which year?"), modeltest.CutOff("It fell"), modeltest.Say("It rose."))
}

// reach returns the variables by which a client finds the server.
func reach(t *testing.T) []string {
	return []string{"GLOVEBOX_URL=" + servertest.Shared(t).URL, "GLOVEBOX_API_KEY=" + key}
}

// run returns what a program printed, and fails the test if it fails.
func run(t *testing.T, dir string, env []string, argv ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, slices.Concat(os.Environ(), env)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", argv[0], err, output)
	}
	return string(output)
}

// installation is a client that the first test to need it installs.
type installation struct {
	name    string
	install func(t *testing.T, dir string)

	mu   sync.Mutex
	done bool
}

func (i *installation) dir(t *testing.T) string {
	i.mu.Lock()
	defer i.mu.Unlock()
	dir := filepath.Join(scratch, i.name)
	if !i.done {
		stopIf(t, errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)))
		i.install(t, dir)
		i.done = true
	}
	return dir
}

func stopIf(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
