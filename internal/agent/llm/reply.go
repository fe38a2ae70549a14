package llm

import (
	"crypto/rand"
	"strings"
)

const thoughtsStart = "<think>"

// tidy takes the thoughts and the calls out of a reply's text.
func (r *Reply) tidy(tools []Tool) {
	r.Role = Assistant
	r.Content = Text(withoutThoughts(string(r.Content)))
	if len(r.Calls) == 0 {
		r.Content, r.Calls = callsInText(string(r.Content), tools)
	}
	renamed := identify(r.Calls)
	if renamed || r.CutOff || r.Content == "" && len(r.Calls) == 0 {
		// They no longer match the message, or end in reasoning that led nowhere, which OpenAI refuses.
		r.items = nil
	}
	if r.CutOff {
		r.Details = nil // they lack their signature
	}
}

// visible returns what a reader may be shown of a reply that is still being written.
func visible(draft string) string {
	text, _, _ := strings.Cut(withoutThoughts(draft), callStart)
	if i := strings.LastIndexByte(text, '<'); i >= 0 && (strings.HasPrefix(callStart, text[i:]) || strings.HasPrefix(thoughtsStart, text[i:])) {
		return text[:i]
	}
	return text
}

// withoutThoughts drops what a reasoning model wrote before its answer. It may
// hold drafts of code. Some templates put the opening tag in the prompt.
func withoutThoughts(text string) string {
	if _, answer, found := strings.Cut(text, "</think>"); found {
		text = answer
	} else if strings.HasPrefix(strings.TrimSpace(text), thoughtsStart) {
		return ""
	}
	return strings.TrimSpace(text)
}

// identify mends ids that are missing or repeated. Mistral's are nine letters or digits.
func identify(calls []Call) (renamed bool) {
	seen := map[string]bool{"": true}
	for i := range calls {
		if seen[calls[i].ID] {
			calls[i].ID, renamed = rand.Text()[:9], true
		}
		seen[calls[i].ID] = true
		calls[i].Type = "function"
	}
	return renamed
}
