package api_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"glovebox/client"
	"glovebox/internal/testkit/servertest"
)

func execute(t *testing.T, c servertest.Client, path string, request any) (run client.Execution) {
	t.Helper()
	c.Post(t, path, request).Want(t, http.StatusOK).Decode(t, &run)
	return run
}

func cell(code string) map[string]any { return map[string]any{"code": code} }

func TestAnExecutionHasEveryField(t *testing.T) {
	servertest.Shared(t).Post(t, "/v1/run", cell("x = 1")).Want(t, http.StatusOK,
		`"status":"ok"`, `"result":null`, `"stdout":""`, `"stderr":""`, `"truncated":false`, `"error":null`,
		`"images":[]`, `"files":[]`, `"frames":[]`, `"warnings":[]`, `"usage":{"wall_ms":`)
}

func TestValuesPassThroughUntouched(t *testing.T) {
	const value = `{"z":123456789012345678901234567890,"a":[1.5,"<&>"]}`
	servertest.Shared(t).Post(t, "/v1/run", `{"code": "def main(v): return [v, w]", "arguments": {"v": `+value+`}, "variables": {"w": `+value+`}}`).
		Want(t, http.StatusOK, `"result":[`+value+`,`+value+`]`)
}

func TestInputsReachTheCode(t *testing.T) {
	run := execute(t, servertest.Shared(t).Client, "/v1/run", `{
		"code": "import os\nopen('copy', 'w').write(open('in/a.txt').read() + os.environ['SUFFIX'])", "language": "PY", "arguments": null,
		"env": {"SUFFIX": "!"}, "files": [{"name": "in/a.txt", "content_b64": "aGk="}], "inline": true}`)
	if len(run.Files) != 1 || string(run.Files[0].Content) != "hi!" {
		t.Errorf("got %+v", run)
	}
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	s := servertest.Shared(t)
	for fields, cause := range map[string]string{
		`"language": "cobol"`:                            "unknown language",
		`"mode": "script"`:                               "unknown mode",
		`"policy": "loose"`:                              "unknown policy",
		`"timeout": 5`:                                   `unknown field \"timeout\"`,
		`"timeout_ms": 0`:                                "timeout_ms must be positive",
		`"timeout_ms": 600001`:                           "ceiling",
		`"timeout_ms": 18446744073710`:                   "ceiling", // as nanoseconds, this wraps to under a second
		`"memory_mb": 4097`:                              "ceiling",
		`"memory_mb": "1g"`:                              "memory_mb: expected an integer",
		`"arguments": [1]`:                               "arguments must be",
		`"files": [{"name": "a", "content_b64": "!"}]`:   "not valid base64",
		`"files": [{"name": "../a", "content_b64": ""}]`: "../a",
	} {
		reply := s.Post(t, "/v1/run", `{"code": "1", `+fields+`}`).Want(t, http.StatusUnprocessableEntity, cause)
		if got := reply.Header.Get("Content-Type"); got != "application/problem+json" {
			t.Errorf("the type is %s", got)
		}
	}
	s.Post(t, "/v1/run", `{}`).Want(t, http.StatusUnprocessableEntity, "code is required")
	s.Post(t, "/v1/run", cell(strings.Repeat("#", 4<<20+1))).Want(t, http.StatusRequestEntityTooLarge, "limit")
	s.With("Accept", "text/event-stream").Post(t, "/v1/run", `{"code": "1", "memory_mb": 4097}`).Want(t, http.StatusUnprocessableEntity)
}

// events reads a stream one event at a time.
type events struct{ lines *bufio.Reader }

func stream(t *testing.T, c servertest.Client, path string, request any) (events, io.Closer) {
	t.Helper()
	response := c.With("Accept", "text/event-stream").Open(t, http.MethodPost, path, request)
	t.Cleanup(func() { response.Body.Close() })
	if got := response.Header.Get("Content-Type"); got != "text/event-stream" {
		t.Fatalf("the reply is %s, of type %s", response.Status, got)
	}
	return events{bufio.NewReader(response.Body)}, response.Body
}

// await passes over other events until one has that name.
func (e events) await(t *testing.T, name string, data any) {
	t.Helper()
	for found := false; ; {
		line, err := e.lines.ReadString('\n')
		if err != nil {
			t.Fatalf("no %s event: %v", name, err)
		}
		if found {
			if err := json.Unmarshal([]byte(strings.TrimPrefix(line, "data: ")), data); err != nil {
				t.Fatal(err)
			}
			return
		}
		found = line == "event: "+name+"\n"
	}
}

func TestEventsArriveWhileTheCodeRuns(t *testing.T) {
	s := servertest.Shared(t)
	session := newSession(t, s.Client, nil)
	// The code can't finish until the test has seen its output and its image.
	flow, _ := stream(t, s.Client, session+"/run", cell(`
import os, time
from PIL import Image
print("first")
Image.new("RGB", (2, 2)).show()
while not os.path.exists("go"):
    time.sleep(0.01)
"last"`))
	var text struct{ Text string }
	var image client.Asset
	var run client.Execution
	flow.await(t, "stdout", &text)
	flow.await(t, "image", &image)
	s.Get(t, image.URL).Want(t, http.StatusOK, "\x89PNG")
	s.Do(t, http.MethodPut, session+"/files/go", "").Want(t, http.StatusCreated)
	flow.await(t, "execution", &run)
	if !strings.HasPrefix(text.Text, "first") || run.Stdout != "first\n" || string(run.Result) != `"last"` || len(run.Images) != 1 {
		t.Errorf("got %q, then %+v", text.Text, run)
	}
}

func TestAFullQueueRefusesAndAHangUpFreesIt(t *testing.T) {
	s := servertest.Start(t, "[limits]\nconcurrency = 1\nqueue = 0")
	_, connection := stream(t, s.Client, "/v1/run", `{"code": "import time; print(flush=True); time.sleep(500)", "timeout_ms": 600000}`)
	if reply := s.Post(t, "/v1/run", cell("1")).Want(t, http.StatusTooManyRequests); reply.Header.Get("Retry-After") == "" {
		t.Error("a 429 has no Retry-After")
	}
	connection.Close()
	servertest.Eventually(t, "the next run is served", func() bool { return s.Post(t, "/v1/run", cell("1")).Status == http.StatusOK })
}
