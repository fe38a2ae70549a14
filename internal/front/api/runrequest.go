package api

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
)

// SandboxFields are what a run and a session both choose about their sandbox.
type SandboxFields struct {
	Language       string        `json:"language,omitempty" doc:"python (the default), nodejs, typescript, pyodide or bash; also python3, py, javascript, js, node, ts, sh and shell, in any case. A session's run may have another than the session."`
	Policy         engine.Policy `json:"policy,omitempty" enum:"standard,strict" doc:"Never looser than the server's."`
	MemoryMB       *int          `json:"memory_mb,omitempty" minimum:"1"`
	AllowedImports []string      `json:"allowed_imports,omitempty" doc:"If present, the code may import only these and the harmless standard library."`
	Install        []string      `json:"install,omitempty" doc:"Packages to have ready, from the operator's on-demand list."`
}

// runRequest keeps arguments and variables as they were sent, so that large
// integers and the order of keys reach the code untouched.
type runRequest struct {
	Code *string `json:"code" nullable:"false"`
	SandboxFields
	Mode      engine.Mode       `json:"mode,omitempty" enum:"cell,function" doc:"The default is function if there are arguments, and otherwise cell."`
	Arguments json.RawMessage   `json:"arguments,omitempty" doc:"An object, for main."`
	Variables json.RawMessage   `json:"variables,omitempty" doc:"An object of globals to set before the code runs. A shell gets text as it is, and the rest as JSON."`
	Stdin     string            `json:"stdin,omitempty" doc:"Text for standard input."`
	TimeoutMS *int64            `json:"timeout_ms,omitempty" minimum:"1"`
	Env       map[string]string `json:"env,omitempty"`
	Files     []inputFile       `json:"files,omitempty" doc:"Files for the work directory."`
	Frames    map[string]string `json:"frames,omitempty" doc:"Ids of stored frames, by the name that the code uses."`
	Inline    bool              `json:"inline,omitempty" doc:"Images and files also carry content_b64, even those that could not be stored."`
	Atomic    bool              `json:"atomic,omitempty" doc:"In a session: unless the status is ok, the variables and files are put back as they were."`

	Background bool   `json:"background,omitempty" doc:"Answer 202 at once. The run goes on without its client, and is at /v1/runs/{run_id}. It queues for as long as it must, behind runs that a client is waiting on."`
	Tools      []tool `json:"tools,omitempty" doc:"The caller's functions. When the code calls some, the reply has the status waiting. A tool hides a builtin or a variable of its name, for this run only."`
}

type tool struct {
	Name        string          `json:"name" doc:"In the code, each character that is no letter or digit is _, a leading digit has _ before it, and a keyword has _tool after it."`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty" doc:"A JSON Schema of the arguments, which are not checked against it."`
}

type inputFile struct {
	Name    string `json:"name"`
	Content string `json:"content_b64,omitempty" encoding:"base64"`
	Asset   string `json:"asset,omitempty" doc:"The id of a stored image or file, in place of content_b64."`
}

func (f SandboxFields) sandbox() (engine.Sandbox, error) {
	language, err := engine.ParseLanguage(f.Language)
	if err != nil {
		return engine.Sandbox{}, err
	}
	sandbox := engine.Sandbox{Language: language, Policy: f.Policy, AllowedImports: f.AllowedImports, Install: f.Install}
	if f.MemoryMB != nil {
		if sandbox.MemoryMB = *f.MemoryMB; sandbox.MemoryMB <= 0 {
			return engine.Sandbox{}, fault.Invalid.Errorf("memory_mb must be positive")
		}
	}
	return sandbox, nil
}

func (body runRequest) job() (job engine.Request, err error) {
	if body.Code == nil {
		return job, fault.Invalid.Errorf("code is required")
	}
	if body.Mode != "" && body.Mode != engine.Cell && body.Mode != engine.Function {
		return job, fault.Invalid.Errorf("unknown mode %.40q: use cell or function", body.Mode)
	}
	job = engine.Request{
		Code: *body.Code, Mode: body.Mode, Arguments: body.Arguments, Variables: body.Variables,
		Stdin: body.Stdin, Env: body.Env, Frames: body.Frames, Inline: body.Inline, Atomic: body.Atomic, Patient: body.Background,
	}
	for _, t := range body.Tools {
		job.Tools = append(job.Tools, engine.Tool{Name: t.Name, Description: t.Description, Parameters: t.Parameters})
	}
	if job.Sandbox, err = body.sandbox(); err != nil {
		return job, err
	}
	if job.Timeout, err = milliseconds("timeout_ms", body.TimeoutMS); err != nil {
		return job, err
	}
	for _, file := range body.Files {
		if file.Asset != "" && file.Content != "" {
			return job, fault.Invalid.Errorf("files: %.100q has both content_b64 and asset", file.Name)
		}
		content, err := base64.StdEncoding.DecodeString(file.Content)
		if err != nil {
			return job, fault.Invalid.Errorf("files: the content_b64 of %.100q is not valid base64: %w", file.Name, err)
		}
		job.Files = append(job.Files, engine.InputFile{Name: file.Name, Content: content, Asset: file.Asset})
	}
	return job, nil
}

// milliseconds saturates, so that a huge value meets the ceiling and doesn't wrap under it.
func milliseconds(field string, value *int64) (time.Duration, error) {
	switch {
	case value == nil:
		return 0, nil
	case *value <= 0:
		return 0, fault.Invalid.Errorf("%s must be positive", field)
	}
	return time.Duration(min(*value, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond, nil
}
