package agent

import (
	"context"
	"fmt"
	"strings"

	"glovebox/internal/agent/queue"
	"glovebox/internal/engine"
	"glovebox/internal/store"
)

// calls has a queue for each session, by its id. The session would order the cells by
// itself, but not what is done to its files before and after each.
var calls queue.ByKey[string]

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
	session, err := w.Session(ctx)
	if err != nil {
		return Result{}, err
	}
	leave, err := calls.Wait(ctx, session.ID())
	if err != nil {
		return Result{}, err
	}
	defer leave()
	if err := w.Refresh(ctx); err != nil {
		return Result{}, err
	}
	news, err := w.placeFiles(ctx, session)
	if err != nil {
		return Result{}, err
	}
	execution, err := session.Run(ctx, engine.Request{
		Sandbox: engine.Sandbox{Language: language}, Code: code, Mode: engine.Cell, Inline: true,
		Frames: w.Frames(), NameFrame: w.NameResult, UndoIfKilled: true,
	})
	if err != nil {
		return Result{}, err
	}
	frames, saved, err := w.AddResults(ctx, execution.Frames, execution.FrameNames)
	if err == nil {
		err = w.recordFiles(context.WithoutCancel(ctx), session, execution)
	}
	if err == nil && w.Record().SessionReplaced {
		news = paragraphs("The earlier session had ended, so its variables are gone. The frames are still there.", news)
		err = w.Update(ctx, func(record *store.Workspace) error {
			record.SessionReplaced = false
			return nil
		})
	}
	return Result{
		Text:      paragraphs(DescribeExecution(execution), w.loadHint(execution.Error), news, saved),
		Execution: execution, Failed: execution.Status != engine.StatusOK, Frames: frames,
	}, err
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
