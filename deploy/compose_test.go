//go:build deploy

package deploy

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"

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

// compose merges files as Compose does, and returns the one service in them.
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
	if _, found := project.Services[name]; !found || len(project.Services) != 1 {
		t.Fatalf("want just the service %s, got %v", name, project.Services)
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
