package api

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

// Execution is what a run produced, as the API gives it. Its lists are never null.
type Execution struct {
	Status     engine.Status   `json:"status" enum:"ok,error,timeout,out_of_memory,interrupted,crashed"`
	Result     json.RawMessage `json:"result" doc:"The last expression of a cell, or the value of main."`
	ResultType *string         `json:"result_type" doc:"The language's own name for the result's type."`
	Stdout     string          `json:"stdout"`
	Stderr     string          `json:"stderr"`
	Truncated  bool            `json:"truncated" doc:"Output, images or files were cut at a limit."`
	Error      *guestError     `json:"error" doc:"Null only if the status is ok."`
	ExitCode   int             `json:"exit_code" doc:"A shell's exit status, or the one that a process running this code would have had."`
	Images     []image         `json:"images"`
	Displays   []display       `json:"displays" doc:"Each thing displayed, in order, by MIME type. image/png is the id of an entry in images. The rest is the code's own, so show it only in a sandboxed frame."`
	Files      []file          `json:"files"`
	Frames     []store.Frame   `json:"frames"`
	Warnings   []string        `json:"warnings" doc:"Each image or file that was not delivered, and why. A session offers such a file again in its next call."`
	Usage      usage           `json:"usage"`
	Restarted  *bool           `json:"restarted,omitempty" doc:"In a session: this language's variables were lost, or its server died and the last calls with it."`
	Lost       []string        `json:"lost,omitzero" doc:"In a session: the variables that did not survive a sleep, a branch or a rollback since the last call."`
	RunID      string          `json:"run_id,omitempty" doc:"Of a run that was in the background, or waited for tools."`
}

type display map[string]json.RawMessage

// newDisplay names the picture by its id.
func newDisplay(d engine.Display) display {
	shown := display{}
	maps.Copy(shown, d.Forms)
	if d.Image != engine.NoImage {
		shown["image/png"], _ = json.Marshal(d.ImageID) // a string always has a JSON form
	}
	return shown
}

type guestError struct {
	Name      string `json:"name"`
	Message   string `json:"message"`
	Line      *int   `json:"line" doc:"The deepest line in the user's own code, counted from 1."`
	Traceback string `json:"traceback"`
	Hint      string `json:"hint,omitempty" doc:"What to do instead. It also ends the traceback."`
	Denied    string `json:"denied,omitempty" enum:"file,process,network,environment,import" doc:"What the policy refused."`
}

type image struct {
	ID       string    `json:"id"`
	URL      string    `json:"url"`
	Expires  time.Time `json:"expires_at,omitzero" doc:"Of the URL."`
	MimeType string    `json:"mime_type"`
	Content  string    `json:"content_b64,omitempty" encoding:"base64"`
}

type file struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	URL      string    `json:"url"`
	Expires  time.Time `json:"expires_at,omitzero" doc:"Of the URL."`
	MimeType string    `json:"mime_type"`
	Size     int64     `json:"size"`
	Content  string    `json:"content_b64,omitempty" encoding:"base64"`
}

type usage struct {
	WallMS          float64 `json:"wall_ms"`
	CPUMS           float64 `json:"cpu_ms"`
	PeakMemoryBytes int64   `json:"peak_memory_bytes"`
}

// NewExecution returns the API's form of a one-shot run, without the content of its images and files.
func NewExecution(x *engine.Execution) Execution { return form{}.execution(x) }

// form is how one request wants its run shown.
type form struct {
	session bool
	// content, if set, returns what an output's content_b64 holds.
	content func(engine.Output) string
}

func inlineContent(ctx context.Context) func(engine.Output) string {
	return func(o engine.Output) string {
		if o.Size == 0 {
			return ""
		}
		return httpkit.Base64(ctx, httpkit.Content{Size: o.Size, Open: o.Open})
	}
}

func (f form) execution(x *engine.Execution) Execution {
	milliseconds := func(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
	shown := Execution{
		Status: x.Status, ExitCode: x.ExitCode, Displays: []display{}, Result: x.Result, Stdout: x.Stdout, Stderr: x.Stderr, Truncated: x.Truncated,
		Error: (*guestError)(x.Error), Images: []image{}, Files: []file{}, Frames: x.Frames, Warnings: append([]string{}, x.Warnings...),
		Usage: usage{milliseconds(x.Usage.Wall), milliseconds(x.Usage.CPU), x.Usage.PeakMemoryBytes},
	}
	if x.ResultType != "" {
		shown.ResultType = new(x.ResultType)
	}
	if f.session {
		shown.Restarted, shown.Lost = new(x.Restarted), append([]string{}, x.Lost...)
	}
	for _, o := range x.Images {
		shown.Images = append(shown.Images, f.image(o))
	}
	for _, d := range x.Displays {
		shown.Displays = append(shown.Displays, newDisplay(d))
	}
	for _, o := range x.Files {
		shown.Files = append(shown.Files, file{o.ID, o.Name, o.URL, o.Expires, o.MimeType, o.Size, f.contentOf(o)})
	}
	return shown
}

func (f form) image(o engine.Output) image {
	return image{o.ID, o.URL, o.Expires, o.MimeType, f.contentOf(o)}
}

func (f form) contentOf(o engine.Output) string {
	if f.content == nil {
		return ""
	}
	return f.content(o)
}
