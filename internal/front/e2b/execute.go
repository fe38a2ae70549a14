package e2b

import (
	"context"
	"net/http"
	"strings"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

type executeRequest struct {
	Code     string            `json:"code"`
	Context  string            `json:"context_id"`
	Language string            `json:"language"`
	Env      map[string]string `json:"env_vars"`
}

func (s *sandbox) contextFor(ctx context.Context, request executeRequest) (codeContext, error) {
	switch {
	case request.Context == "":
		return defaultContext(request.Language)
	case request.Language != "":
		return codeContext{}, fault.Invalid.Errorf("only one of context_id and language can be given")
	}
	c, err := s.context(request.Context)
	if err == nil && c.Cwd != engine.HomeDir {
		err = s.checkCwd(ctx, c.Cwd)
	}
	return c, err
}

func (s *sandbox) checkCwd(ctx context.Context, dir string) error {
	switch item, err := s.session.Stat(ctx, dir); {
	case fault.KindOf(err) == fault.NotFound || fault.KindOf(err) == fault.Invalid:
		return fault.Invalid.Errorf("cwd: %s", err.Error()) // and no 404, which would be taken for the sandbox's
	case err == nil && !item.Mode.IsDir():
		return fault.Invalid.Errorf("cwd: %.100q is not a directory", dir)
	default:
		return err
	}
}

// execute runs a cell. The request has no time limit: its client hangs up, which interrupts the cell.
func (d *door) execute(w http.ResponseWriter, r *http.Request, s *sandbox) error {
	var request executeRequest
	if err := httpkit.ReadLooseJSON(r, &request); err != nil {
		return err
	}
	ctx := r.Context()
	c, err := s.contextFor(ctx, request)
	if err != nil {
		return err
	}
	out := newCellOutput(ctx, w)
	defer out.end()
	x, err := s.session.Run(ctx, engine.Request{
		Sandbox: engine.Sandbox{Language: engine.Language(c.Language)}, Context: c.name(), Setup: s.setup(c.Cwd, nil),
		Code: request.Code, Mode: engine.Cell, CallEnv: merged(s.LaterEnv, request.Env), Timeout: d.engine.Limits().MaxTimeout,
		Notebook: true, Transient: true, DropFiles: true, Events: out.event,
	})
	switch {
	case err == nil:
		defer x.Content().Close()
		return out.finish(x)
	case out.endIfSilent() || ctx.Err() != nil || fault.KindOf(err) == fault.NotFound:
		return err // for a sandbox that was killed, the SDKs expect a broken connection
	}
	return out.line(fields{"type": "error", "name": "SandboxError", "value": httpkit.Explain(ctx, err).Detail, "traceback": ""})
}

// finish sends what only the end of a cell can tell.
func (o *cellOutput) finish(x *engine.Execution) error {
	for _, notice := range notices(x) {
		o.text("stderr", "glovebox: "+notice+"\n")
	}
	var last []fields
	if x.Result != nil {
		last = append(last, valueResult(x.Result))
	}
	if e := x.Error; e != nil {
		last = append(last, fields{"type": "error", "name": e.Name, "value": e.Message, "traceback": e.Text()})
	}
	return o.line(append(last, fields{"type": "number_of_executions", "execution_count": x.Cell}, fields{"type": "end_of_execution"})...)
}

// notices are what the protocol has no field for.
func notices(x *engine.Execution) (all []string) {
	if x.Restarted {
		all = append(all, "this context was restarted, and has lost variables that earlier cells made")
	}
	if len(x.Lost) > 0 {
		all = append(all, "these variables could not be saved, and are lost: "+strings.Join(x.Lost, ", "))
	}
	if x.Truncated && len(x.Warnings) == 0 {
		all = append(all, "the rest of the output was left out (limits.output)")
	}
	return append(all, x.Warnings...)
}
