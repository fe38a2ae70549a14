package client

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Status is how a run ended.
type Status string

// The statuses.
const (
	StatusOK          Status = "ok"
	StatusError       Status = "error"
	StatusTimeout     Status = "timeout"
	StatusOutOfMemory Status = "out_of_memory"
	StatusInterrupted Status = "interrupted"
	StatusCrashed     Status = "crashed"
)

// Execution is all that a run produced, whether or not the code succeeded.
type Execution struct {
	Status Status `json:"status"`
	// ExitCode is a shell's exit status, or the one that a process running the code would have had.
	ExitCode int `json:"exit_code"`
	// Result is the last expression of a cell, or the value of main. See Decode.
	Result json.RawMessage `json:"result"`
	// ResultType is the language's own name for the result's type.
	ResultType string `json:"result_type"`
	Stdout     string `json:"stdout"`
	Stderr     string `json:"stderr"`
	// Truncated says that output, images or files were cut at a limit.
	Truncated bool `json:"truncated"`
	// Error is nil only if Status is StatusOK.
	Error    *CodeError `json:"error"`
	Images   []Asset    `json:"images"`
	Displays []Display  `json:"displays"`
	Files    []Asset    `json:"files"`
	Frames   []Frame    `json:"frames"`
	// Warnings name each image or file that was not delivered, and say why.
	Warnings []string `json:"warnings"`
	Usage    Usage    `json:"usage"`
	// Restarted says that a session lost this language's variables, or its last calls when its server died.
	Restarted bool `json:"restarted"`
	// Lost names a session's variables that did not survive its sleep, or a branch or rollback.
	Lost []string `json:"lost"`
	// RunID is set if the run was in the background, or waited for tools.
	RunID string `json:"run_id"`
}

// Display is one thing that the code displayed, by MIME type. "image/png" is the
// id of an entry in Images. The rest is the code's own, and can't be trusted.
type Display map[string]json.RawMessage

// Text returns a form that is text, such as "text/html", or "" if there is none.
func (d Display) Text(mimeType string) (text string) {
	_ = json.Unmarshal(d[mimeType], &text) // any other form leaves it empty
	return text
}

// Err returns the code's failure as a *CodeError, or nil.
func (e *Execution) Err() error {
	if e.Error == nil {
		return nil
	}
	return e.Error
}

// Decode stores the result in the value that v points to, or returns the code's
// failure. Where v has no type for a number, it gets a json.Number, because
// Python's integers don't fit a float64.
func (e *Execution) Decode(v any) error {
	if err := e.Err(); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(e.Result))
	decoder.UseNumber()
	if err := decoder.Decode(v); err != nil {
		return fmt.Errorf("glovebox: decode a result of type %s: %w", e.ResultType, err)
	}
	return nil
}

// CodeError is a failure of the code, as opposed to one of the service.
type CodeError struct {
	Name    string `json:"name"`
	Message string `json:"message"`
	// Line is the deepest line in the caller's own code, counted from 1, or 0.
	Line      int    `json:"line"`
	Traceback string `json:"traceback"`
	// Hint says what to do instead, where the sandbox knows.
	Hint string `json:"hint"`
	// Denied is what the policy refused, if anything: file, process, network, environment or import.
	Denied string `json:"denied"`
}

func (e *CodeError) Error() string {
	if e.Line == 0 {
		return e.Name + ": " + e.Message
	}
	return fmt.Sprintf("line %d: %s: %s", e.Line, e.Name, e.Message)
}

// Usage is what a run cost.
type Usage struct {
	WallMS          float64 `json:"wall_ms"`
	CPUMS           float64 `json:"cpu_ms"`
	PeakMemoryBytes int64   `json:"peak_memory_bytes"`
}
