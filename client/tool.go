package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
)

// Tool is a function of the caller's that the code may call.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Parameters is a JSON Schema of the arguments. Nothing checks them against it.
	Parameters any `json:"parameters,omitempty"`
	// Call is given each call. Those that the code makes together run at once.
	// Its error or panic is raised in the code, which can read the text.
	Call func(context.Context, ToolCall) (any, error) `json:"-"`
}

// NewTool returns a tool whose arguments are decoded into a T. It refuses those that a T doesn't have.
func NewTool[T, R any](name string, call func(context.Context, T) (R, error)) Tool {
	return Tool{Name: name, Call: func(ctx context.Context, c ToolCall) (any, error) {
		var arguments T
		decoder := json.NewDecoder(bytes.NewReader(c.Arguments))
		decoder.UseNumber()
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&arguments); err != nil {
			return nil, fmt.Errorf("wrong arguments for %s: %w", name, err)
		}
		return call(ctx, arguments)
	}}
}

// ToolCall is one call that the code has made. Trust its Arguments no more than the code.
type ToolCall struct {
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// ToolResult answers the call of that ID, with a Value or else an Error.
type ToolResult struct {
	ID    string `json:"id"`
	Value any    `json:"value,omitempty"`
	Error string `json:"error,omitempty"`
}

func callTools(ctx context.Context, tools []Tool, calls []ToolCall) []ToolResult {
	results := make([]ToolResult, len(calls))
	var others sync.WaitGroup
	for i, c := range calls[1:] {
		others.Go(func() { results[i+1] = callTool(ctx, tools, c) })
	}
	results[0] = callTool(ctx, tools, calls[0])
	others.Wait()
	return results
}

func callTool(ctx context.Context, tools []Tool, c ToolCall) (result ToolResult) {
	// The code chooses the arguments, and must not be able to end the caller's process with them.
	defer func() {
		if reason := recover(); reason != nil {
			result = ToolResult{ID: c.ID, Error: fmt.Sprintf("%s panicked: %v", c.Name, reason)}
		}
	}()
	at := slices.IndexFunc(tools, func(t Tool) bool { return t.Name == c.Name && t.Call != nil })
	if at < 0 {
		return ToolResult{ID: c.ID, Error: "the caller has no function for the tool " + c.Name}
	}
	value, err := tools[at].Call(ctx, c)
	var text json.RawMessage
	if err == nil {
		text, err = json.Marshal(value)
	}
	if err == nil {
		return ToolResult{ID: c.ID, Value: text}
	} else if err.Error() == "" { // which would pass for success
		return ToolResult{ID: c.ID, Error: c.Name + " failed"}
	}
	return ToolResult{ID: c.ID, Error: err.Error()}
}
