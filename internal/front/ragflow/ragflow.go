// Package ragflow speaks the protocol of RAGFlow's sandbox executor manager.
package ragflow

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"time"
	"unicode/utf8"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

// Options stand in for limits that this protocol's requests can't state. Zero
// values are the engine's defaults.
type Options struct {
	Timeout  time.Duration
	MemoryMB int
}

// Door returns the protocol's routes.
func Door(e *engine.Engine, o Options) httpkit.Door {
	return httpkit.Door{
		Name:      "ragflow",
		KeyHeader: "X-Sandbox-Token",
		Fail:      refuse,
		Routes:    []httpkit.Route{{Pattern: "POST /run", Handle: runner{e, o}.run}},
	}
}

type request struct {
	Code      *string         `json:"code_b64"`
	Language  string          `json:"language"`
	Arguments json.RawMessage `json:"arguments"`
}

type runner struct {
	engine  *engine.Engine
	options Options
}

func (h runner) run(w http.ResponseWriter, r *http.Request) error {
	var body request
	if err := httpkit.ReadLooseJSON(r, &body); err != nil {
		return err
	}
	job, err := body.job()
	if err != nil {
		return err
	}
	job.Timeout, job.MemoryMB = h.options.Timeout, h.options.MemoryMB

	run, err := h.engine.Run(r.Context(), httpkit.CallerOf(r.Context()).Caller, job)
	var answer reply
	if err == nil {
		defer run.Content().Close()
		answer, err = replyTo(r.Context(), run, h.engine.Limits())
	}
	switch kind := fault.KindOf(err); {
	case err == nil:
	case kind == fault.Invalid || kind == fault.TooLarge:
		return err
	default:
		// One client retries on a 5xx, which would run the code twice.
		answer = runnerError(httpkit.Explain(r.Context(), err))
	}
	return httpkit.WriteJSON(w, http.StatusOK, answer)
}

func (body request) job() (engine.Request, error) {
	if body.Code == nil {
		return engine.Request{}, invalid("code_b64", "code_b64 is required")
	}
	code, err := base64.StdEncoding.DecodeString(*body.Code)
	if err != nil {
		return engine.Request{}, invalid("code_b64", "code_b64 is not valid base64: %w", err)
	}
	// The decoder skips line breaks, which strict base64 doesn't have.
	if base64.StdEncoding.EncodedLen(len(code)) != len(*body.Code) {
		return engine.Request{}, invalid("code_b64", "code_b64 is not valid base64: it has line breaks")
	}
	if !utf8.Valid(code) {
		return engine.Request{}, invalid("code_b64", "code_b64 does not decode to UTF-8 text")
	}
	language, err := engine.ParseLanguage(body.Language)
	if err != nil {
		return engine.Request{}, invalid("language", "unknown language %.40q: use python or nodejs", body.Language)
	}
	arguments := body.Arguments
	if arguments == nil || string(arguments) == "null" {
		arguments = json.RawMessage("{}")
	}
	if arguments[0] != '{' {
		return engine.Request{}, invalid("arguments", "arguments must be an object or null")
	}
	return engine.Request{
		Sandbox: engine.Sandbox{Language: language},
		Code:    string(code), Mode: engine.Function, Arguments: arguments, Transient: true, OutputDir: artifactsDir,
	}, nil
}

func invalid(field, format string, args ...any) error {
	return httpkit.WithMember(fault.Invalid.Errorf(format, args...), "loc", []string{"body", field})
}

// refuse answers in the shape of FastAPI, which RAGFlow's own server is built on.
func refuse(w http.ResponseWriter, p *httpkit.Problem) {
	var detail any = p.Detail
	if p.Status == http.StatusUnprocessableEntity {
		location, known := p.Extra["loc"]
		if !known {
			location = []string{"body"}
		}
		detail = []map[string]any{{"type": "value_error", "loc": location, "msg": p.Detail}}
	}
	_ = httpkit.WriteJSON(w, p.Status, map[string]any{"detail": detail}) // the client has gone
}
