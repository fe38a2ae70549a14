// Package dify speaks the protocol of Dify's sandbox service.
package dify

import (
	"cmp"
	"net/http"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/toolchain"
)

// Door returns the protocol's routes.
func Door(e *engine.Engine, tools *toolchain.Toolchain) httpkit.Door {
	h := handlers{engine: e, tools: tools}
	return httpkit.Door{
		Name:      "dify",
		KeyHeader: "X-Api-Key",
		Fail:      refuse,
		Routes: []httpkit.Route{
			{Pattern: "POST /v1/sandbox/run", Handle: h.run},
			{Pattern: "GET /v1/sandbox/dependencies", Handle: h.dependencies},
			{Pattern: "GET /health", Handle: health, Public: true, Probe: true},
		},
	}
}

type handlers struct {
	engine *engine.Engine
	tools  *toolchain.Toolchain
}

// envelope is around every reply. Code is zero, or an HTTP status negated.
type envelope struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data"`
}

type outcome struct {
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	Error    string `json:"error"` // Dify fails the node if this is set
	ExitCode int    `json:"exit_code"`
}

func (h handlers) run(w http.ResponseWriter, r *http.Request) error {
	job, err := readJob(r)
	if err != nil {
		return err
	}
	run, err := h.engine.Run(r.Context(), httpkit.CallerOf(r.Context()).Caller, job)
	if err != nil {
		return err
	}
	return succeed(w, h.outcomeOf(run))
}

func (h handlers) outcomeOf(run *engine.Execution) outcome {
	o := outcome{Stdout: run.Stdout, Stderr: run.Stderr}
	switch run.Status {
	case engine.StatusOK:
		if run.StdoutCut { // a node's result is the end of its stdout
			o.Error, o.ExitCode = "error: "+h.engine.Limits().OutputCut("stdout")+", and the result with it: return or print less", 1
		}
	case engine.StatusTimeout:
		o.Error, o.ExitCode = "error: timeout", -1
	default:
		o.Error, o.ExitCode = run.Error.Text(), cmp.Or(run.ExitCode, 1)
		o.Stderr += o.Error // where an interpreter would have put it
	}
	return o
}

func (h handlers) dependencies(w http.ResponseWriter, r *http.Request) error {
	language, err := parseLanguage(r.URL.Query().Get("language"))
	if err != nil {
		return err
	}
	find := h.tools.Python
	if language == engine.Node {
		find = h.tools.Node
	}
	runtime, err := find(r.Context())
	if err != nil {
		return fault.Unavailable.Errorf("%w", err)
	}
	list := make([]map[string]string, len(runtime.Packages))
	for i, p := range runtime.Packages {
		list[i] = map[string]string{"name": p.Name, "version": p.Version}
	}
	return succeed(w, map[string]any{"dependencies": list})
}

func health(w http.ResponseWriter, _ *http.Request) error {
	return httpkit.WriteJSON(w, http.StatusOK, "ok")
}

func succeed(w http.ResponseWriter, data any) error {
	return httpkit.WriteJSON(w, http.StatusOK, envelope{Message: "success", Data: data})
}

// refuse keeps to the statuses that Dify's own service uses. Its client knows 503 as "busy".
func refuse(w http.ResponseWriter, p *httpkit.Problem) {
	status, code := p.Status, p.Status
	switch p.Status {
	case http.StatusUnprocessableEntity:
		status, code = http.StatusBadRequest, http.StatusBadRequest
	case http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType:
		code = http.StatusBadRequest
	case http.StatusTooManyRequests:
		status, code = http.StatusServiceUnavailable, http.StatusServiceUnavailable
	}
	_ = httpkit.WriteJSON(w, status, envelope{Code: -code, Message: p.Detail}) // the client has gone
}
