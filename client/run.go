package client

import (
	"context"
	"io"
	"net/http"
	"time"
)

// Sandbox describes the sandbox of a run or a session. Zero values are the
// server's defaults.
type Sandbox struct {
	// Language is "python", "nodejs", "typescript", "pyodide" or "bash".
	Language string `json:"language,omitempty"`
	// Policy is "standard" or "strict".
	Policy   string `json:"policy,omitempty"`
	MemoryMB int    `json:"memory_mb,omitempty"`
	// AllowedImports, if not nil, is all that the code may import besides the
	// harmless standard library.
	AllowedImports []string `json:"allowed_imports,omitzero"`
	// Install names packages from the operator's on-demand list.
	Install []string `json:"install,omitempty"`
}

// Request is one piece of code to run.
type Request struct {
	Sandbox
	Code string `json:"code"`
	// Mode is "cell" or "function". It defaults to "function" if Arguments is not nil.
	Mode string `json:"mode,omitempty"`
	// Arguments are passed to the code's main function.
	Arguments map[string]any `json:"arguments,omitzero"`
	// Variables are set as globals before the code runs.
	Variables map[string]any    `json:"variables,omitempty"`
	Stdin     string            `json:"stdin,omitempty"`
	Timeout   time.Duration     `json:"-"`
	Env       map[string]string `json:"env,omitempty"`
	Files     []InputFile       `json:"files,omitempty"`
	// Frames maps the name that the code uses to a frame's id.
	Frames map[string]string `json:"frames,omitempty"`
	// Inline puts the content of images and files in the Execution.
	Inline bool `json:"inline,omitempty"`
	// Atomic, in a session, puts the variables and files back unless the status is StatusOK.
	Atomic bool `json:"atomic,omitempty"`
	// Tools are functions that the code may call.
	Tools []Tool `json:"tools,omitempty"`

	// Stdout, Stderr, OnImage and OnDisplay, if set, are given output as it happens, on the
	// calling goroutine. The Execution has all of it either way.
	Stdout    io.Writer     `json:"-"`
	Stderr    io.Writer     `json:"-"`
	OnImage   func(Asset)   `json:"-"`
	OnDisplay func(Display) `json:"-"`
}

// InputFile is a file for the work directory.
type InputFile struct {
	Name    string `json:"name"`
	Content []byte `json:"content_b64,omitempty"`
	// Asset is the id of a stored image or file, in place of Content.
	Asset string `json:"asset,omitempty"`
}

// Run runs code in a sandbox that nobody has used before. Cancelling ctx stops it.
func (c *Client) Run(ctx context.Context, r Request) (*Execution, error) {
	return c.run(ctx, "/v1/run", r)
}

func (c *Client) run(ctx context.Context, path string, r Request) (*Execution, error) {
	h := Handlers{r.Stdout, r.Stderr, r.OnImage, r.OnDisplay, r.Tools}
	first, err := h.post(ctx, c, path, r.body(false))
	if err != nil {
		return nil, err
	}
	return c.Background(first.RunID).finish(ctx, first, h)
}

func (r Request) body(background bool) any {
	return struct {
		Request
		TimeoutMS  int64 `json:"timeout_ms,omitempty"`
		Background bool  `json:"background,omitempty"`
	}{r, milliseconds(r.Timeout), background}
}

// post makes a request that lasts until the run waits or ends.
func (h Handlers) post(ctx context.Context, c *Client, path string, body any) (*Progress, error) {
	if h.Stdout == nil && h.Stderr == nil && h.OnImage == nil && h.OnDisplay == nil {
		return call[Progress](ctx, c, http.MethodPost, path, body)
	}
	return stream[Progress](ctx, c, http.MethodPost, path, body, h.deliver, "execution", "waiting")
}

func (h Handlers) deliver(e event) error {
	switch {
	case e.name == "stdout" && h.Stdout != nil:
		return writeText(h.Stdout, e)
	case e.name == "stderr" && h.Stderr != nil:
		return writeText(h.Stderr, e)
	case e.name == "image" && h.OnImage != nil:
		image, err := decodeEvent[Asset](e)
		if err != nil {
			return err
		}
		h.OnImage(*image)
	case e.name == "display" && h.OnDisplay != nil:
		display, err := decodeEvent[Display](e)
		if err != nil {
			return err
		}
		h.OnDisplay(*display)
	}
	return nil
}

func writeText(w io.Writer, e event) error {
	output, err := decodeEvent[struct{ Text string }](e)
	if err == nil {
		_, err = io.WriteString(w, output.Text)
	}
	return err
}

// milliseconds rounds up, because zero would ask for the server's default.
func milliseconds(d time.Duration) int64 {
	return (d + time.Millisecond - 1).Milliseconds()
}
