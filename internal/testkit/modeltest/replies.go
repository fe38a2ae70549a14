package modeltest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

// The usage that each reply reports.
const (
	InputTokens  = 100
	OutputTokens = 10
)

// Call is a call to a tool. Arguments that are a string are sent as they are.
type Call struct {
	Name      string
	Arguments any
}

// SQL returns a call to execute_sql.
func SQL(sql string) Call { return Call{"execute_sql", map[string]string{"sql": sql}} }

// Python returns a call to execute_python.
func Python(code string) Call { return Call{"execute_python", map[string]string{"code": code}} }

// Say replies with text.
func Say(text string) http.HandlerFunc { return reply("stop", text, nil) }

// Use replies with calls.
func Use(calls ...Call) http.HandlerFunc { return reply("tool_calls", nil, calls) }

// CutOff replies as a model does that has run out of tokens.
func CutOff(text string, calls ...Call) http.HandlerFunc { return reply("length", text, calls) }

// Refuse replies with an error.
func Refuse(status int, message string) http.HandlerFunc {
	return Raw(status, encode(map[string]any{"error": map[string]string{"message": message}}))
}

// Raw replies with any body.
func Raw(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// Events replies with a stream that has each of these as an event's data.
func Events(events ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, data := range events {
			fmt.Fprintf(w, "data: %s\n\n", data)
		}
		_ = http.NewResponseController(w).Flush() // the client may have gone
	}
}

// Hang never replies.
func Hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func reply(reason string, content any, calls []Call) http.HandlerFunc {
	var written []any
	for i, call := range calls {
		arguments, verbatim := call.Arguments.(string)
		if !verbatim {
			arguments = encode(call.Arguments)
		}
		written = append(written, map[string]any{
			"index": i, "id": fmt.Sprint("call_", i), "type": "function",
			"function": map[string]string{"name": call.Name, "arguments": arguments},
		})
	}
	message := map[string]any{"role": "assistant", "content": content, "tool_calls": written}
	usage := map[string]int{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
	choice := func(fields map[string]any) string {
		fields["index"] = 0
		return encode(map[string]any{"id": "reply", "object": "chat.completion", "created": 1, "model": "scripted", "choices": []any{fields}, "usage": usage})
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Context().Value(wantsStream{}) != true {
			Raw(http.StatusOK, choice(map[string]any{"message": message, "finish_reason": reason}))(w, r)
			return
		}
		const runesPerEvent = 3
		var events []string
		text, _ := content.(string)
		for piece := range slices.Chunk([]rune(text), runesPerEvent) {
			events = append(events, choice(map[string]any{"delta": map[string]string{"content": string(piece)}}))
		}
		last := choice(map[string]any{"delta": map[string]any{"tool_calls": written}, "finish_reason": reason})
		Events(append(events, last, "[DONE]")...)(w, r)
	}
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
