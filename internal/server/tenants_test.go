package server_test

import (
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"glovebox/client"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
	"glovebox/internal/testkit/servertest"
)

const twoKeys = `
[[listen]]
address = "127.0.0.1:0"
[[listen]]
address = "127.0.0.1:0"
routes = ["ragflow", "asktable", "dify"]
open = true
[keys.one]
key_env = "ONE"
[keys.two]
key_env = "TWO"
`

// populate gives a tenant of the key "one" one of everything, and returns the ids
// by the path that they follow.
func populate(t *testing.T, s *servertest.Server, tenant string) map[string]string {
	t.Helper()
	c := s.As("first", tenant)
	var session struct{ ID string }
	var executor struct {
		ID string `json:"executor_id"`
	}
	var run client.Execution
	c.Post(t, "/v1/sessions", nil).Want(t, http.StatusCreated).Decode(t, &session)
	c.Post(t, "/python/executor", `{"packages": []}`).Want(t, http.StatusCreated).Decode(t, &executor)
	c.Post(t, "/v1/sessions/"+session.ID+"/run", `{"code": "import pandas; open('file', 'w').write('x'); save_dataframe(pandas.DataFrame({'a': [1]}), 'A')"}`).
		Want(t, http.StatusOK, `"status":"ok"`).Decode(t, &run)
	var tool struct{ Workspace string }
	c.Post(t, "/v1/tools/execute_python", `{"code": "1"}`).Want(t, http.StatusOK).Decode(t, &tool)
	mcp := c.With("Accept", "application/json, text/event-stream").
		Post(t, "/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}}`).Want(t, http.StatusOK)
	owner := store.Caller{Owner: store.Owner{Key: "one", Tenant: tenant}}
	report, err := s.Store.PutReport(t.Context(), owner, store.Report{}, strings.NewReader("<p>"))
	if err != nil {
		t.Fatal(err)
	}
	var e2b struct{ SandboxID, SnapshotID string }
	c.Post(t, "/sandboxes", nil).Want(t, http.StatusCreated).Decode(t, &e2b)
	c.Post(t, "/sandboxes/"+e2b.SandboxID+"/snapshots", nil).Want(t, http.StatusCreated).Decode(t, &e2b)
	return map[string]string{
		"/sandboxes/": e2b.SandboxID, "/v2/sandboxes/": e2b.SandboxID, "/templates/": e2b.SnapshotID,
		"/v1/sessions/": session.ID, "/python/executor/": executor.ID, "/v1/workspaces/": tool.Workspace,
		"/v1/frames/": run.Frames[0].ID, "/v1/assets/": run.Files[0].ID, "/v1/reports/": report.ID,
		"/mcp": mcp.Header.Get("Mcp-Session-Id"),
	}
}

// walk sends a request to every route that takes a key. Those with an id get one of ids.
func walk(t *testing.T, s *servertest.Server, ids map[string]string, visit func(route httpkit.Route, method, path string, body any)) {
	t.Helper()
	for _, door := range s.Doors() {
		for _, route := range door.Routes {
			method, path, found := strings.Cut(route.Pattern, " ")
			if !found {
				method, path = http.MethodPost, route.Pattern
			}
			prefix, _, hasID := strings.Cut(path, "{id}")
			if hasID && ids[prefix] == "" && prefix != "/v1/tenants/" {
				t.Fatalf("populate makes nothing for %s", route.Pattern)
			}
			var body any
			if method == http.MethodPost || method == http.MethodPut {
				body = `{"code": "1"}`
			}
			if !route.Public && route.Credential == nil {
				path = strings.NewReplacer("tenants/{id}", "tenants/other", "{id}", ids[prefix], "{path...}", "file", "{name}", "any").Replace(path)
				visit(route, method, path, body)
			}
		}
	}
}

// wantNothingOutsideThePath names ids in each body, query and header that takes one.
func wantNothingOutsideThePath(t *testing.T, stranger servertest.Client, ids map[string]string) {
	t.Helper()
	frame := ids["/v1/frames/"]
	frames := `"frames": {"df": "` + frame + `"}`
	for _, request := range [][2]string{
		{"/v1/run", `{"code": "1", ` + frames + `}`},
		{"/v1/datasources/shop/query", `{"sql": "select * from df", ` + frames + `}`},
		{"/v1/analyses", `{"question": "Why?", ` + frames + `}`},
		{"/v1/analyses", `{"question": "Why?", "session_id": "` + ids["/v1/sessions/"] + `"}`},
		{"/v1/analyses", `{"question": "Why?", "workspace": "` + ids["/v1/workspaces/"] + `"}`},
		{"/v1/reports/generate", `{"question": "Why?", "workspace": "` + ids["/v1/workspaces/"] + `"}`},
		{"/v1/workspaces", `{` + frames + `}`},
		{"/v1/reports/generate", `{"question": "Why?", "frames": ["` + frame + `"]}`},
		{"/v1/tools/show_table?workspace=" + ids["/v1/workspaces/"], "{}"},
		{"/v1/tools/show_table?frame=df=" + frame, "{}"},
		{"/mcp?frame=df=" + frame, "{}"},
	} {
		stranger.Post(t, request[0], request[1]).Want(t, http.StatusNotFound)
	}
	for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
		stranger.With("Mcp-Session-Id", ids["/mcp"]).Do(t, method, "/mcp", nil).Want(t, http.StatusNotFound)
	}
}

