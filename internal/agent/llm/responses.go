package llm

import (
	"encoding/json"
	"net/http"
	"strings"
)

// The phase of a message in which a model says what it is about to do.
const commentary = "commentary"

// responses is OpenAI's Responses protocol. The provider is asked to store
// nothing, so the reasoning comes encrypted and goes back with each request.
type responses struct {
	text strings.Builder
	// items are those that a stream has finished.
	items []json.RawMessage
	final *response
}

type response struct {
	Status     string
	Error      json.RawMessage
	Incomplete struct{ Reason string } `json:"incomplete_details"`
	Output     []json.RawMessage
	Usage      struct {
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
	}
}

type outputItem struct {
	Type, Phase string
	Content     []struct{ Text, Refusal string }
	CallID      string `json:"call_id"`
	Function
}

func (*responses) route() string { return "responses" }

func (*responses) body(r Request, o Options, d dialect) map[string]any {
	var input, tools []any
	for _, message := range r.Messages {
		input = append(input, inputItems(message)...)
	}
	body := map[string]any{"input": input, "store": false}
	if o.MaxReplyTokens > 0 {
		body["max_output_tokens"] = o.MaxReplyTokens
	}
	for _, tool := range r.Tools {
		// Strict, which is the default here, would make every optional argument required.
		tools = append(tools, map[string]any{
			"type": "function", "name": tool.Name, "description": tool.Description, "parameters": tool.Parameters, "strict": false,
		})
	}
	if tools != nil {
		body["tools"] = tools
	}
	if !d.noInclude {
		body["include"] = []string{"reasoning.encrypted_content"}
	}
	return body
}

func inputItems(m Message) (items []any) {
	for _, item := range m.items {
		items = append(items, item)
	}
	switch {
	case items != nil:
		return items
	case m.Role == ToolResult:
		return []any{map[string]any{"type": "function_call_output", "call_id": m.CallID, "output": m.Content}}
	case m.Content != "":
		items = append(items, map[string]any{"role": m.Role, "content": m.Content})
	}
	for _, call := range m.Calls {
		items = append(items, map[string]any{"type": "function_call", "call_id": call.ID, "name": call.Function.Name, "arguments": call.Function.Arguments})
	}
	return items
}

func (r *responses) readWhole(data []byte) error {
	if json.Unmarshal(data, &r.final) != nil || r.final == nil || r.final.Status == "" && isNull(r.final.Error) {
		return unexpected("response", data)
	}
	return nil
}

func (r *responses) readEvent(data []byte) (last bool, err error) {
	var event struct {
		Type, Delta string
		Item        json.RawMessage
		Response    *response
		Error       any
	}
	if json.Unmarshal(data, &event) != nil {
		return true, unexpected("response", data)
	}
	if event.Type == "error" || event.Error != nil {
		return true, failed(data)
	}
	switch event.Type {
	case "response.output_text.delta":
		r.text.WriteString(event.Delta)
	case "response.output_item.done":
		r.items = append(r.items, event.Item)
	case "response.completed", "response.incomplete", "response.failed":
		r.final = event.Response
	}
	return r.final != nil, nil
}

func (r *responses) draft() string { return r.text.String() }

func (r *responses) reply() (Reply, error) {
	final := r.final
	switch {
	case final == nil:
		return Reply{}, errUnfinished
	case !isNull(final.Error):
		return Reply{}, failed(final.Error)
	case final.Incomplete.Reason == "content_filter":
		return Reply{}, declined("its provider's filter stopped the reply (content_filter)")
	case final.Status != "completed" && final.Incomplete.Reason != "max_output_tokens":
		return Reply{}, &refusal{status: http.StatusBadGateway, message: "the reply failed: its status is " + final.Status}
	}
	reply := Reply{CutOff: final.Status != "completed", InputTokens: final.Usage.Input, OutputTokens: final.Usage.Output}
	if reply.items = r.items; len(reply.items) == 0 {
		reply.items = final.Output
	}
	return reply, reply.readItems()
}

// readItems fills in the text and the calls. Commentary is a remark on calls, and never part of an answer.
func (r *Reply) readItems() error {
	var answer, remarks []string
	for _, data := range r.items {
		var item outputItem
		if json.Unmarshal(data, &item) != nil {
			return unexpected("response", data)
		}
		switch item.Type {
		case "function_call":
			r.Calls = append(r.Calls, Call{ID: item.CallID, Function: item.Function})
		case "message":
			var text strings.Builder
			for _, part := range item.Content {
				if part.Refusal != "" {
					return declined(part.Refusal)
				}
				text.WriteString(part.Text)
			}
			if remarks = append(remarks, text.String()); item.Phase != commentary {
				answer = append(answer, text.String())
			}
		}
	}
	if len(r.Calls) > 0 {
		answer = remarks
	}
	r.Content = Text(strings.Join(answer, "\n\n"))
	return nil
}
