package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"glovebox/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

type headers http.Header

func (h headers) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	maps.Copy(r.Header, h)
	return http.DefaultTransport.RoundTrip(r)
}

type host struct{ *sdk.ClientSession }

type arguments = map[string]any

func connect(t *testing.T, c servertest.Client, query string) host {
	t.Helper()
	return connectAs(t, "test", c, query)
}

func connectAs(t *testing.T, name string, c servertest.Client, query string) host {
	t.Helper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: name}, nil).Connect(t.Context(),
		&sdk.StreamableClientTransport{Endpoint: c.URL + "/mcp" + query, HTTPClient: &http.Client{Transport: headers(c.Header)}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return host{session}
}

func (h host) call(t *testing.T, tool string, a arguments, failed bool, texts ...string) *sdk.CallToolResult {
	t.Helper()
	result, err := h.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: a})
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range texts {
		if result.IsError != failed || !strings.Contains(textOf(result), text) {
			t.Errorf("%s %v answered (failed: %v)\n%.1000s\nwant %q", tool, a, result.IsError, textOf(result), text)
		}
	}
	return result
}

func (h host) succeeds(t *testing.T, tool string, a arguments, texts ...string) *sdk.CallToolResult {
	t.Helper()
	return h.call(t, tool, a, false, texts...)
}

func (h host) fails(t *testing.T, tool string, a arguments, texts ...string) *sdk.CallToolResult {
	t.Helper()
	return h.call(t, tool, a, true, texts...)
}

func (h host) description(t *testing.T, name string) string {
	t.Helper()
	for tool, err := range h.Tools(t.Context(), nil) {
		if err == nil && tool.Name == name {
			return tool.Description
		}
	}
	t.Fatalf("there is no tool %s", name)
	return ""
}

func textOf(result *sdk.CallToolResult) string { return result.Content[0].(*sdk.TextContent).Text }

func code(text string) arguments { return arguments{"code": text} }

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestSandboxIsCleanAndStrict(t *testing.T) {
	t.Parallel()
	h := connect(t, servertest.Shared(t).Client, "")
	h.succeeds(t, "sandbox", code("kept = 6\nprint('working')\nkept * 7"), "working", "42")
	h.fails(t, "sandbox", code("kept"), "NameError")
	h.fails(t, "sandbox", code("open('notes.txt', 'w')"), "strict")
	h.succeeds(t, "sandbox", arguments{"code": "const n: number = 2 ** 10; n", "language": "ts"}, "1024")
	h.fails(t, "sandbox", arguments{"code": "1", "language": "cobol"}, "unknown language")
	h.fails(t, "sandbox", arguments{"code": "1", "install": []string{"made-up-package"}}, "glovebox packages add")
	h.fails(t, "sandbox", nil, `"code" is missing`)
	if text := h.description(t, "sandbox"); !strings.Contains(text, "Blocked: writing files") || !strings.Contains(text, "pandas") || len(text) > 2048 {
		t.Errorf("the description has %d bytes: %s", len(text), text)
	}
}

func TestMuchOutputIsTrimmed(t *testing.T) {
	t.Parallel()
	result := connect(t, servertest.Shared(t).Client, "").succeeds(t, "sandbox", code(`from PIL import Image
for n in range(12):
    Image.new("L", (4, 4), n).show()
print("first", "x" * 1_000_000, "last")`), "first", "trimmed", "last", "2 of the images are given only as URLs")
	urls := result.StructuredContent.(map[string]any)["image_urls"].([]any)
	if whole, _ := json.Marshal(result); len(whole) > 30_000 || len(result.Content) != 11 || len(urls) != 12 {
		t.Errorf("the result has %d bytes, %d parts and %d URLs", len(whole), len(result.Content), len(urls))
	}
}

func TestOperatorMayLoosenThePolicy(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "[mcp]\npolicy = 'standard'")
	h := connect(t, s.Client, "")
	result := h.succeeds(t, "sandbox", code("open('notes.txt', 'w').write('kept')"), "notes.txt: http")
	file := result.StructuredContent.(map[string]any)["files"].([]any)[0].(map[string]any)
	s.Get(t, file["url"].(string)).Want(t, http.StatusOK, "kept")
	if text := h.description(t, "sandbox"); strings.Contains(text, "Blocked: writing") {
		t.Errorf("the description is %s", text)
	}

	// With nothing else on this server, its engine shows what a client leaves behind.
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = h.CallTool(ctx, &sdk.CallToolParams{Name: "sandbox", Arguments: code("import time; time.sleep(600)")})
	}()
	servertest.Eventually(t, "the code runs", func() bool { return s.Engine.Stats().Running == 1 })
	cancel()
	servertest.Eventually(t, "the code is stopped", func() bool { return s.Engine.Stats().Running == 0 })
	h.succeeds(t, "execute_python", code("1 + 1"), "2")
	h.Close()
	servertest.Eventually(t, "the session ends with its client", func() bool { return s.Engine.Stats().Sessions == 0 })
}

