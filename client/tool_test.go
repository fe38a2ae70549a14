package client_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"glovebox/client"
	"glovebox/internal/testkit"
)

var double = client.NewTool("double", func(_ context.Context, in struct{ N int64 }) (int64, error) {
	if in.N < 0 {
		return 0, errors.New("negative")
	}
	return 2 * in.N, nil
})

func TestRunAnswersTools(t *testing.T) {
	c := connect(t)
	var streamed strings.Builder
	for _, r := range []client.Request{{}, {Stdout: &streamed}} {
		r.Tools, r.Code = []client.Tool{double}, `
import asyncio
print(double(n=2**61 + 1))
print(*await asyncio.gather(double(n=0), double(n=-1), double(m=1), return_exceptions=True), sep="|")`
		const want = "4611686018427387906\n0|negative|wrong arguments for double: json: unknown field \"m\"\n"
		if run := testkit.Must(c.Run(t.Context(), r)); run.Stdout != want || r.Stdout != nil && streamed.String() != want {
			t.Errorf("it streamed %q, and gave %+v", &streamed, run)
		}
	}
}

func TestAToolsPanicIsAnErrorInTheCode(t *testing.T) {
	pick := client.NewTool("pick", func(_ context.Context, in struct{ N int }) (string, error) { return []string{"a"}[in.N], nil })
	run := testkit.Must(connect(t).Run(t.Context(), client.Request{Tools: []client.Tool{pick}, Code: `
import asyncio
print(*await asyncio.gather(pick(n=0), pick(n=1), return_exceptions=True))`}))
	if !strings.HasPrefix(run.Stdout, "a pick panicked: runtime error: index out of range") {
		t.Errorf("got %+v", run)
	}
}

func TestGivingUpFreesTheSession(t *testing.T) {
	session := testkit.Must(connect(t).NewSession(t.Context(), client.SessionOptions{}))
	ctx, cancel := context.WithCancel(t.Context())
	leave := client.Tool{Name: "leave", Call: func(context.Context, client.ToolCall) (any, error) { cancel(); return 1, nil }}
	if _, err := session.Run(ctx, client.Request{Code: "leave()", Tools: []client.Tool{leave}}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if testkit.Must(session.Info(t.Context())).Busy {
		t.Error("the run is still waiting")
	}

	stop := client.Tool{Name: "stop", Call: func(ctx context.Context, _ client.ToolCall) (any, error) {
		err := session.Interrupt(ctx)
		testkit.Must(session.Run(ctx, client.Request{Code: "1"})) // which waits for the end of this run
		return nil, err
	}}
	if run := testkit.Must(session.Run(t.Context(), client.Request{Code: "stop()", Tools: []client.Tool{stop}})); run.Status != client.StatusInterrupted {
		t.Errorf("got %+v", run)
	}
}

func TestBackgroundRuns(t *testing.T) {
	c, ctx := connect(t), t.Context()
	request := client.Request{Code: "print('a')\ndouble(n=double(n=1))", Tools: []client.Tool{double}}
	run := c.Background(testkit.Must(c.Start(ctx, request)).ID)
	first := testkit.Must(run.Poll(ctx, time.Hour))
	testkit.Must(run.Answer(ctx, []client.ToolResult{{ID: first.Calls[0].ID, Value: 21}}, 0))
	var replayed strings.Builder
	if x := testkit.Must(run.Follow(ctx, client.Handlers{Stdout: &replayed, Tools: request.Tools})); string(x.Result) != "42" || replayed.String() != "a\n" {
		t.Errorf("it replayed %q, and gave %+v", &replayed, x)
	}

	run = testkit.Must(c.Start(ctx, client.Request{Code: "import time; time.sleep(500)", Timeout: 10 * time.Minute}))
	if err := run.Cancel(ctx); err != nil || testkit.Must(run.Poll(ctx, 0)).Execution.Status != client.StatusInterrupted {
		t.Errorf("cancelling gave %v", err)
	}
	_, err := c.Background("run_none").Follow(ctx, client.Handlers{})
	wantProblem(t, err, http.StatusNotFound, "no such run")
}

func TestTheServerDescribesItself(t *testing.T) {
	c, ctx := connect(t), t.Context()
	if info := testkit.Must(c.Info(ctx)); !info.Isolation.Seccomp || info.Limits["tool_wait_ms"] != 300_000 {
		t.Errorf("got %+v", info)
	}
	source := testkit.Must(c.Datasources(ctx))[0].Name
	name := testkit.Must(c.Tables(ctx, source, client.Role{})).Tables[0].Name
	column := testkit.Must(c.Table(ctx, source, name, client.Role{})).Columns[0].Name
	if found := testkit.Must(c.Search(ctx, source, column, client.Role{})); name != "sales" || found[0].Table != name {
		t.Errorf("a search of %s for %q found %+v", name, column, found)
	}
	tool := testkit.Must(c.ModelTools(ctx))[0].Function.Name
	if reply := testkit.Must(c.CallModelTool(ctx, tool, `{"code": `, client.ModelToolOptions{})); !reply.IsError || !strings.Contains(reply.Text, "JSON") {
		t.Errorf("%s gave %+v", tool, reply)
	}
}
