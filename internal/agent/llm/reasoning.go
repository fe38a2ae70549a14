package llm

import "encoding/json"

// Reasoning is what a model thought before a message. It goes back under the
// name that it came with: some servers refuse a message without it, and on
// others the model loses its train of thought.
type Reasoning struct {
	// Thoughts is DeepSeek's, Kimi's, Qwen's and llama.cpp's name for it. Even an empty one goes back.
	Thoughts *Text `json:"reasoning_content,omitempty"`
	// Plain is vLLM's and Ollama's.
	Plain Text `json:"reasoning,omitempty"`
	// Details is OpenRouter's: blocks that may be signed or encrypted.
	Details []map[string]any `json:"reasoning_details,omitempty"`
	// items is a whole reply from the Responses API, to be sent in place of its message.
	// It is not encoded, so a caller can't forge one.
	items []json.RawMessage
}

// Empty reports whether there is none.
func (r Reasoning) Empty() bool {
	return r.Thoughts == nil && r.Plain == "" && len(r.Details) == 0 && len(r.items) == 0
}

// Portable returns the part that can be encoded, for a later question.
// The Responses API needs its reasoning only within one question.
func (r Reasoning) Portable() Reasoning {
	r.items = nil
	return r
}

// Rewrite changes a message's text.
func (m *Message) Rewrite(text string) {
	m.Content, m.items = Text(text), nil
}

// extend adds the next piece of a stream.
func (r *Reasoning) extend(piece Reasoning) {
	if r.Thoughts == nil {
		r.Thoughts = piece.Thoughts
	} else if piece.Thoughts != nil {
		*r.Thoughts += *piece.Thoughts
	}
	r.Plain += piece.Plain
	for _, detail := range piece.Details {
		if last := len(r.Details) - 1; last < 0 || !joinDetails(r.Details[last], detail) {
			r.Details = append(r.Details, detail)
		}
	}
}

// joinDetails adds piece to block if it continues it. A signature covers a block's whole text.
func joinDetails(block, piece map[string]any) bool {
	kind, _ := piece["type"].(string)
	field := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[kind]
	index, _ := piece["index"].(float64)
	if blockIndex, _ := block["index"].(float64); field == "" || block["type"] != kind || blockIndex != index {
		return false
	}
	before, _ := block[field].(string)
	more, _ := piece[field].(string)
	for key, value := range piece {
		if value != nil && value != "" {
			block[key] = value
		}
	}
	block[field] = before + more
	return true
}
