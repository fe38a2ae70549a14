package llm

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Most open models were trained to write a call between these tags. A server
// that doesn't know the model's template leaves them in the text.
const (
	callStart = "<tool_call>"
	callEnd   = "</tool_call>"
)

//go:embed texttools.md
var textToolsPrompt string

// callsInText finds calls that a model wrote as text: between tags, or as a
// reply that is nothing but the JSON of a call to a known tool.
func callsInText(text string, tools []Tool) (Text, []Call) {
	blocks := strings.Split(text, callStart)
	if len(blocks) == 1 {
		bare := strings.TrimPrefix(strings.Trim(text, "`"), "json")
		calls := decodeCalls(bare)
		if len(calls) > 0 && slices.ContainsFunc(tools, func(t Tool) bool { return t.Name == calls[0].Function.Name }) {
			return "", calls
		}
		return Text(text), nil
	}
	var calls []Call
	for _, block := range blocks[1:] {
		block, _, _ = strings.Cut(block, callEnd)
		found := decodeCalls(block)
		if found == nil {
			// It has no name, so the model is told how to write a call.
			found = []Call{{Function: Function{Name: "unreadable", Arguments: Arguments(block)}}}
		}
		calls = append(calls, found...)
	}
	return Text(strings.TrimSpace(blocks[0])), calls
}

// decodeCalls reads one call or a list of them.
func decodeCalls(text string) []Call {
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "{") {
		text = "[" + text + "]"
	}
	var written []struct {
		Name                  string
		Arguments, Parameters Arguments
	}
	if json.Unmarshal([]byte(text), &written) != nil {
		return nil
	}
	var calls []Call
	for _, call := range written {
		if call.Name == "" {
			return nil
		}
		calls = append(calls, Call{Function: Function{call.Name, call.Arguments + call.Parameters}})
	}
	return calls
}

// withTextTools rewrites a conversation so that it needs only the roles that
// every chat template has, taking turns.
func withTextTools(messages []Message, tools []Tool) []Message {
	var plain []Message
	for _, message := range withValidArguments(messages) {
		role, text := message.Role, string(message.Content)
		switch role {
		case System:
			text = describeTools(tools) + "\n" + text
		case ToolResult:
			role, text = User, "<tool_response>\n"+text+"\n</tool_response>"
		case User, Assistant:
		}
		for _, call := range message.Calls {
			text += fmt.Sprintf("\n%s{\"name\": %q, \"arguments\": %s}%s", callStart, call.Function.Name, call.Function.Arguments, callEnd)
		}
		if last := len(plain) - 1; last >= 0 && plain[last].Role == role {
			plain[last].Content += Text("\n\n" + text)
		} else {
			plain = append(plain, Message{Role: role, Content: Text(strings.TrimSpace(text)), Reasoning: message.Reasoning})
		}
	}
	return plain
}

func describeTools(tools []Tool) string {
	var list strings.Builder
	for _, tool := range tools {
		fmt.Fprintf(&list, "{\"name\": %q, \"description\": %q, \"parameters\": %s}\n", tool.Name, tool.Description, tool.Parameters)
	}
	return strings.Replace(textToolsPrompt, "TOOLS\n", list.String(), 1)
}
