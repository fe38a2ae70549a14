//go:build deploy

package deploy

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"glovebox/internal/config"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/devtool"
)

const testKey = "a-key-for-this-test-alone"

// service is what Compose makes of our files.
type service struct {
	Command     []string
	Environment map[string]string
	Healthcheck struct{ Test []string }
	Privileged  bool
	Ports       []any
	Volumes     []any
	Networks    map[string]any
	CapDrop     []string `json:"cap_drop"`
	SecurityOpt []string `json:"security_opt"`

	binds map[string]string // the host's folders, by their place in the container
}

// compose merges files as Compose does, and returns one service.
func compose(t *testing.T, name string, files ...string) service {
	t.Setenv("GLOVEBOX_SOURCE", testkit.Must(filepath.Abs("..")))
	t.Setenv("GLOVEBOX_API_KEY", testKey)
	t.Setenv("CODE_EXECUTION_API_KEY", testKey)
	argv := []string{devtool.Path(t, "docker-compose"), "--profile", "sandbox"}
	for _, file := range files {
		argv = append(argv, "--file", file)
	}
	var project struct{ Services map[string]service }
	check(t, json.Unmarshal([]byte(run(t, append(argv, "config", "--format", "json")...)), &project))
	if _, found := project.Services[name]; !found {
		t.Fatalf("want the service %s, got %v", name, project.Services)
	}
	return project.Services[name]
}

func ragflowService(t *testing.T) service {
	return compose(t, "sandbox-executor-manager", "testdata/ragflow.yaml", "compose/ragflow.yaml")
}

func difyService(t *testing.T) service {
	return compose(t, "sandbox", "testdata/dify.yaml", "compose/dify.yaml")
}

func TestOverridesTakePrivilegesAway(t *testing.T) {
	for _, s := range []service{ragflowService(t), difyService(t)} {
		_, onNetwork := s.Networks["product"]
		if s.Privileged || len(s.Ports)+len(s.Volumes) > 0 || s.Environment["DATABASE_PASSWORD"] != "" || !slices.Equal(s.CapDrop, []string{"ALL"}) || !onNetwork {
			t.Errorf("the merged service is %+v", s)
		}
	}
}

type project struct {
	Services map[string]service
	Networks map[string]struct{ Internal bool }
}

// followManual runs the manual's commands for a product, beside a stand-in for its
// Compose file and its .env, and returns what `up` would start.
func followManual(t *testing.T, product, env string) (p project) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata")))
	write(t, filepath.Join(dir, ".env"), env)
	t.Setenv("GLOVEBOX_SOURCE", testkit.Must(filepath.Abs("..")))
	t.Setenv("COMPOSE", devtool.Path(t, "docker-compose"))
	t.Setenv("PRODUCT", filepath.Join(dir, product+".yaml"))
	override := "/compose/" + product + ".yaml"
	steps := strings.Split(example(t, override), "\n\n")
	script := `cd "${PRODUCT%/*}"; docker() { "$COMPOSE" -f "$PRODUCT" "${@:4:$#-5}" config --format json; }` + "\n" +
		steps[slices.IndexFunc(steps, func(step string) bool { return strings.Contains(step, override) })]
	check(t, json.Unmarshal([]byte(run(t, "bash", "-ec", script)), &p))
	return p
}

func TestRAGFlowStartsBesideItsSandbox(t *testing.T) {
	if started := followManual(t, "ragflow", "COMPOSE_PROFILES=cpu").Services; len(started) != 2 {
		t.Errorf("only %v would start", slices.Collect(maps.Keys(started)))
	}
}

func TestDifysSandboxHasAWayOutOnlyForListedHosts(t *testing.T) {
	for _, hosts := range []string{"", "api.example.com"} {
		p := followManual(t, "dify", "CODE_EXECUTION_API_KEY=key\nGLOVEBOX_ALLOW_HOSTS="+hosts)
		s := p.Services["sandbox"]
		wayOut := slices.ContainsFunc(slices.Collect(maps.Keys(s.Networks)), func(name string) bool { return !p.Networks[name].Internal })
		if s.Environment["GLOVEBOX_ALLOW_HOSTS"] != hosts || wayOut != (hosts != "") {
			t.Errorf("with %q listed, the service is %+v", hosts, s)
		}
	}
}

func TestLibreChatGetsAnInterpreter(t *testing.T) {
	services := followManual(t, "librechat", "").Services
	api, ours := services["api"], services["glovebox"]
	if api.Environment["HOST"] == "" || api.Environment["LIBRECHAT_CODE_BASEURL"] == "" || len(api.Networks) != 2 || len(ours.Networks) != 1 || len(ours.Ports) > 0 {
		t.Errorf("the services are %+v", services)
	}
	file := testkit.Must(os.ReadFile(filepath.Join("container", filepath.Base(ours.Command[2]))))
	settings := testkit.Must(config.Parse("", file, func(name string) string { return ours.Environment[name] }))
	if !testkit.Must(settings.ServerOptions()).LibreChat.Enabled() {
		t.Error("the server has no key for LibreChat's tokens")
	}
}