func TestEachConnectionAndTenantHasItsOwnWorkspace(t *testing.T) {
	t.Parallel()
	s := servertest.Shared(t)
	ours, theirs := s.As("", "ours"), s.As("", "theirs")
	h := connect(t, ours, "")
	h.succeeds(t, "execute_python", code("kept = 'our own'"), "printed nothing")
	h.succeeds(t, "execute_bash", arguments{"command": "echo shared > a.txt"}, "Wrote a.txt")
	h.succeeds(t, "execute_python", code("kept, open('a.txt').read()"), "our own", "shared")
	connect(t, ours, "").fails(t, "execute_python", code("kept"), "NameError")

	made := h.succeeds(t, "execute_sql", arguments{"sql": "SELECT 1 AS n"}, "df_1")
	frame := made.StructuredContent.(map[string]any)["frames"].([]any)[0].(map[string]any)["id"].(string)
	ours.Get(t, "/v1/frames/"+frame).Want(t, http.StatusOK)
	theirs.Get(t, "/v1/frames/"+frame).Want(t, http.StatusNotFound)
	theirs.Post(t, "/v1/tools/show_table?frame=df_x="+frame, "").Want(t, http.StatusNotFound)

	inSession := func(c servertest.Client) servertest.Reply {
		return c.With("Mcp-Session-Id", h.ID()).With("Accept", "application/json, text/event-stream").
			Post(t, "/mcp", `{"jsonrpc": "2.0", "id": "x", "method": "tools/call", "params": {"name": "execute_python", "arguments": {"code": "kept"}}}`)
	}
	inSession(theirs).Want(t, http.StatusNotFound)
	theirs.Post(t, "/v1/tools/execute_python?workspace="+h.ID(), code("kept")).Want(t, http.StatusNotFound)
	inSession(ours).Want(t, http.StatusOK, "our own")
	ours.Do(t, http.MethodDelete, "/v1/tenants/ours", nil).Want(t, http.StatusNoContent)
	inSession(ours).Want(t, http.StatusNotFound)
}

func TestKeysAndRoles(t *testing.T) {
	t.Parallel()
	orders := filepath.Join(t.TempDir(), "orders.csv")
	write(t, orders, "rep,amount\n3,10\n4,77\n")
	s := servertest.Start(t, `
		datasources.shop.files = ["`+orders+`"]
		roles.rep = { allow = ["shop.*"], rows = [{ column = "shop.orders.rep", op = "=", variable = "rep" }] }
		keys.backend.key_env = "BACKEND"
		keys.three = { key_env = "THREE", role = "rep", variables = { rep = 3 } }`, "BACKEND=backend-key", "THREE=three-key")
	backend, three := s.As("backend-key", ""), s.As("three-key", "")
	s.Post(t, "/mcp", "{}").Want(t, http.StatusUnauthorized)
	three.Post(t, "/mcp?var=rep=4", "{}").Want(t, http.StatusForbidden, "pinned")
	backend.Post(t, "/mcp?role=rep", "{}").Want(t, http.StatusUnprocessableEntity, "needs the variable")

	orderTable := arguments{"table": "orders"}
	pinned := connect(t, three, "")
	connect(t, backend, "").fails(t, "show_table", orderTable, "no table")
	connect(t, backend, "?role=rep&var=rep=4").succeeds(t, "show_table", orderTable, "amount integer (e.g. 77)")
	pinned.succeeds(t, "show_table", orderTable, "amount integer (e.g. 10)")
}

func TestToolsFindATableAmongSeveralDatasources(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir+"/orders.csv", "amount\n10\n")
	write(t, dir+"/cities.csv", "city,people\nParis,77\n")
	h := connect(t, servertest.Start(t, `
		datasources.east.files = ["`+dir+`/orders.csv"]
		datasources.west.files = ["`+dir+`/orders.csv", "`+dir+`/cities.csv"]`).Client, "")
	h.succeeds(t, "search_metadata", arguments{"query": "Paris"}, "cities (in the datasource west)")
	h.succeeds(t, "show_table", arguments{"table": "west.cities"}, "people integer")
	h.fails(t, "execute_sql", arguments{"sql": "SELECT * FROM orders"}, "east or west")
	made := h.succeeds(t, "execute_sql", arguments{"sql": "SELECT people FROM cities"}, "77")

	id := made.StructuredContent.(map[string]any)["frames"].([]any)[0].(map[string]any)["id"].(string)
	h.succeeds(t, "execute_sql", arguments{"sql": "SELECT people + amount FROM orders, " + id, "datasource": "east"}, "87")
}

func TestPlainFunctionCalling(t *testing.T) {
	t.Parallel()
	s := servertest.Shared(t)
	var listed struct {
		Tools []struct {
			Type     string
			Function struct {
				Name, Description string
				Parameters        struct{ Type string }
			}
		}
	}
	s.Get(t, "/v1/tools").Want(t, http.StatusOK).Decode(t, &listed)
	h := connect(t, s.Client, "")
	for _, tool := range listed.Tools {
		if f := tool.Function; tool.Type != "function" || f.Parameters.Type != "object" || f.Description != h.description(t, f.Name) {
			t.Errorf("%+v differs from MCP's", tool)
		}
	}
	if len(listed.Tools) != 8 {
		t.Errorf("there are %d tools", len(listed.Tools))
	}

	var reply struct{ Workspace string }
	s.Post(t, "/v1/tools/sandbox", `{"code": "6 *`).Want(t, http.StatusOK, `"is_error":true`, "not valid JSON")
	if s.Post(t, "/v1/tools/sandbox", code("6 * 7")).Want(t, http.StatusOK, "42").Decode(t, &reply); reply.Workspace != "" {
		t.Error("a call that left nothing behind kept a workspace")
	}
	s.Post(t, "/v1/tools/execute_python", code("n = 41")).Want(t, http.StatusOK).Decode(t, &reply)
	again := "/v1/tools/execute_python?workspace=" + reply.Workspace
	s.Post(t, again, code("n + 1")).Want(t, http.StatusOK, "Result: 42")
	s.Post(t, again+"&role=other", code("n")).Want(t, http.StatusForbidden)
	s.Do(t, http.MethodDelete, "/v1/workspaces/"+reply.Workspace, nil).Want(t, http.StatusNoContent)
	s.Post(t, again, code("n")).Want(t, http.StatusNotFound)
	s.Post(t, "/v1/tools/shell", code("ls")).Want(t, http.StatusNotFound)
}
