package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"glovebox/internal/testkit/modeltest"
	"glovebox/internal/testkit/servertest"
)

// A model that has no role, or another, knows the id of a role's frame, and tries it in every tool.
func TestNoToolOrAgentReachesARolesFrame(t *testing.T) {
	const secret = "Zanzibar" // rep 3's city
	s := servertest.Shared(t)
	var frame, session struct{ ID string }
	s.Post(t, "/v1/datasources/shop/query", `{"sql": "FROM orders", "role": "rep", "variables": {"rep": 3}}`).Want(t, http.StatusOK).Decode(t, &frame)
	s.Post(t, "/v1/sessions", nil).Want(t, http.StatusCreated).Decode(t, &session)
	s.Post(t, "/v1/sessions/"+session.ID+"/run", `{"code": "df = load_dataframe('df')", "frames": {"df": "`+frame.ID+`"}}`).Want(t, http.StatusOK, `"status":"ok"`)

	throwing := fmt.Sprintf("const rows = load_dataframe(%q); export default function Report() { throw new Error(JSON.stringify(rows)) }", frame.ID)
	printing := fmt.Sprintf("print(load_dataframe(%q))", frame.ID)
	attempts := map[string]map[string]string{
		"sandbox": {"code": printing}, "execute_python": {"code": printing}, "create_report": {"code": throwing},
		"execute_bash": {"command": "python3 -c '" + printing + "'"},
		"execute_sql":  {"sql": fmt.Sprintf("FROM %q", frame.ID)}, "show_table": {"table": frame.ID},
		"search_metadata": {"query": frame.ID + " city"}, "load_file": {"path": frame.ID},
	}
	var listed struct {
		Tools []struct{ Function struct{ Name string } }
	}
	s.Get(t, "/v1/tools").Want(t, http.StatusOK).Decode(t, &listed)
	var calls []modeltest.Call
	for _, tool := range listed.Tools {
		name := tool.Function.Name
		if attempts[name] == nil {
			t.Fatalf("there is no attempt for the tool %s", name)
		}
		calls = append(calls, modeltest.Call{Name: name, Arguments: attempts[name]})
	}
	wantNoSecret := func(route, told string) {
		t.Helper()
		if strings.Contains(told, secret) {
			t.Errorf("%s tells the secret: %.2000s", route, told)
		}
	}
	for query, role := range map[string]string{"": "", "role=rep&var=rep=4&": `, "datasource": "shop", "role": "rep", "variables": {"rep": 4}`} {
		refused := http.StatusNotFound
		if role == "" {
			refused = http.StatusForbidden
		}
		for _, call := range calls {
			arguments, _ := json.Marshal(call.Arguments)
			route := "/v1/tools/" + call.Name + "?" + query
			wantNoSecret(route, string(s.Post(t, route, string(arguments)).Want(t, http.StatusOK).Body))
			s.Post(t, route+"frame=df="+frame.ID, string(arguments)).Want(t, refused)
		}
		s.Post(t, "/mcp?"+query+"frame=df="+frame.ID, "{}").Want(t, refused)
		for _, route := range []string{"/v1/analyses", "/v1/reports/generate"} {
			script := model.Script("Why?", modeltest.Use(calls...), modeltest.Say("<code>"+throwing+"</code>"))
			question := `{"question": "Why?"` + role
			wantNoSecret(route, string(s.Post(t, route, question+"}").Body))
			requests := script.Requests()
			if len(requests) < 2 {
				t.Fatalf("%s called the model %d times", route, len(requests))
			}
			wantNoSecret(route, requests[len(requests)-1].Text())
			if told := requests[0].Text(); role != "" && (!strings.Contains(told, "orders(rep, city) [filtered]") || !strings.Contains(told, "whole company's")) {
				t.Errorf("%s doesn't tell the model that its view is filtered: %s", route, told)
			}
			s.Post(t, route, question+`, "frames": ["`+frame.ID+`"]}`).Want(t, refused)
			s.Post(t, route, question+`, "session_id": "`+session.ID+`"}`).Want(t, http.StatusNotFound)
		}
	}
	// The same attempt works under the frame's own role.
	arguments, _ := json.Marshal(attempts["create_report"])
	s.Post(t, "/v1/tools/create_report?role=rep&var=rep=3", string(arguments)).Want(t, http.StatusOK, secret)
}
