package llm

import (
	"encoding/json"
	"strings"
)

// Role is who speaks in a message.
type Role string

// The roles.
const (
	System     Role = "system"
	User       Role = "user"
	Assistant  Role = "assistant"
	ToolResult Role = "tool"
)

// Message is one turn of a conversation.
type Message struct {
	Role    Role   `json:"role"`
	Content Text   `json:"content"`
	Calls   []Call `json:"tool_calls,omitempty"`
	// CallID is the call that a ToolResult answers.
	CallID string `json:"tool_call_id,omitempty"`
	Reasoning
}

// Call is a model's request to run a tool.
type Call struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function Function `json:"function"`
	// Extra goes back as it came, like Reasoning.
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// Function names a tool. Its Arguments ought to be a JSON object.
type Function struct {
	Name      string    `json:"name"`
	Arguments Arguments `json:"arguments"`
}

// Tool describes a tool to a model.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// Text is a message's content, which servers send as a string, null or a list of parts.
type Text string

// UnmarshalJSON joins the parts that are text.
func (t *Text) UnmarshalJSON(data []byte) error {
	var parts []struct{ Type, Text string }
	if json.Unmarshal(data, &parts) != nil {
		return json.Unmarshal(data, (*string)(t))
	}
	var text strings.Builder
	for _, part := range parts {
		if part.Type == "text" {
			text.WriteString(part.Text)
		}
	}
	*t = Text(text.String())
	return nil
}

// Arguments is JSON inside a string. Some servers leave the string out.
type Arguments string

// UnmarshalJSON takes either form.
func (a *Arguments) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(a)) != nil {
		*a = Arguments(data)
	}
	return nil
}
