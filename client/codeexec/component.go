// Package codeexec is the CodeExec workflow component: a step that calls a
// script's main function in a sandbox, with arguments from the workflow's
// variables, and spreads its result over named outputs.
package codeexec

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"time"
)

const (
	// Name is what workflows call the component.
	Name = "CodeExec"
	// ErrorOutput is the output that holds the text of a failure.
	ErrorOutput = "_ERROR"
	// DefaultTimeout holds unless Component.Timeout or $COMPONENT_EXEC_TIMEOUT is set.
	DefaultTimeout = 10 * time.Minute
)

// The inputs that replace the script and its language, as when a model calls the tool.
const (
	languageInput = "lang"
	scriptInput   = "script"
)

// Workflow holds the variables that arguments refer to.
type Workflow interface {
	Variable(reference string) (value any, ok bool)
}

// Variables is a Workflow with fixed values.
type Variables map[string]any

// Variable looks reference up.
func (v Variables) Variable(reference string) (any, bool) {
	value, ok := v[reference]
	return value, ok
}

// Component is one CodeExec step. Only Params is required. It keeps no state,
// so it can be invoked concurrently.
type Component struct {
	Params
	// Workflow supplies the arguments that are not given as inputs.
	Workflow Workflow `json:"-"`
	// Host is a name, with port 9385 unless it has its own, or a URL. It defaults
	// to $SANDBOX_HOST, then to 127.0.0.1.
	Host string `json:"-"`
	// APIKey defaults to $GLOVEBOX_API_KEY.
	APIKey string `json:"-"`
	// Timeout bounds an invocation. It defaults to $COMPONENT_EXEC_TIMEOUT seconds.
	// The server's own limit on a run also applies.
	Timeout    time.Duration `json:"-"`
	HTTPClient *http.Client  `json:"-"`
	// Logger records each request, without its code or data. It defaults to slog's.
	Logger *slog.Logger `json:"-"`
}

// Thoughts is what a workflow shows while the component runs.
func (*Component) Thoughts() string {
	return "Running a script in a sandbox."
}

// Invoke runs the script and returns the outputs by name, with numbers as
// json.Number. An input replaces the argument of its name, and the inputs "lang"
// and "script" replace those parameters.
//
// The outputs are never nil. After a failure they hold their declared values,
// and the error's text under ErrorOutput, for workflows that branch on it.
func (c *Component) Invoke(ctx context.Context, inputs map[string]any) (map[string]any, error) {
	outputs := c.Outputs.declared()
	err := c.invoke(ctx, inputs, outputs)
	if err != nil {
		outputs[ErrorOutput] = err.Error()
	}
	return outputs, err
}

func (c *Component) invoke(ctx context.Context, inputs, outputs map[string]any) error {
	req, err := c.request(inputs)
	if err != nil {
		return err
	}
	timeout, err := c.timeout()
	if err != nil {
		return err
	}
	late := fmt.Errorf("the sandbox gave no answer within %v: %w", timeout, context.DeadlineExceeded)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, late)
	defer cancel()

	value, err := c.execute(ctx, req)
	if err != nil {
		return err
	}
	return c.Outputs.assign(outputs, value)
}

func (c *Component) request(inputs map[string]any) (request, error) {
	params := c.Params
	err := errors.Join(override(&params.Language, inputs, languageInput), override(&params.Script, inputs, scriptInput))
	if err != nil {
		return request{}, err
	}
	if err := params.Check(); err != nil {
		return request{}, err
	}
	req := request{Code: []byte(params.Script), Arguments: map[string]any{}}
	req.Language, _ = ParseLanguage(params.Language) // Check has accepted it.
	for name, reference := range params.Arguments {
		if req.Arguments[name], err = c.argument(name, reference, inputs); err != nil {
			return request{}, err
		}
	}
	return req, nil
}

func override(param *string, inputs map[string]any, name string) error {
	switch input := inputs[name].(type) {
	case nil:
	case string:
		*param = input
	default:
		return fmt.Errorf("the input %q must be a string, not %T", name, input)
	}
	return nil
}

// argument prefers an input even if it is 0, false or empty.
func (c *Component) argument(name, reference string, inputs map[string]any) (any, error) {
	if value, given := inputs[name]; given || reference == "" {
		return value, nil
	}
	if c.Workflow != nil {
		if value, ok := c.Workflow.Variable(reference); ok {
			return value, nil
		}
	}
	return nil, fmt.Errorf("the argument %q refers to %q, which is no variable of the workflow", name, reference)
}

func (c *Component) timeout() (time.Duration, error) {
	if c.Timeout > 0 {
		return c.Timeout, nil
	}
	setting := os.Getenv("COMPONENT_EXEC_TIMEOUT")
	if setting == "" {
		return DefaultTimeout, nil
	}
	seconds, err := strconv.ParseUint(setting, 10, 32)
	if err != nil || seconds == 0 {
		return 0, fmt.Errorf("COMPONENT_EXEC_TIMEOUT is %q, but must be a positive number of seconds", setting)
	}
	return time.Duration(seconds) * time.Second, nil
}
