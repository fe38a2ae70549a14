package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"glovebox/internal/budget"
	"glovebox/internal/store"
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

// Execution is all that a run produced. Each door has a form of its own for it.
type Execution struct {
	Status     Status
	Result     json.RawMessage // the last expression of a cell, or the value of main; may be nil
	ResultType string          // the language's own name for its type
	Stdout     string
	Stderr     string
	Truncated  bool        // output, images or files were cut at a limit
	StdoutCut  bool        // stdout was among them
	StderrCut  bool        // stderr was among them
	Error      *GuestError // nil only if the status is ok
	Images     []Output
	Displays   []Display
	Files      []Output // what the run created or changed in its work directory
	Removed    []string // those of the request's files that the run deleted or moved
	Frames     []store.Frame
	Warnings   []string // each image or file that was not delivered, and why
	Usage      Usage
	Restarted  bool     // in a session: this language's variables were lost, or a crash has undone calls
	Lost       []string // in a session: the variables that could not be brought back
	Undone     bool     // in a session: its variables and files are as before the call
	// StdoutEnd and StderrEnd are the last of an output that was cut at its limit.
	StdoutEnd, StderrEnd string
	// FrameNames has, by id, the names that the code asked for its Frames.
	FrameNames map[string]string
	Cell       int // in a session: how many cells the interpreter has been given, this one included
	// ExitCode is what a process that ran this code would have exited with.
	ExitCode int

	content *budget.Spool // of outputs that were not stored
}

// Content holds the images and files that were not stored. Closing it frees them,
// which otherwise waits for the garbage collector.
func (x *Execution) Content() *budget.Spool { return x.content }

// OutputCut words a cut in stdout or stderr, for a protocol that has no flag for one.
func (l Limits) OutputCut(stream string) string {
	return fmt.Sprintf("%s was cut at the server's limit of %d bytes (limits.output)", stream, l.OutputBytes)
}

// Output is an image or a file that a run made. If it was not stored, it has no id and no URL.
type Output struct {
	store.Asset
	// SavedAs is, for an image, the file in Execution.Files that the code saved it to, if any.
	SavedAs string

	open func(context.Context) (io.ReadCloser, error)
}

// Open returns the content.
func (o Output) Open(ctx context.Context) (io.ReadCloser, error) { return o.open(ctx) }

// Usage is what a run cost.
type Usage struct {
	Wall, CPU       time.Duration
	PeakMemoryBytes int64
}

// GuestError is a failure of the code, as opposed to one of the service.
type GuestError struct {
	Name      string
	Message   string
	Line      *int // the deepest in the user's own code, counted from 1
	Traceback string
	Hint      string // what to do instead
	Denied    string // what the policy refused: one of denials
}

// Text is the error as an interpreter would print it: the traceback, with the
// message and the hint where that lacks them. It is how every door words a failure.
func (e *GuestError) Text() string {
	text := strings.TrimRight(e.Traceback, "\n")
	if !strings.Contains(text, e.Name) {
		text = strings.TrimLeft(text+"\n"+e.Summary(), "\n")
	}
	if !strings.Contains(text, e.Hint) {
		text += "\n" + e.Hint
	}
	return text + "\n"
}

// Summary is the last line of Text, without the hint.
func (e *GuestError) Summary() string { return e.Name + ": " + e.Message }
