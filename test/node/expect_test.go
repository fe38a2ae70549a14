package node

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"glovebox/internal/engine"
	"glovebox/internal/testkit/enginetest"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

// want is what an Execution must have. Its zero fields are not checked, but
// the status is ok unless there is an error or another status.
type want struct {
	status engine.Status
	result string // JSON
	kind   string // result_type
	stdout string
	silent bool   // no stdout at all
	error  string // part of "name: message"
	line   int
	denied string
	trace  string // part of the traceback
}

func (w want) check(t *testing.T, got *engine.Execution, err error) *engine.Execution {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	failure := cmp.Or(got.Error, &engine.GuestError{})
	status := cmp.Or(w.status, engine.StatusOK)
	if w.status == "" && w.error != "" {
		status = engine.StatusError
	}
	for aspect, holds := range map[string]bool{
		"status":        got.Status == status,
		"result":        w.result == "" || cmp.Or(string(got.Result), "null") == w.result,
		"result_type":   w.kind == "" || got.ResultType == w.kind,
		"stdout":        w.stdout == "" && !w.silent || got.Stdout == w.stdout,
		"error":         strings.Contains(failure.Name+": "+failure.Message, w.error),
		"line":          w.line == 0 || *cmp.Or(failure.Line, new(0)) == w.line,
		"denied":        w.denied == "" || failure.Denied == w.denied,
		"traceback":     strings.Contains(failure.Traceback, w.trace),
		"runner frames": !strings.Contains(failure.Traceback, "glovebox/javascript") && !strings.Contains(failure.Traceback, "glovebox/guest") && !strings.Contains(failure.Traceback, "$glovebox"),
		"restarted":     !got.Restarted || got.Status == engine.StatusOutOfMemory,
	} {
		if !holds {
			text, _ := json.Marshal(got)
			t.Fatalf("wrong %s: want %.400s\ngot %.2000s", aspect, fmt.Sprintf("%+v", w), text)
		}
	}
	return got
}

func (w want) run(t *testing.T, e *engine.Engine, r engine.Request) *engine.Execution {
	t.Helper()
	r.Language = cmp.Or(r.Language, engine.Node)
	got, err := e.Run(t.Context(), enginetest.Caller, r)
	return w.check(t, got, err)
}

// step is a request and what must come of it.
type step struct {
	engine.Request
	want
}

func cell(code string, w want) step { return step{engine.Request{Code: code}, w} }

func call(code, arguments string, w want) step {
	return step{engine.Request{Code: code, Arguments: json.RawMessage(arguments)}, w}
}

// runEach gives each step a sandbox of its own.
func runEach(t *testing.T, sandbox engine.Sandbox, steps map[string]step) {
	for name, s := range steps {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.Sandbox = sandbox
			s.run(t, enginetest.Shared(t).Engine, s.Request)
		})
	}
}

type session struct {
	*engine.Session
	t *testing.T
}

func open(t *testing.T, e *engine.Engine, sandbox engine.Sandbox) session {
	t.Helper()
	sandbox.Language = cmp.Or(sandbox.Language, engine.Node)
	s, err := e.CreateSession(t.Context(), enginetest.Caller, engine.SessionOptions{Sandbox: sandbox})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return session{s, t}
}

func openShared(t *testing.T, sandbox engine.Sandbox) session {
	t.Helper()
	t.Parallel()
	return open(t, enginetest.Shared(t).Engine, sandbox)
}

func (s session) do(steps ...step) (last *engine.Execution) {
	s.t.Helper()
	for _, step := range steps {
		got, err := s.Run(s.t.Context(), step.Request)
		last = step.check(s.t, got, err)
	}
	return last
}

// interrupt runs code, and interrupts it once it has printed something.
func (s session) interrupt(code string) {
	s.t.Helper()
	printed := sync.OnceFunc(func() { go s.Interrupt() })
	s.do(step{
		engine.Request{Code: code, Events: func(engine.Event) { printed() }},
		want{status: engine.StatusInterrupted},
	})
}