func TestATenantOfAnyNameCanBeRemoved(t *testing.T) {
	s := servertest.Shared(t)
	for _, tenant := range []string{"https://id.example/acme", "a/../b", "50% ?#"} {
		c := s.As("", tenant)
		session := c.Post(t, "/v1/sessions", nil).Want(t, http.StatusCreated).Header.Get("Location")
		c.Do(t, http.MethodPut, session+"/files/"+url.PathEscape("../file"), "x").Want(t, http.StatusUnprocessableEntity)
		s.Do(t, http.MethodDelete, "/v1/tenants/"+url.PathEscape(tenant), nil).Want(t, http.StatusNoContent)
		c.Get(t, session).Want(t, http.StatusNotFound)
	}
}

func TestNobodyReachesAnothersThings(t *testing.T) {
	sales, err := filepath.Abs("../../examples/sales.csv")
	if err != nil {
		t.Fatal(err)
	}
	s := servertest.Start(t, twoKeys+model.Config()+"[datasources.shop]\nfiles = ['"+sales+"']", "ONE=first", "TWO=second")
	ids := populate(t, s, "acme")
	strangers := map[string]servertest.Client{
		"another tenant": s.As("first", "other"), "no tenant": s.As("first", ""), "another key": s.As("second", "acme"),
		"an open listener": servertest.Client{URL: s.URLs()[1]}.As("first", "acme"),
	}
	walk(t, s, ids, func(route httpkit.Route, method, path string, body any) {
		t.Run(route.Pattern, func(t *testing.T) {
			s.As("", "acme").Do(t, method, path, body).Want(t, http.StatusUnauthorized)
			s.As("first", "acme").With("Origin", "https://page.example").Do(t, method, path, body).Want(t, http.StatusForbidden)
			named := strings.Contains(route.Pattern, "{id}") && !strings.Contains(path, "tenants")
			if route.Pattern == "PUT /v1/workspaces/{id}" {
				return // that makes the stranger one of its own, which the tests of workspaces try
			}
			for who, stranger := range strangers {
				if named {
					stranger.Do(t, method, path, body).Want(t, http.StatusNotFound)
				} else if method == http.MethodGet {
					listing := string(stranger.Get(t, path).Body)
					for _, id := range ids {
						if strings.Contains(listing, id) {
							t.Errorf("%s sees %s", who, id)
						}
					}
				}
			}
		})
	})
	for _, stranger := range strangers {
		wantNothingOutsideThePath(t, stranger, ids)
	}
	s.As("first", "other").Do(t, http.MethodDelete, "/v1/tenants/acme", nil).Want(t, http.StatusForbidden)
	s.As("second", "").Do(t, http.MethodDelete, "/v1/tenants/acme", nil).Want(t, http.StatusNoContent)

	expectAll := func(tenant string, ids map[string]string, status int) {
		t.Helper()
		for prefix, id := range ids {
			switch c := s.As("first", tenant); prefix {
			case "/python/executor/":
				c.Post(t, prefix+id+"/code", `{"code": "1"}`).Want(t, status)
			case "/v1/workspaces/", "/mcp":
				c.Post(t, "/v1/tools/show_table?workspace="+id, "{}").Want(t, status)
			case "/v2/sandboxes/":
				c.Post(t, prefix+id+"/connect", nil).Want(t, status)
			case "/templates/":
				if listed := strings.Contains(string(c.Get(t, "/snapshots").Body), id); listed != (status == http.StatusOK) {
					t.Errorf("the snapshot of %s is listed: %v", tenant, listed)
				}
			default:
				c.Get(t, prefix+id).Want(t, status)
			}
		}
	}
	// The owner has lost nothing by all that, and then loses all, and alone.
	expectAll("acme", ids, http.StatusOK)
	neighbours := populate(t, s, "acme2")
	s.As("first", "").Do(t, http.MethodDelete, "/v1/tenants/acme", nil).Want(t, http.StatusNoContent)
	expectAll("acme", ids, http.StatusNotFound)
	expectAll("acme2", neighbours, http.StatusOK)
}
