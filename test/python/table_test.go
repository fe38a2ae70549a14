package python

import (
	"bytes"
	"cmp"
	"encoding/json"
	"image/png"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"glovebox/internal/engine"
	"glovebox/internal/testkit/enginetest"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

// example is some code and what should come of it. Fields left empty aren't
// checked, except that the run must succeed, with no images and a silent stderr.
type example struct {
	code      string
	arguments string // JSON; if set, main is called
	request   engine.Request

	status     engine.Status // error, if failure is set
	result     string        // JSON
	resultType string
	stdout     string // all of it
	stderr     string // part of it
	failure    string // the error's name
	message    string // part of it
	hint       string // part of it
	denied     string
	line       int
	images     int
	files      []string
}

type examples map[string]example

// run gives each example a sandbox of its own.
func (all examples) run(t *testing.T, sandbox engine.Sandbox) {
	t.Helper()
	rig := enginetest.Shared(t)
	for name, e := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			request := e.asRequest()
			if reflect.ValueOf(request.Sandbox).IsZero() {
				request.Sandbox = sandbox
			}
			e.check(t, rig.Run(t, request))
		})
	}
}

// inSession runs the examples one after another in a new session, which must keep its variables.
func inSession(t *testing.T, sandbox engine.Sandbox, steps ...example) (last *engine.Execution) {
	t.Helper()
	session := enginetest.Shared(t).Session(t, sandbox)
	for _, e := range steps {
		var err error
		if last, err = session.Run(t.Context(), e.asRequest()); err != nil {
			t.Fatal(err)
		}
		if e.check(t, last); last.Restarted {
			t.Fatalf("the session restarted at:\n%s", e.code)
		}
	}
	return last
}

func (e example) asRequest() engine.Request {
	request := e.request
	request.Code = strings.TrimPrefix(e.code, "\n")
	request.Timeout = cmp.Or(request.Timeout, engine.DefaultLimits().MaxTimeout)
	if e.arguments != "" {
		request.Arguments = json.RawMessage(e.arguments)
	}
	return request
}

func (e example) check(t *testing.T, x *engine.Execution) {
	t.Helper()
	want := func(ok bool, what string, got, want any) {
		t.Helper()
		if !ok {
			t.Errorf("%s is %.600v, want %v, from:\n%.300s", what, got, want, e.code)
		}
	}
	status := cmp.Or(e.status, engine.StatusOK)
	if e.failure != "" {
		status = engine.StatusError
	}
	failure := cmp.Or(x.Error, &engine.GuestError{})
	if x.Status != status {
		t.Fatalf("status is %s, want %s, from:\n%.300s\n%s\n%s", x.Status, status, e.code, failure.Traceback, x.Stderr)
	}
	want(e.result == "" || sameJSON(x.Result, []byte(e.result)), "result", string(x.Result), e.result)
	resultType, line := x.ResultType, *cmp.Or(failure.Line, new(0))
	want(e.resultType == "" || resultType == e.resultType, "result type", resultType, e.resultType)
	want(e.stdout == "" || x.Stdout == e.stdout, "stdout", x.Stdout, e.stdout)
	want(strings.Contains(x.Stderr, e.stderr) && (x.Stderr == "") == (e.stderr == ""), "stderr", x.Stderr, e.stderr)
	want(e.failure == "" || failure.Name == e.failure, "error", failure.Traceback, e.failure)
	want(strings.Contains(failure.Message, e.message), "message", failure.Message, e.message)
	want(strings.Contains(failure.Hint, e.hint), "hint", failure.Hint+" after "+failure.Message, e.hint)
	want(failure.Denied == e.denied, "denied", failure.Denied, e.denied)
	want(e.line == 0 || line == e.line, "line", line, e.line)
	want(!strings.Contains(failure.Traceback, "/opt/glovebox/guest"), "traceback", failure.Traceback, "no runner frames")
	want(len(x.Images) == e.images, "the number of images", len(x.Images), e.images)
	for _, image := range x.Images {
		_, err := png.Decode(bytes.NewReader(enginetest.Content(image)))
		want(err == nil, "an image", err, "a PNG")
	}
	names := []string{}
	for _, file := range x.Files {
		names = append(names, file.Name)
	}
	slices.Sort(names)
	want(e.files == nil || slices.Equal(names, e.files), "files", names, e.files)
}

// sameJSON compares numbers by their digits. Nothing at all is null.
func sameJSON(a, b []byte) bool {
	decode := func(data []byte) (value any) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if err := decoder.Decode(&value); err != nil && len(data) > 0 {
			return err
		}
		return value
	}
	return reflect.DeepEqual(decode(a), decode(b))
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
