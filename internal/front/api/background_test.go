package api_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"glovebox/client"
	"glovebox/internal/testkit/servertest"
)

func withTools(code string, more ...any) map[string]any {
	request := map[string]any{"code": code, "tools": []any{map[string]any{"name": "ask"}}}
	for i := 0; i < len(more); i += 2 {
		request[more[i].(string)] = more[i+1]
	}
	return request
}

// waiting starts a run, and returns its path and its first calls.
func waiting(t *testing.T, c servertest.Client, path string, request any) (string, []client.ToolCall) {
	t.Helper()
	var run client.Progress
	c.Post(t, path, request).Want(t, http.StatusOK, `"status":"waiting"`, `"expires_at"`).Decode(t, &run)
	return "/v1/runs/" + run.RunID, run.Calls
}

func inBackground(t *testing.T, c servertest.Client, path, code string, more ...any) string {
	t.Helper()
	reply := c.Post(t, path, withTools(code, append(more, "background", true)...)).Want(t, http.StatusAccepted, `"status":"running"`)
	return reply.Header.Get("Location")
}

func answer(call client.ToolCall, value string) string {
	return fmt.Sprintf(`{"results": [{"id": %q, "value": %s}]}`, call.ID, value)
}

// eventNames reads a stream to its end.
func eventNames(t *testing.T, c servertest.Client, method, path string, body any) (names string, last client.Progress) {
	t.Helper()
	var list []string
	for line := range strings.Lines(string(c.With("Accept", "text/event-stream").Do(t, method, path, body).Want(t, http.StatusOK).Body)) {
		if name, found := strings.CutPrefix(line, "event: "); found && (len(list) == 0 || list[len(list)-1] != strings.TrimSpace(name)) {
			list = append(list, strings.TrimSpace(name))
		} else if data, found := strings.CutPrefix(line, "data: "); found {
			if err := json.Unmarshal([]byte(data), &last); err != nil {
				t.Fatal(err)
			}
		}
	}
	return strings.Join(list, " "), last
}

func TestABackgroundRunOutlivesItsClients(t *testing.T) {
	c := servertest.Shared(t).As("", t.Name())
	session := newSession(t, c, nil)
	run := inBackground(t, c, session+"/run", `
import os, time
from PIL import Image
print("first")
Image.new("RGB", (2, 2)).show()
while not os.path.exists("go"):
    time.sleep(0.01)
n = 1
"x" * 100_000`, "inline", true)
	next := inBackground(t, c, session+"/run", "n + 1")

	response := c.With("Accept", "text/event-stream").Open(t, http.MethodGet, run, nil)
	var image client.Asset
	events{bufio.NewReader(response.Body)}.await(t, "image", &image)
	response.Body.Close()
	c.Get(t, run+"?wait_ms=20").Want(t, http.StatusOK, `"status":"running"`)
	c.Post(t, run+"/results", `{"results": []}`).Want(t, http.StatusConflict, "not waiting")
	for _, method := range []string{http.MethodGet, http.MethodDelete} {
		c.As("", "another").Do(t, method, run, nil).Want(t, http.StatusNotFound, "no such run")
	}

	c.Do(t, http.MethodPut, session+"/files/go", "").Want(t, http.StatusCreated)
	c.Get(t, next+"?wait_ms=600000").Want(t, http.StatusOK, `"result":2`, `"restarted":false`)
	names, last := eventNames(t, c, http.MethodGet, run, nil)
	if x := last.Execution; names != "stdout image display execution" || x.Stdout != "first\n" || len(x.Result) != 100_002 ||
		len(image.Content) == 0 || string(x.Images[0].Content) != string(image.Content) || x.Displays[0].Text("image/png") != image.ID {
		t.Errorf("the replay was %s, and then %.300v", names, x)
	}
	c.Do(t, http.MethodDelete, run, nil).Want(t, http.StatusNoContent)
	c.Get(t, run).Want(t, http.StatusNotFound)
}

