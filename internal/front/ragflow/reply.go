package ragflow

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"glovebox/internal/engine"
	"glovebox/internal/httpkit"
)

// reply serves three generations of RAGFlow's client, none of which says which
// it is or looks at Status:
//
//	v0.20–0.22  fails if Stderr is set; calls eval on Stdout, in its own process
//	v0.23–0.24  fails if Stderr is set; reads Stdout as JSON, then as a Python literal
//	v0.25 on    fails if Stderr is set and all else is empty; takes Result
//
// So Stdout is only ever a literal that we wrote, and what the code printed goes in Logs.
type reply struct {
	Status                 string     `json:"status"`
	Stdout                 string     `json:"stdout"`
	Stderr                 string     `json:"stderr"`
	ExitCode               int        `json:"exit_code"`
	Detail                 *string    `json:"detail"`
	TimeUsedMS             *float64   `json:"time_used_ms"`
	MemoryUsedKB           *int64     `json:"memory_used_kb"`
	ResourceLimitType      *string    `json:"resource_limit_type"`
	UnauthorizedAccessType *string    `json:"unauthorized_access_type"`
	RuntimeErrorType       *string    `json:"runtime_error_type"`
	Artifacts              []artifact `json:"artifacts"`
	Result                 *result    `json:"result"`
	Logs                   string     `json:"logs"`
}

type result struct {
	Present bool            `json:"present"`
	Value   json.RawMessage `json:"value"`
	Type    string          `json:"type"`
}

func replyTo(ctx context.Context, run *engine.Execution, limits engine.Limits) (reply, error) {
	answer := reply{
		TimeUsedMS:   new(float64(run.Usage.Wall.Microseconds()) / 1000),
		MemoryUsedKB: new(run.Usage.PeakMemoryBytes >> 10),
		Artifacts:    []artifact{},
		Logs:         run.Stdout + run.Stderr,
	}
	if run.Status != engine.StatusOK {
		answer.fail(run)
		return answer, nil
	}
	if run.StdoutCut && returnedNothing(run) { // the printed text would pass for the whole value
		answer.Status, answer.ExitCode, answer.ResourceLimitType = "resource_limit_exceeded", 1, new("output")
		answer.Stderr = limits.OutputCut("stdout") + "\n"
		return answer, nil
	}
	answer.Status = "success"
	answer.Result = &result{Present: true, Value: run.Result, Type: "json"}
	var skipped []string
	answer.Artifacts, skipped = artifactsOf(ctx, run)
	for _, note := range append(skipped, run.Warnings...) {
		answer.Logs += "glovebox: " + note + "\n"
	}
	var err error
	answer.Stdout, err = stdoutOf(run)
	return answer, err
}

// returnedNothing goes by the type too: NaN and NA are null, but they are something that main returned.
func returnedNothing(run *engine.Execution) bool {
	untyped := run.ResultType == "" || run.ResultType == "NoneType" || run.ResultType == "undefined"
	return untyped && (len(run.Result) == 0 || string(run.Result) == "null")
}

func stdoutOf(run *engine.Execution) (string, error) {
	if returnedNothing(run) {
		return string(appendString(nil, run.Stdout)), nil
	}
	return pythonLiteral([]byte(cmp.Or(string(run.Result), "null")), run.ResultType == "tuple")
}

func (a *reply) fail(run *engine.Execution) {
	a.Stderr = run.Error.Text()
	switch {
	case run.Status == engine.StatusTimeout:
		a.Status, a.ExitCode, a.ResourceLimitType = "resource_limit_exceeded", -124, new("time")
	case run.Status == engine.StatusOutOfMemory:
		a.Status, a.ExitCode, a.ResourceLimitType = "resource_limit_exceeded", -137, new("memory")
	case run.Error.Denied != "":
		a.Status, a.ExitCode, a.UnauthorizedAccessType = "unauthorized_access", 1, new(accessType(run.Error.Denied))
	default:
		a.Status, a.ExitCode, a.RuntimeErrorType = "program_error", cmp.Or(run.ExitCode, 1), new("nonzero_exit")
	}
}

func accessType(denied string) string {
	switch denied {
	case "file":
		return "file_access"
	case "network":
		return "network_access"
	default:
		return "disallowed_syscall"
	}
}

func runnerError(p *httpkit.Problem) reply {
	answer := reply{Status: "program_runner_error", Stderr: p.Detail, ExitCode: -3, Detail: new("internal_error"), Artifacts: []artifact{}}
	if p.Status == http.StatusTooManyRequests || p.Status == http.StatusServiceUnavailable {
		answer.ExitCode, answer.Detail = -10, new("no_available_container")
	}
	return answer
}
