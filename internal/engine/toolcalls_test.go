package engine

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"glovebox/internal/budget"
	"glovebox/internal/guest"
	"glovebox/internal/testkit"
)

// depthOf counts the levels of valid JSON.
func depthOf(text []byte) (deepest int) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for depth := 0; ; deepest = max(deepest, depth) {
		switch token, err := decoder.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('[') || token == json.Delim('{'):
			depth++
		case token == json.Delim(']') || token == json.Delim('}'):
			depth--
		}
	}
}

// A guest's round is accepted if, and only if, each call that the caller would get names an offered tool and has a shallow object.
func FuzzToolCalls(f *testing.F) {
	const call = `{"name":"look","arguments":{}}`
	nested := func(text string, levels int) string {
		return `[{"name":"look","arguments":{` + text + `:` + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + `}}]`
	}
	for _, seed := range []string{
		"[" + call + ", " + call + "]", "[]", "[null]", call, "[" + call + "] []", "[" + strings.Repeat(call+",", guest.MaxRoundCalls) + call + "]",
		`[{"name":"look","NAME":"pay","arguments":{}}]`, `[{"name":"look","arguments":{},"arguments":[]}]`,
		`[{"id":"x","name":"l\u006fok","arguments": {"n":1e999}}]`, "[{\"name\":\"look\",\"arguments\":{\"\xff\":1}}]",
		nested(`"[\"["`, maxArgumentsDepth), nested(`"]\\"`, maxArgumentsDepth+1), nested(`"\""`, maxArgumentsDepth+1),
	} {
		f.Add([]byte(seed))
	}
	memory := budget.New(64<<20, nil)
	f.Fuzz(func(t *testing.T, text []byte) {
		r := &round{idStart: "call_", text: memory.NewSpool()}
		defer r.text.Close()
		testkit.Must(r.text.Write(text))
		refusal := r.check(map[string]bool{"look": true})

		calls, err := r.calls()
		fit := err == nil && utf8.Valid(text) && 0 < len(calls) && len(calls) <= guest.MaxRoundCalls
		for i, c := range calls {
			fit = fit && c.ID == r.id(i) && c.Name == "look" && bytes.HasPrefix(c.Arguments, []byte("{")) && depthOf(c.Arguments) <= maxArgumentsDepth
		}
		if fit != (refusal == nil) || fit && r.count != len(calls) {
			t.Errorf("%.300q has %d calls, fit: %v; the check counted %d, and said %v", text, len(calls), fit, r.count, refusal)
		}
	})
}