func TestCancellingKeepsWhatWasDone(t *testing.T) {
	c := servertest.Shared(t).As("", t.Name())
	session := newSession(t, c, nil)
	run, calls := waiting(t, c, session+"/run", withTools("kept = 1\nprint('so far')\ntry:\n    ask()\nexcept Exception:\n    kept = 2"))
	queued := inBackground(t, c, session+"/run", "kept = 3")
	for _, path := range []string{queued, run} {
		c.Do(t, http.MethodDelete, path, nil).Want(t, http.StatusNoContent)
	}
	c.Get(t, queued).Want(t, http.StatusOK, `"status":"interrupted"`, "before it began")
	c.Get(t, run).Want(t, http.StatusOK, `"status":"interrupted"`, `"stdout":"so far\n"`, `"line":4`)
	c.Post(t, run+"/results", answer(calls[0], "1")).Want(t, http.StatusConflict, "has ended")
	c.Post(t, session+"/run", cell("kept")).Want(t, http.StatusOK, `"result":1`)

	run, _ = waiting(t, c, session+"/run", withTools("ask()"))
	c.Do(t, http.MethodDelete, session, nil).Want(t, http.StatusNoContent)
	servertest.Eventually(t, "the run has ended with its session", func() bool {
		return strings.Contains(string(c.Get(t, run).Body), "no session")
	})

	run, _ = waiting(t, c, "/v1/run", withTools("ask()"))
	c.Do(t, http.MethodDelete, "/v1/tenants/"+t.Name(), nil).Want(t, http.StatusNoContent)
	c.Get(t, run).Want(t, http.StatusNotFound)
}

func TestResultsMustMatchTheCalls(t *testing.T) {
	c := servertest.Shared(t).As("", t.Name())
	run, calls := waiting(t, c, "/v1/run", withTools(`
import asyncio
both = await asyncio.gather(ask(n=10**30), ask(), return_exceptions=True)
[both[0] + 1, repr(both[1]), ask()]`))
	if len(calls) != 2 || string(calls[0].Arguments) != `{"n":1000000000000000000000000000000}` {
		t.Fatalf("the calls are %s", calls)
	}
	results := func(format string) string {
		return strings.NewReplacer("A", calls[0].ID, "B", calls[1].ID).Replace(`{"results": [` + format + `]}`)
	}
	for given, cause := range map[string]string{
		``:                                      "answers 0 of 2",
		`{"id": "A"}`:                           "lacks",
		`{"id": "A"}, {"id": "A"}`:              "twice",
		`{"id": "A"}, {"id": "B"}, {"id": "c"}`: "not a call",
		`{"id": "A"}, {"id": "B", "result": 1}`: "unknown field",
		`{"id": "A"}, {"id": "B", "value": 0, "error": ""}`: "both",
	} {
		c.Post(t, run+"/results", results(given)).Want(t, http.StatusUnprocessableEntity, cause)
	}
	right := results(`{"id": "B", "error": "no \"such\" thing"}, {"id": "A", "value": 123456789012345678901234567890}`)
	c.As("", "another").Post(t, run+"/results", right).Want(t, http.StatusNotFound)
	c.Get(t, run+"?wait=1").Want(t, http.StatusUnprocessableEntity, "wait_ms")
	c.Get(t, run+"?wait_ms=600000").Want(t, http.StatusOK, calls[1].ID)

	var second client.Progress
	c.Post(t, run+"/results", right).Want(t, http.StatusOK, `"status":"waiting"`).Decode(t, &second)
	c.Post(t, run+"/results", right).Want(t, http.StatusConflict, "has been answered")
	const result = `"result":[123456789012345678901234567891,"ToolError('no \"such\" thing')",null]`
	c.Post(t, run+"/results", fmt.Sprintf(`{"results": [{"id": %q}]}`, second.Calls[0].ID)).Want(t, http.StatusOK, result)
	c.Get(t, run).Want(t, http.StatusOK, result) // for a client that lost that reply
}

func TestAStreamWithToolsHasEachEventOnce(t *testing.T) {
	c := servertest.Shared(t).Client
	names, at := eventNames(t, c, http.MethodPost, "/v1/run", withTools("import sys\nprint('a')\nprint(ask(), file=sys.stderr)"))
	run := "/v1/runs/" + at.RunID
	later, end := eventNames(t, c, http.MethodPost, run+"/results", answer(at.Calls[0], `"b"`))
	replayed, _ := eventNames(t, c, http.MethodGet, run, nil)
	if got := names + "|" + later + "|" + replayed; got != "stdout waiting|stderr execution|stdout stderr execution" || end.Execution.Stderr != "b\n" {
		t.Errorf("the events were %s, and then %+v", got, end.Execution)
	}
}

