package llm

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"
)

type completion struct {
	Choices []struct {
		Message      Message `json:"message"`
		FinishReason string  `json:"finish_reason"`
	} `json:"choices"`
	Usage struct {
		Input  int64 `json:"prompt_tokens"`
		Output int64 `json:"completion_tokens"`
	} `json:"usage"`
}

func (c *Client) parseReply(data []byte, tools []Tool) (Reply, error) {
	var parsed completion
	if err := json.Unmarshal(data, &parsed); err != nil || len(parsed.Choices) == 0 {
		return Reply{}, &refusal{status: http.StatusOK, message: "no chat completion, but " + c.complaint(data)}
	}
	choice := parsed.Choices[0]
	message := choice.Message
	message.Role = Assistant
	message.Content = Text(withoutThoughts(string(message.Content)))
	if len(message.Calls) == 0 {
		message.Content, message.Calls = callsInText(string(message.Content), tools)
	}
	identify(message.Calls)
	return Reply{message, choice.FinishReason == "length", parsed.Usage.Input, parsed.Usage.Output}, nil
}

// withoutThoughts drops what a reasoning model wrote before its answer. It may
// hold drafts of code. Some templates put the opening tag in the prompt.
func withoutThoughts(text string) string {
	if _, answer, found := strings.Cut(text, "</think>"); found {
		text = answer
	} else if strings.HasPrefix(strings.TrimSpace(text), "<think>") {
		return ""
	}
	return strings.TrimSpace(text)
}

// identify mends ids that are missing or repeated. Mistral's are nine letters or digits.
func identify(calls []Call) {
	seen := map[string]bool{"": true}
	for i := range calls {
		if seen[calls[i].ID] {
			calls[i].ID = rand.Text()[:9]
		}
		seen[calls[i].ID] = true
		calls[i].Type = "function"
	}
}
