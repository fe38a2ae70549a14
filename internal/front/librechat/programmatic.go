package librechat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

const (
	requestIDHeader = "X-LibreChat-Code-Request-ID"
	// bashPrelude is what the client puts before the model's code, for the sake of LibreChat's
	// own service. Here it would only shift the line numbers in errors.
	bashPrelude = ": &\nwait \"$!\"\n"
)

// preloaded are the modules that the tool's description lets the model take for granted.
var preloaded = []string{"asyncio", "json"}

// A turn starts code that can call the client's tools, or gives it their results.
type turn struct {
	program
	Tools []struct {
		Name, Description string
		Parameters        json.RawMessage
	} `json:"tools"`

	Token   string `json:"continuation_token"` // the run's id
	Results []struct {
		CallID       string          `json:"call_id"`
		Result       json.RawMessage `json:"result"`
		IsError      bool            `json:"is_error"`
		ErrorMessage string          `json:"error_message"`
	} `json:"tool_results"`
}

type toolCall struct {
	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`
}

// ending is the last reply to code that calls tools.
type ending struct {
	Status string `json:"status"`
	Error  string `json:"error,omitempty"`
	reply
}

func (h *handlers) programmatic(w http.ResponseWriter, r *http.Request) error {
	var t turn
	if err := httpkit.ReadLooseJSON(r, &t); err != nil {
		return err
	}
	if t.Token != "" {
		return h.resume(w, r, t)
	}
	if t.Code == "" {
		return fault.Invalid.Errorf("code or continuation_token is required")
	}
	run, j, err := h.start(r, t)
	if modelCanMend(err) {
		return writeFailure(w, "", notRun(err))
	} else if err != nil {
		return err
	}
	return h.await(w, r, run, j)
}

func (h *handlers) start(r *http.Request, t turn) (*engine.Background, job, error) {
	if t.Lang == "" || t.Lang == "python" {
		t.Lang = "py"
	}
	request, j, err := h.prepare(r, t.program)
	if err != nil {
		return nil, j, err
	}
	switch request.Language {
	case engine.Python:
		request.Imports = preloaded
	case engine.Bash:
		request.Code = strings.TrimPrefix(request.Code, bashPrelude)
	default:
	}
	for _, tool := range t.Tools {
		request.Tools = append(request.Tools, engine.Tool{
			Name: tool.Name, Function: functionName(request.Language, tool.Name), Description: tool.Description, Parameters: tool.Parameters,
		})
	}
	run, err := h.engine.Start(r.Context(), httpkit.CallerOf(r.Context()).Caller, request)
	return run, j, err
}

var (
	separators = regexp.MustCompile(`[-\s\p{Z}]`)
	symbols    = regexp.MustCompile(`\W`)
)

// functionName follows the client's rule where that differs from the engine's, which applies next.
func functionName(language engine.Language, tool string) string {
	if language == engine.Bash {
		tool = strings.ReplaceAll(tool, ".", "_")
	}
	name := symbols.ReplaceAllString(separators.ReplaceAllString(tool, "_"), "")
	if language == engine.Bash && slices.Contains([]string{"local", "readonly", "typeset"}, name) {
		return name + "_tool"
	}
	return name
}

// tokenOf finds the run that a request is for, so that it reaches the replica that has it.
func tokenOf(r *http.Request) string {
	var body struct {
		Token string `json:"continuation_token"`
	}
	httpkit.PeekJSON(r, &body)
	return body.Token
}

func (h *handlers) resume(w http.ResponseWriter, r *http.Request, t turn) error {
	caller := httpkit.CallerOf(r.Context()).Caller
	run, err := h.engine.Background(caller, t.Token)
	if err != nil {
		return err
	}
	var j job
	if label, ours := strings.CutPrefix(run.Label(), Name); !ours || json.Unmarshal([]byte(label), &j) != nil {
		return fault.NotFound.Errorf("the run %.100q was not started here", t.Token)
	}
	results := make([]engine.ToolResult, len(t.Results))
	for i, result := range t.Results {
		results[i] = engine.ToolResult{ID: result.CallID, Value: result.Result}
		if result.IsError {
			results[i].Value, results[i].Error = nil, new(cmp.Or(result.ErrorMessage, "the tool failed"))
		}
	}
	switch _, err := run.Answer(r.Context(), caller, results); {
	case fault.KindOf(err) == fault.TooLarge:
		run.Forget()
		answer := emptyReply()
		answer.note("the code was stopped: " + err.Error())
		return writeFailure(w, "", answer)
	case err != nil && !run.Ended(): // one that has waited too long has an end to tell
		return err
	}
	return h.await(w, r, run, j)
}

// A waiter is a request that waits for a run, and that its owner can cancel.
type waiter struct {
	owner     store.Owner
	requestID string
}

// await replies with the run's next calls, or its end.
func (h *handlers) await(w http.ResponseWriter, r *http.Request, run *engine.Background, j job) error {
	if id := r.Header.Get(requestIDHeader); id != "" {
		key := waiter{httpkit.CallerOf(r.Context()).Owner, id}
		h.waiters.Store(key, run)
		defer h.waiters.CompareAndDelete(key, run)
	}
	progress, err := run.Wait(r.Context(), engine.Forever)
	if err == nil && progress.Execution == nil {
		calls := make([]toolCall, len(progress.Calls))
		for i, call := range progress.Calls {
			calls[i] = toolCall{call.ID, call.Name, call.Arguments}
		}
		return httpkit.WriteJSON(w, http.StatusOK, map[string]any{"status": "tool_call_required", "continuation_token": run.ID(), "tool_calls": calls})
	}
	defer run.Forget() // the client never asks twice, so this also stops the run of one that has left
	if err != nil {
		return err
	}
	end := progress.Execution
	defer end.Content().Close()
	if end.Status != engine.StatusOK { // the client drops the files of a failure
		return writeFailure(w, causeOf(end), h.textOf(j, end))
	}
	return httpkit.WriteJSON(w, http.StatusOK, ending{Status: "completed", reply: h.deliver(r.Context(), j, end)})
}

// causeOf keeps to the few phrases that the client passes on to the model.
func causeOf(run *engine.Execution) string {
	switch run.Status {
	case engine.StatusTimeout:
		return "Time limit exceeded"
	case engine.StatusOutOfMemory:
		return "Out of memory"
	default:
		return fmt.Sprintf("Sandbox exited with code %d", run.ExitCode)
	}
}

func writeFailure(w http.ResponseWriter, cause string, answer reply) error {
	return httpkit.WriteJSON(w, http.StatusOK, ending{"error", cmp.Or(cause, "Execution refused"), answer})
}

// cancel is for a proxy that hides the client's hanging up, which stops a run too.
func (h *handlers) cancel(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		RequestID string `json:"request_id"`
	}
	if err := httpkit.ReadLooseJSON(r, &body); err != nil {
		return err
	}
	run, found := h.waiters.Load(waiter{httpkit.CallerOf(r.Context()).Owner, body.RequestID})
	if found {
		if err := run.(*engine.Background).Cancel(r.Context()); err != nil {
			return err
		}
	}
	return httpkit.WriteJSON(w, http.StatusOK, map[string]bool{"cancelled": found})
}
