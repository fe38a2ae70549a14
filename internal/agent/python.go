package agent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
)

// python is a workspace's session.
type python struct {
	sandbox engine.Sandbox

	mu sync.Mutex
	id string
	// started is false for a session that the caller brought, and goes on owning.
	started bool
	// given are the names of the frames that the session already has.
	given map[string]bool
}

// ExecutePython returns the tool that runs a cell in the workspace's session.
func ExecutePython() Tool {
	type arguments struct {
		Code string `json:"code" jsonschema:"Python source."`
	}
	return NewTool("execute_python", toolPrompt("execute_python"), func(ctx context.Context, w *Workspace, a arguments) (Result, error) {
		return w.runCode(ctx, engine.Python, a.Code)
	})
}

// ShellTools returns the tool that runs a command in the workspace's session, if the policy allows processes.
func (s Services) ShellTools() []Tool {
	if s.Engine.Policy() == engine.Strict {
		return nil
	}
	type arguments struct {
		Command string `json:"command" jsonschema:"A bash command or script."`
	}
	return []Tool{NewTool("execute_bash", toolPrompt("execute_bash"), func(ctx context.Context, w *Workspace, a arguments) (Result, error) {
		return w.runCode(ctx, engine.Bash, a.Command)
	})}
}

func (w *Workspace) runCode(ctx context.Context, language engine.Language, code string) (Result, error) {
	session, replaced, err := w.session(ctx)
	if err != nil {
		return Result{}, err
	}
	frames := w.python.lacking(w.Frames())
	execution, err := session.Run(ctx, engine.Request{
		Sandbox: engine.Sandbox{Language: language}, Code: code, Mode: engine.Cell, Frames: frames, Inline: true,
	})
	if err != nil {
		return Result{}, err
	}
	w.python.gave(frames)

	result := Result{Execution: execution, Failed: execution.Status != engine.StatusOK}
	parts := []string{DescribeExecution(execution), w.loadHint(execution.Error)}
	if replaced {
		parts = append(parts, "The earlier session had expired, so its variables and files are gone. The frames are still there.")
	}
	for _, saved := range execution.Frames {
		frame := w.Add("", saved)
		result.Frames = append(result.Frames, frame)
		parts = append(parts, "Saved "+w.Describe(ctx, frame))
	}
	result.Text = paragraphs(parts...)
	return result, nil
}

// loadHint helps a model that took a frame's name for a variable.
func (w *Workspace) loadHint(failure *engine.GuestError) string {
	if failure == nil || failure.Name != "NameError" {
		return ""
	}
	for _, frame := range w.list() {
		if strings.HasPrefix(failure.Message, "name '"+frame.Name+"'") {
			return fmt.Sprintf("%s is a frame, not a variable. Load it first: %[1]s = load_dataframe(%[1]q)", frame.Name)
		}
	}
	return ""
}

func (w *Workspace) resumeSession(ctx context.Context, id string) error {
	session, err := w.services.Engine.Session(ctx, w.Caller(), id)
	if err != nil {
		return fmt.Errorf("session_id: %w; leave it out to go on in a new session", err)
	}
	if info := session.Info(); info.Language != engine.Python || info.Label != "" {
		return fault.Invalid.Errorf("session_id: the agents need a python session, and this one is for %s", cmp.Or(info.Label, string(info.Language)))
	}
	w.python.id = id
	return nil
}

// session starts a session if there is none, or in place of one that has expired.
func (w *Workspace) session(ctx context.Context) (session *engine.Session, replaced bool, err error) {
	p := &w.python
	p.mu.Lock()
	defer p.mu.Unlock()
	if replaced = p.id != ""; replaced {
		session, err = w.services.Engine.Session(ctx, w.Caller(), p.id)
		if fault.KindOf(err) != fault.NotFound {
			return session, false, err
		}
	}
	session, err = w.services.Engine.CreateSession(ctx, w.Caller(), engine.SessionOptions{Sandbox: p.sandbox})
	if err != nil {
		return nil, false, err
	}
	p.id, p.started, p.given = session.ID(), true, nil
	return session, replaced, nil
}

// lacking removes from frames those that the session already has.
func (p *python) lacking(frames map[string]string) map[string]string {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(frames, func(name, _ string) bool { return p.given[name] })
	return frames
}

func (p *python) gave(frames map[string]string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.given == nil {
		p.given = map[string]bool{}
	}
	for name := range frames {
		p.given[name] = true
	}
}

// SessionID is empty until Python has run.
func (w *Workspace) SessionID() string {
	w.python.mu.Lock()
	defer w.python.mu.Unlock()
	return w.python.id
}

// Close ends the session, if the workspace started it. The frames stay.
func (w *Workspace) Close() {
	w.python.mu.Lock()
	defer w.python.mu.Unlock()
	if !w.python.started {
		return
	}
	if session, err := w.services.Engine.Session(context.Background(), w.Caller(), w.python.id); err == nil {
		session.Close()
	}
}