func TestBadBackgroundRequestsAreRefusedAtOnce(t *testing.T) {
	s := servertest.Shared(t)
	for fields, cause := range map[string]string{
		`"tools": [{"name": " "}]`:                      "needs a name",
		`"tools": [{"name": "a"}, {"name": "a"}]`:       "twice",
		`"tools": [{"name": "a-b"}, {"name": "a.b"}]`:   "both be the function a_b",
		`"tools": [{"name": "a", "parameters": "any"}]`: "JSON Schema",
		`"atomic": true`:                                "session",
	} {
		s.Post(t, "/v1/run", `{"code": "1", "background": true, `+fields+`}`).Want(t, http.StatusUnprocessableEntity, cause)
	}
	s.Post(t, "/v1/run", `{"code": "1", "background": true, "frames": {"df": "none"}}`).Want(t, http.StatusNotFound, "frame")
	s.Post(t, "/v1/run", `{"code": "1", "background": true, "files": [{"name": "a", "asset": "none"}]}`).Want(t, http.StatusNotFound, "files")
}

func TestWaitingRunsAndTheirResultsAreBounded(t *testing.T) {
	s := servertest.Start(t, "[limits]\nconcurrency = 1\ntenant_runs = 2\nresults_size = '1MiB'")
	c := s.As("", "busy")
	first, calls := waiting(t, c, "/v1/run", withTools("'x' * ask()"))
	second, _ := waiting(t, c, "/v1/run", withTools("ask()"))
	c.Post(t, "/v1/run", withTools("1")).Want(t, http.StatusTooManyRequests, "limits.tenant_runs")
	c.Post(t, "/v1/run", cell("1")).Want(t, http.StatusOK) // neither has the one place
	if stats := s.Engine.Stats(); stats.Waiting != 2 || stats.SessionMemoryBytes < 2<<20 {
		t.Errorf("while two wait: %+v", stats)
	}

	c.Post(t, first+"/results?wait_ms=0", answer(calls[0], "0")).Want(t, http.StatusOK)
	c.Get(t, first+"?wait_ms=600000").Want(t, http.StatusOK, `"result":""`)
	c.Do(t, http.MethodDelete, second, nil).Want(t, http.StatusNoContent)
	large := inBackground(t, c, "/v1/run", "'x' * 600_000")
	servertest.Eventually(t, "all have ended", func() bool { return s.Engine.Stats().Background == 0 })
	// Only a result that has been read makes room.
	c.Post(t, "/v1/run", withTools("1")).Want(t, http.StatusTooManyRequests, "limits.results_size")
	s.As("", "another").Post(t, "/v1/run", withTools("1")).Want(t, http.StatusOK)
	c.Get(t, large).Want(t, http.StatusOK, strings.Repeat("x", 600_000))
	c.Post(t, "/v1/run", withTools("1")).Want(t, http.StatusOK)
	c.Get(t, large).Want(t, http.StatusNotFound)
	c.Do(t, http.MethodDelete, second, nil).Want(t, http.StatusNoContent)
	if stats := s.Engine.Stats(); stats.Running+stats.Waiting != 0 || stats.SessionMemoryBytes+stats.KeptBytes != 0 {
		t.Errorf("afterwards: %+v", stats)
	}
}

func TestAFormsFileIsTakenOutOfItsEnvelope(t *testing.T) {
	c := servertest.Shared(t).As("", t.Name())
	file := newSession(t, c, nil) + "/files/a.csv"
	part := func(disposition, content string) string {
		return "--edge\r\nContent-Disposition: form-data; " + disposition + "\r\n\r\n" + content + "\r\n"
	}
	field, upload, end := part(`name="note"`, "x"), part(`name="file"; filename="b.csv"`, "a,b\r\n1,2"), "--edge--\r\n"
	form := c.With("Content-Type", "multipart/form-data; boundary=edge")
	form.Do(t, http.MethodPut, file, field+upload+field+end).Want(t, http.StatusCreated, `"size":8`)
	for body, cause := range map[string]string{
		field + end: "has no file", upload + upload + end: "more than one file", upload[:len(upload)-4]: "not the multipart form", "a,b": "not the multipart form",
	} {
		form.Do(t, http.MethodPut, file, io.MultiReader(strings.NewReader(body))).Want(t, http.StatusUnprocessableEntity, cause)
	}
	if got := c.Get(t, file).Body; string(got) != "a,b\r\n1,2" {
		t.Errorf("the file is %q", got)
	}
}
