//go:build deploy

package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/devtool"
	"glovebox/internal/testkit/manualtest"
)

// example returns the shell example of the deployment page that has those words.
func example(t *testing.T, words string) string {
	for _, text := range manualtest.Read(t, "deployment").Blocks("sh") {
		if strings.Contains(text, words) {
			return text
		}
	}
	t.Fatalf("the manual has no example with %s", words)
	return ""
}

// dockerRun reads the manual's `docker run` that has a flag, as Docker would.
func dockerRun(t *testing.T, flag string) service {
	words := strings.Fields(run(t, "bash", "-ec", "docker() { echo \"${@:2}\"; }\n"+example(t, "docker run "+flag)))
	s := service{Environment: map[string]string{}, binds: map[string]string{}}
	for ; words[0] != "glovebox"; words = words[1:] {
		switch value := words[1]; words[0] {
		case "--detach", "--interactive", "--rm":
			continue
		case "--publish", "--stop-timeout":
		case "--cap-drop":
			s.CapDrop = append(s.CapDrop, value)
		case "--env":
			s.Environment[value] = testKey
		case "--security-opt":
			if _, file, found := strings.Cut(value, "deploy/"); found {
				value = "seccomp=" + testkit.Must(filepath.Abs(file))
			}
			s.SecurityOpt = append(s.SecurityOpt, strings.Replace(value, "no-new-privileges", "no-new-privileges:true", 1))
		case "--volume":
			_, place, _ := strings.Cut(value, ":")
			s.binds[place] = t.TempDir()
			check(t, os.Chmod(s.binds[place], 0o777))
		default:
			t.Fatalf("this test does not know %s", words[0])
		}
		words = words[1:]
	}
	if len(words) > 1 {
		s.Command = words[1:]
	}
	return s
}

func tryManualsServer(t *testing.T, i image, composed service) {
	s := dockerRun(t, "--detach")
	s.Healthcheck = composed.Healthcheck
	wantText(t, i.serve(t, s)("--oauth2-bearer", testKey, "--json", `{"code": "6 * 7"}`, "localhost:9385/v1/run"), `"result":42`)
}

func tryManualsMCP(t *testing.T, i image) {
	s := dockerRun(t, "--interactive")
	write(t, filepath.Join(s.binds["/data:ro"], "sales.csv"), "month,amount\nJan,40\nFeb,2\n")
	argv := slices.Concat(i.runc(t, s))
	server := exec.Command(argv[0], argv[1:]...)
	server.Stderr = t.Output()
	host := testkit.Must(sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: server}, nil))
	defer host.Close()
	for _, call := range []*sdk.CallToolParams{
		{Name: "load_file", Arguments: object{"path": "/data/sales.csv"}},
		{Name: "execute_python", Arguments: object{"code": "load_dataframe('df_sales').plot.bar()"}},
	} {
		if result := testkit.Must(host.CallTool(t.Context(), call)); result.IsError {
			t.Fatalf("%s gave %v", call.Name, result.StructuredContent)
		}
	}
	testkit.Must(os.Stat(filepath.Join(s.binds["/out"], "chart-1.png")))
}

// TestContainer builds the image, so here docker does nothing.
func tryManualsChart(t *testing.T, k kubernetes) {
	t.Chdir("..")
	t.Setenv("KUBECONFIG", k.kubeconfig)
	t.Setenv("KUBECACHEDIR", t.TempDir())
	t.Setenv("HELM", devtool.Path(t, "helm"))
	t.Setenv("KUBECTL", devtool.Path(t, "kubectl"))
	wantText(t, run(t, "bash", "-ec", `
		docker() { :; }
		helm() { "$HELM" "$@"; }
		kubectl() { "$KUBECTL" "$@"; }
		example_yaml() { helm upgrade glovebox deploy/helm/glovebox --reuse-values --values -; }
		`+manualtest.Read(t, "deployment").Section("Kubernetes").Script()+`
		kubectl get statefulset glovebox --output yaml
		helm uninstall glovebox`), "localhostProfile: glovebox-container", "value: sandbox-data")
}
