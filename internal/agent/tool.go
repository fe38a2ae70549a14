package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// Tool is something that a model can do in a workspace. The agents and the MCP
// server offer the same ones.
type Tool struct {
	Name        string
	Description string
	// Parameters is a JSON Schema.
	Parameters json.RawMessage
	// ReadOnly tools make nothing and change nothing.
	ReadOnly bool

	schema *jsonschema.Schema
	run    func(ctx context.Context, w *Workspace, arguments []byte) (Result, error)
}

// Result is what a tool did.
type Result struct {
	// Text is for the model, and is trimmed to fit its context.
	Text string
	// Failed marks a mistake that the model can mend. Text says what it was.
	Failed bool
	// Frames are those that the call added to the workspace.
	Frames []Frame
	// Execution is set by execute_python.
	Execution *engine.Execution
	// Report is set by create_report.
	Report *store.Report
}

// storedIDs returns the ids of all that the call has stored.
func (r Result) storedIDs() (ids []string) {
	for _, frame := range r.Frames {
		ids = append(ids, frame.ID)
	}
	if r.Execution != nil {
		for _, link := range slices.Concat(Links(r.Execution.Images), Links(r.Execution.Files)) {
			ids = append(ids, link.ID)
		}
	}
	if r.Report != nil {
		ids = append(ids, r.Report.ID)
	}
	return ids
}

// NewTool defines a tool. A is a struct whose json and jsonschema tags name and
// describe the arguments. Those without omitempty are required, and the first
// is the main one.
func NewTool[A any](name, description string, run func(context.Context, *Workspace, A) (Result, error)) Tool {
	schema, err := jsonschema.For[A](nil)
	if err != nil {
		panic(err) // A is fixed at compile time
	}
	schema.AdditionalProperties = nil
	// An optional argument may simply be left out, and Gemini refuses a list of types.
	for _, property := range schema.Properties {
		if len(property.Types) > 0 {
			property.Type, property.Types = property.Types[len(property.Types)-1], nil
		}
	}
	tool := Tool{Name: name, Description: description, Parameters: mustMarshal(schema), schema: schema}
	tool.run = func(ctx context.Context, w *Workspace, data []byte) (Result, error) {
		var arguments A
		if err := json.Unmarshal(data, &arguments); err != nil {
			if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				return Result{}, tool.misuse("the argument %q can't be a JSON %s", wrong.Field, wrong.Value)
			}
			return Result{}, tool.misuse("%v", err)
		}
		return run(ctx, w, arguments)
	}
	return tool
}

func mustMarshal(schema *jsonschema.Schema) json.RawMessage {
	text, err := json.Marshal(schema)
	if err != nil {
		panic(err) // it was made from a Go type
	}
	return text
}

// MaxDescription is the length at which Claude Code cuts a tool's description.
const MaxDescription = 2048

// splitDescription returns the paragraphs that fit in a description, and the rest.
func splitDescription(text string) (description, rest string) {
	if len(text) <= MaxDescription {
		return text, ""
	}
	at := strings.LastIndex(text[:MaxDescription], "\n\n")
	return text[:at], strings.TrimSpace(text[at:])
}

// Call runs the tool. A model's mistake is a Result that has Failed, and an
// error is the service's own failure.
func (t Tool) Call(ctx context.Context, w *Workspace, arguments json.RawMessage) (Result, error) {
	result, err := t.call(ctx, w, arguments)
	if mendable(err) {
		return Result{Text: Trim(err.Error(), maxErrorBytes), Failed: true}, nil
	}
	return result, err
}

func (t Tool) call(ctx context.Context, w *Workspace, data []byte) (Result, error) {
	arguments, err := t.parse(data)
	if err != nil {
		return Result{}, err
	}
	if data, err = json.Marshal(arguments); err != nil {
		return Result{}, err
	}
	names := w.Record().Frames // as the call found them, since it may correct one
	result, err := t.run(ctx, w, data)
	result.Text = paragraphs(result.Text, warnOfOutdated(names, t.input(data)))
	return result, cmp.Or(w.NoteMade(ctx, result.storedIDs()...), err)
}

// mendable reports whether a model could avoid err by asking for something else.
func mendable(err error) bool {
	return slices.Contains([]fault.Kind{fault.Invalid, fault.NotFound, fault.Forbidden, fault.TooLarge}, fault.KindOf(err))
}

// maxEncodedTwice bounds JSON inside a string, whose values nobody has counted.
const maxEncodedTwice = 2 << 20

// parse forgives the slips whose meaning is plain: no arguments at all, an
// object encoded twice, and the main argument under another name.
func (t Tool) parse(data []byte) (map[string]json.RawMessage, error) {
	var inner string
	if len(data) <= maxEncodedTwice && json.Unmarshal(data, &inner) == nil {
		data = []byte(inner)
	}
	var arguments map[string]json.RawMessage
	if len(bytes.TrimSpace(data)) > 0 {
		if err := json.Unmarshal(data, &arguments); err != nil {
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				return nil, t.misuse("the arguments are not valid JSON (%v)", syntax)
			}
			return nil, t.misuse("the arguments are not a JSON object")
		}
	}
	var strays []string
	for name := range arguments {
		if t.schema.Properties[name] == nil {
			strays = append(strays, name)
		}
	}
	if main := t.mainArgument(); len(strays) == 1 && arguments[main] == nil {
		arguments[main] = arguments[strays[0]]
	}
	for _, name := range t.schema.Required {
		if value := string(arguments[name]); value == "" || value == "null" || value == `""` {
			return nil, t.misuse("the argument %q is missing", name)
		}
	}
	return arguments, nil
}

func (t Tool) mainArgument() string {
	if len(t.schema.PropertyOrder) == 0 {
		return ""
	}
	return t.schema.PropertyOrder[0]
}

// input returns a call's main argument, to show to people.
func (t Tool) input(data []byte) string {
	var text string
	if arguments, err := t.parse(data); err != nil {
		text = string(data)
	} else if json.Unmarshal(arguments[t.mainArgument()], &text) != nil {
		text = string(arguments[t.mainArgument()])
	}
	return strings.TrimSpace(text)
}

func (t Tool) misuse(format string, args ...any) error {
	return fault.Invalid.Errorf("%s did not run: %s. Call it again with arguments that fit this schema: %s",
		t.Name, fmt.Sprintf(format, args...), t.Parameters)
}
