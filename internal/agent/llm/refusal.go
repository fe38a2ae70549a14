package llm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// ErrContextFull means that the conversation no longer fits the model.
var ErrContextFull = errors.New("the conversation is too long for the model")

// The code of a refusal that came from the model or from a filter.
const codeDeclined = "content_filter"

// refusal is a reply that holds no usable message.
type refusal struct {
	status  int
	message string
	// code holds the error's code and type, which servers use interchangeably.
	code       string
	retryAfter time.Duration
}

// declined returns the refusal of a model, or of a filter, to answer.
func declined(why string) *refusal {
	return &refusal{status: http.StatusOK, message: why, code: codeDeclined}
}

// failed returns the refusal for an error that came in a reply whose status was 200.
func failed(data []byte) *refusal {
	refused := parseRefusal(http.StatusBadGateway, data)
	refused.message = "the reply failed: " + refused.message
	return refused
}

// unexpected returns the refusal for a reply that is not of the protocol.
func unexpected(wanted string, data []byte) *refusal {
	refused := parseRefusal(http.StatusOK, data)
	refused.message = "no " + wanted + ", but " + refused.message
	return refused
}

// parseRefusal finds the text and the code of an error, however it is wrapped.
func parseRefusal(status int, body []byte) *refusal {
	refused := &refusal{status: status}
	refused.unwrap(string(body))
	refused.message = cmp.Or(refused.message, string(bytes.TrimSpace(body)), "nothing")
	return refused
}

func (r *refusal) unwrap(value any) {
	switch value := value.(type) {
	case string:
		var inner any
		if json.Unmarshal([]byte(value), &inner) == nil {
			r.unwrap(inner)
		} else if text := strings.TrimSpace(value); text != "" {
			r.message = strings.TrimPrefix(r.message+": "+text, ": ")
		}
	case []any: // Gemini's errors come in a list
		for _, item := range value {
			r.unwrap(item)
		}
	case map[string]any:
		for _, key := range []string{"code", "type"} {
			if code, ok := value[key].(string); ok {
				r.code += code + " "
			}
		}
		// OpenRouter gives the true status here once it has sent a 200.
		if status, ok := value["code"].(float64); ok && r.status == http.StatusBadGateway && status >= 400 && status < 600 {
			r.status = int(status)
		}
		r.unwrap(value["message"])
		r.unwrap(value["error"])
		// OpenRouter's own message is only "Provider returned error".
		if metadata, ok := value["metadata"].(map[string]any); ok {
			before := r.message
			if r.unwrap(metadata["raw"]); r.message == before && metadata["raw"] != nil {
				r.message += fmt.Sprint(": ", metadata["raw"])
			}
		}
	}
}

// hide removes the key, since callers see the message.
func (r *refusal) hide(key string) {
	if key != "" {
		r.message = strings.ReplaceAll(r.message, key, "[key]")
	}
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("the model's server answered %d: %.400s", r.status, r.message)
	switch {
	case r.outOfCredit():
		return text + "; the account behind llm.api_key_env is out of credit or quota"
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden:
		return text + "; check the key that llm.api_key_env names"
	case r.wantsResponses():
		return text + `; set llm.api to "responses"`
	case r.status == http.StatusNotFound, r.status == http.StatusOK:
		return text + "; check llm.model, and llm.base_url, which usually ends in /v1"
	case r.mentions("does not support tools", "enable-auto-tool-choice", "requires --jinja"):
		return text + "; enable tool calling on that server, or set llm.text_tools"
	}
	return text
}

// Is goes by the wording, because servers agree on no code for this.
func (r *refusal) Is(target error) bool {
	return target == ErrContextFull && r.status != http.StatusTooManyRequests && r.mentions(
		"context length", "context size", "context window",
		"context_length_exceeded", "tokens exceed the configured limit", // OpenAI
		"exceeds the maximum number of tokens", // Gemini
		"exceeded model token limit",           // Kimi
		"range of input length",                // Qwen
		"prompt is too long",                   // Anthropic
		"input is too long",                    // Bedrock
		"maximum prompt length",                // xAI
		"reduce the length of the messages",    // Groq
	)
}

// outOfCredit tells the 429s that no wait will mend from those of a rate limit.
// It goes by the code, since Gemini words its rate limit as OpenAI does this.
func (r *refusal) outOfCredit() bool {
	// Qwen gives its limit on tokens per minute OpenAI's code, and links to its own page on that limit.
	return r.status == http.StatusPaymentRequired || !r.mentions("#token-limit", "allocated quota exceeded") &&
		r.mentions("insufficient_quota", "exceeded_current_quota_error", "credit_balance_exhausted", "spend_limit_exceeded")
}

// declined reports whether a filter stopped the question or its answer.
func (r *refusal) declined() bool {
	return strings.Contains(r.code, codeDeclined) || r.mentions(
		"content_policy_violation", "violating our usage policy", // OpenAI
		"input was flagged",      // OpenRouter, whose status for it is that of a wrong key
		"data_inspection_failed", // Qwen
	)
}

// wantsResponses leaves out the 404 of a server that lacks the route, and names it.
func (r *refusal) wantsResponses() bool {
	return r.mentions("v1/responses") && r.mentions("supported", "use ")
}

func (r *refusal) mentions(phrases ...string) bool {
	text := strings.ToLower(r.code + r.message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
