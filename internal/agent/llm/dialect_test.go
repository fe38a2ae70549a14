package llm

import "testing"

func TestOpenAIGetsTheResponsesAPIFromTheStart(t *testing.T) {
	for _, c := range []struct {
		baseURL, api string
		want         bool
	}{
		{"https://api.openai.com/v1", "", true},
		{"https://eu.api.openai.com/v1", "", true},
		{"https://api.openai.com/v1", ChatAPI, false},
		{"http://127.0.0.1/api.openai.com/v1", "", false},
	} {
		if got := New(Options{BaseURL: c.baseURL, API: c.api}).dialect.Load().responses; got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
