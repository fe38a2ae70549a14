package agent

import (
	"encoding/base64"
	"encoding/json"

	"glovebox/internal/agent/llm"
)

// Turn is an earlier question or answer.
type Turn struct {
	Role    string `json:"role" enum:"user,assistant"`
	Content string `json:"content"`
	State   string `json:"state,omitempty" doc:"The names of an answer's charts and files, and the model's reasoning, unencrypted. Send it back unchanged."`
}

// turnState is a Turn's State. The caller could write one, so it grants
// nothing: each asset is looked up as that caller.
type turnState struct {
	// Model wrote the Reasoning, which another model's server might refuse.
	Model     string        `json:"model,omitempty"`
	Reasoning llm.Reasoning `json:"reasoning"`
	// Assets maps the names of the charts and files that the turn made to their ids.
	Assets map[string]string `json:"assets,omitempty"`
}

func (s turnState) encode() string {
	if s.Reasoning = s.Reasoning.Portable(); s.Reasoning.Empty() && len(s.Assets) == 0 {
		return ""
	}
	data, _ := json.Marshal(s) // it holds only text, and what came from JSON
	return base64.RawURLEncoding.EncodeToString(data)
}

// Assets maps the names of the charts and files that the turn made to their ids.
func (t Turn) Assets() map[string]string {
	s, _ := t.state() // Question.check refuses a bad one
	return s.Assets
}

func (t Turn) state() (s turnState, err error) {
	data, err := base64.RawURLEncoding.DecodeString(t.State)
	if err == nil && len(data) > 0 {
		err = json.Unmarshal(data, &s)
	}
	return s, err
}
