package api_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"glovebox/internal/testkit/servertest"
)

func TestInfoSaysWhatIsInForce(t *testing.T) {
	s := servertest.Start(t, "cgroups = 'off'\npolicy = 'strict'\n[limits]\nmax_timeout = '1m'")
	execute(t, s.Client, "/v1/run", cell("1"))
	s.Get(t, "/v1/info").Want(t, http.StatusOK,
		`"seccomp":true`, `"limits":"fallback"`, `"degraded":"cgroups are turned off`, `"policy":"strict"`, `"max_timeout_ms":60000`, `"pandas":"3.`)
}

func TestOpenAPIDescribesEveryRoute(t *testing.T) {
	s := servertest.Shared(t)
	var document struct {
		Paths      map[string]map[string]struct{ OperationID string }
		Components struct {
			Schemas map[string]struct {
				Required   []string
				Properties map[string]map[string]any
			}
		}
	}
	reply := s.Get(t, "/openapi.json").Want(t, http.StatusOK)
	reply.Decode(t, &document)
	for _, door := range s.Doors() {
		for _, route := range door.Routes {
			method, path, _ := strings.Cut(strings.ReplaceAll(route.Pattern, "...", ""), " ")
			if door.Name == "api" && strings.HasPrefix(path, "/v1/") && document.Paths[path][strings.ToLower(method)].OperationID == "" {
				t.Errorf("%s is not described", route.Pattern)
			}
		}
	}
	schemas := document.Components.Schemas
	for _, reference := range regexp.MustCompile(`"#/components/schemas/(\w+)"`).FindAllStringSubmatch(string(reply.Body), -1) {
		if _, defined := schemas[reference[1]]; !defined {
			t.Errorf("the schema %s is not defined", reference[1])
		}
	}
	if request := schemas["RunRequest"]; strings.Join(request.Required, " ") != "code" || request.Properties["language"] == nil {
		t.Errorf("a run's request is %+v", request)
	}
	for schema, embedded := range map[string]string{"ReportRequest": "theme", "GenerateRequest": "question", "GenerateReply": "url"} {
		if schemas[schema].Properties[embedded] == nil {
			t.Errorf("%s lacks %s", schema, embedded)
		}
	}
	// A generated client must accept the null that every successful run has here.
	if schemas["Execution"].Properties["error"]["anyOf"] == nil {
		t.Errorf("an Execution's error is %v", schemas["Execution"].Properties["error"])
	}
}
