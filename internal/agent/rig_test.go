package agent_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"glovebox/internal/agent"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/browsertest"
	"glovebox/internal/testkit/modeltest"
	"glovebox/internal/testkit/servertest"
)

const settings = `
[datasources.shop]
files = ["%[1]s/sales.csv", "%[1]s/regions.csv"]

[roles.owner]
allow = ["shop.*.*"]

[roles.manager]
allow = ["shop.sales.*", "shop.regions.*"]
deny = ["shop.regions.manager_email"]

[[roles.manager.rows]]
column = "shop.sales.region_id"
op = "="
variable = "region"
`

// model is the shared server's.
var model *modeltest.Server

func TestMain(m *testing.M) {
	model = modeltest.Start()
	servertest.Configure(fmt.Sprintf(settings, testkit.Must(filepath.Abs("testdata"))) + model.Config() + "max_repairs = 2")
	servertest.Main(m, browsertest.Close, model.Close)
}

// rig is a server whose model is scripted.
type rig struct {
	servertest.Client
	model *modeltest.Server
}

func shared(t *testing.T) rig { return rig{servertest.Shared(t).Client, model} }

// run runs each test as a tenant of its own, on the one server.
func (r rig) run(t *testing.T, tests map[string]func(*testing.T, rig)) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, rig{r.As("", strings.ReplaceAll(name, " ", "-")), r.model})
		})
	}
}

// script sets the replies to the question that ask sends.
func (r rig) script(t *testing.T, replies ...http.HandlerFunc) *modeltest.Script {
	return r.model.Script(t.Name(), replies...)
}

type fields = map[string]any

// ask sends the test's name as the question, unless request has one.
func (r rig) ask(t *testing.T, path string, request fields) servertest.Reply {
	t.Helper()
	if _, given := request["question"]; !given {
		request["question"] = t.Name()
	}
	return r.Post(t, path, request)
}

func (r rig) analyze(t *testing.T, request fields) (analysis agent.Analysis) {
	t.Helper()
	r.ask(t, "/v1/analyses", request).Want(t, http.StatusOK).Decode(t, &analysis)
	return analysis
}

func (r rig) upload(t *testing.T, name, content string) (id string) {
	t.Helper()
	var imported struct{ Frames []struct{ ID string } }
	r.Post(t, "/v1/frames?name="+name, content).Want(t, http.StatusCreated).Decode(t, &imported)
	return imported.Frames[0].ID
}

// outline returns steps as "tool:failed model:ok".
func outline(steps []agent.Step) string {
	words := make([]string, len(steps))
	for i, step := range steps {
		words[i] = step.Kind + ":" + step.Status
	}
	return strings.Join(words, " ")
}

// events returns a stream's steps, and the name and data of its last event.
func events(t *testing.T, reply servertest.Reply) (steps []agent.Step, last string, data servertest.Reply) {
	t.Helper()
	for block := range strings.SplitSeq(string(reply.Want(t, http.StatusOK).Body), "\n\n") {
		name, text, isEvent := strings.Cut(strings.TrimPrefix(block, "event: "), "\ndata: ")
		if !isEvent {
			continue
		}
		last, data = name, servertest.Reply{Status: http.StatusOK, Body: []byte(text)}
		if name == "step" {
			steps = append(steps, agent.Step{})
			if err := json.Unmarshal(data.Body, &steps[len(steps)-1]); err != nil {
				t.Fatal(err)
			}
		}
	}
	return steps, last, data
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func wantNoText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%s", part, text)
		}
	}
}
