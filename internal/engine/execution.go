package engine

import (
	"encoding/json"
	"time"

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

// Execution is all that a run produced. Its lists are never nil.
type Execution struct {
	Status     Status          `json:"status" enum:"ok,error,timeout,out_of_memory,interrupted,crashed"`
	Result     json.RawMessage `json:"result" doc:"The last expression of a cell, or the value of main."`
	ResultType *string         `json:"result_type" doc:"The language's own name for the result's type."`
	Stdout     string          `json:"stdout"`
	Stderr     string          `json:"stderr"`
	Truncated  bool            `json:"truncated" doc:"Output, images or files were cut at a limit."`
	Error      *GuestError     `json:"error" doc:"Null only if the status is ok."`
	Images     []Image         `json:"images"`
	Files      []File          `json:"files"`
	Frames     []store.Frame   `json:"frames"`
	Usage      Usage           `json:"usage"`
	Restarted  *bool           `json:"restarted,omitempty" doc:"In a session: its variables were lost."`
	// ExitCode is what a process that ran this code would have exited with.
	ExitCode int `json:"-"`
}

// GuestError is a failure of the code, as opposed to one of the service.
type GuestError struct {
	Name      string `json:"name"`
	Message   string `json:"message"`
	Line      *int   `json:"line" doc:"The deepest line in the user's own code, counted from 1."`
	Traceback string `json:"traceback"`
	Hint      string `json:"hint,omitempty" doc:"What to do instead. It also ends the traceback."`
	Denied    string `json:"denied,omitempty" enum:"file,process,network,environment,import" doc:"What the policy refused."`
}

// Image is a figure or picture that a run made.
type Image struct {
	ID       string    `json:"id"`
	URL      string    `json:"url"`
	Expires  time.Time `json:"expires_at,omitzero" doc:"Of the URL."`
	MimeType string    `json:"mime_type"`
	Content  []byte    `json:"content_b64,omitempty"`
	// SavedAs is the file in Execution.Files that the code saved the figure to, if any.
	SavedAs string `json:"-"`
}

// File is a file that a run created or changed in its work directory.
type File struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	URL      string    `json:"url"`
	Expires  time.Time `json:"expires_at,omitzero" doc:"Of the URL."`
	MimeType string    `json:"mime_type"`
	Size     int64     `json:"size"`
	Content  []byte    `json:"content_b64,omitempty"`
}

// Usage is what a run cost.
type Usage struct {
	WallMS          float64 `json:"wall_ms"`
	CPUMS           float64 `json:"cpu_ms"`
	PeakMemoryBytes int64   `json:"peak_memory_bytes"`
}
