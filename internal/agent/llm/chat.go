package llm

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// chat is the chat completions protocol.
type chat struct {
	gathered      Reply
	text, refusal strings.Builder
	finish        string
	// places says where in gathered.Calls the call with each index of the stream is.
	places map[int]int
	whole  bool
}

// completion is a whole reply, or one event of a stream.
type completion struct {
	Error   json.RawMessage
	Choices []struct {
		Message, Delta chatMessage
		FinishReason   string `json:"finish_reason"`
		Error          json.RawMessage
	}
	Usage struct {
		Input  int64 `json:"prompt_tokens"`
		Output int64 `json:"completion_tokens"`
	}
}

type chatMessage struct {
	Content, Refusal Text
	Calls            []indexedCall `json:"tool_calls"`
	Reasoning
}

type indexedCall struct {
	Index int `json:"index"`
	Call
}

func (*chat) route() string { return "chat/completions" }

func (*chat) body(r Request, o Options, d dialect) map[string]any {
	messages := withValidArguments(r.Messages)
	for i, message := range messages {
		if d.fillReasoning && message.Role == Assistant && (message.Thoughts == nil || *message.Thoughts == "") {
			messages[i].Thoughts = new(Text(" "))
		}
	}
	body := map[string]any{"messages": messages}
	if limit := o.MaxReplyTokens; limit > 0 && d.renamedLimit {
		body["max_completion_tokens"] = limit
	} else if limit > 0 {
		body["max_tokens"] = limit
	}
	if r.OnText != nil && !d.noStreamOptions {
		body["stream_options"] = map[string]bool{"include_usage": true}
	}
	if len(r.Tools) > 0 {
		tools := make([]any, len(r.Tools))
		for i, tool := range r.Tools {
			tools[i] = map[string]any{"type": "function", "function": tool}
		}
		body["tools"] = tools
	}
	return body
}

func (c *chat) readWhole(data []byte) error {
	c.whole = true
	_, err := c.readEvent(data)
	return err
}

func (c *chat) readEvent(data []byte) (last bool, err error) {
	var piece completion
	err = json.Unmarshal(data, &piece)
	if !isNull(piece.Error) {
		return true, failed(data)
	}
	if err != nil || c.whole && len(piece.Choices) == 0 {
		return true, unexpected("chat completion", data)
	}
	if piece.Usage.Input > 0 {
		c.gathered.InputTokens, c.gathered.OutputTokens = piece.Usage.Input, piece.Usage.Output
	}
	if len(piece.Choices) == 0 {
		return false, nil
	}
	choice := piece.Choices[0]
	if !isNull(choice.Error) {
		return true, failed(choice.Error)
	}
	c.finish = cmp.Or(choice.FinishReason, c.finish)
	message := choice.Delta
	if c.whole {
		message = choice.Message
		c.gathered.Reasoning = message.Reasoning
	} else {
		c.gathered.extend(message.Reasoning)
	}
	c.text.WriteString(string(message.Content))
	c.refusal.WriteString(string(message.Refusal))
	for _, call := range message.Calls {
		c.addCall(call)
	}
	return false, nil
}

// isNull also takes in the empty values that some servers write for null.
func isNull(value json.RawMessage) bool {
	return slices.Contains([]string{"", "null", `""`, "{}"}, string(value))
}

// addCall begins a call or continues one. Gemini and Ollama give every call the same index, or none.
func (c *chat) addCall(piece indexedCall) {
	place, begun := c.places[piece.Index]
	if begun && piece.Function.Name != "" {
		earlier := c.gathered.Calls[place]
		finished := json.Valid([]byte(earlier.Function.Arguments)) && piece.Function.Arguments != ""
		begun = !finished && cmp.Or(piece.ID, earlier.ID) == earlier.ID
	}
	if c.whole || !begun {
		if c.places == nil {
			c.places = map[int]int{}
		}
		c.places[piece.Index] = len(c.gathered.Calls)
		c.gathered.Calls = append(c.gathered.Calls, piece.Call)
		return
	}
	call := &c.gathered.Calls[place]
	call.Function.Name = cmp.Or(call.Function.Name, piece.Function.Name)
	call.Function.Arguments += piece.Function.Arguments
	if !isNull(piece.Extra) {
		call.Extra = piece.Extra
	}
}

func (c *chat) draft() string { return c.text.String() }

// reply takes a reason that it doesn't know for a failure, since half an answer reads like a whole one.
func (c *chat) reply() (Reply, error) {
	reason := strings.ToLower(c.finish)
	among := func(reasons string) bool { return slices.Contains(strings.Fields(reasons), reason) }
	switch {
	case c.refusal.Len() > 0:
		return Reply{}, declined(c.refusal.String())
	case strings.HasPrefix(reason, "content_filter"), among("refusal sensitive safety recitation prohibited_content guardrail_intervened"):
		return Reply{}, declined("its provider's filter stopped the reply (" + c.finish + ")")
	case among("length model_length max_tokens model_context_window_exceeded"):
		c.gathered.CutOff = true
	case reason == "" && !c.whole:
		return Reply{}, errUnfinished
	case reason != "" && !among("stop tool_calls tool_call tool_use function_call eos eos_token end end_turn stop_sequence complete completed normal"):
		return Reply{}, &refusal{status: http.StatusBadGateway, message: "the reply failed: its finish_reason is " + c.finish}
	}
	c.gathered.Content = Text(c.text.String())
	return c.gathered, nil
}

// withValidArguments blanks the arguments that a model garbled. vLLM and
// llama.cpp parse those of earlier calls, and would refuse every later request.
func withValidArguments(messages []Message) []Message {
	valid := make([]Message, len(messages))
	for i, message := range messages {
		valid[i], valid[i].Calls = message, nil
		for _, call := range message.Calls {
			var object map[string]json.RawMessage
			if json.Unmarshal([]byte(call.Function.Arguments), &object) != nil || object == nil {
				call.Function.Arguments = "{}"
			}
			valid[i].Calls = append(valid[i].Calls, call)
		}
	}
	return valid
}
