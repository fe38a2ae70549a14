package llm_test

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"glovebox/internal/agent/llm"
	"glovebox/internal/fault"
	"glovebox/internal/testkit/modeltest"
)

const key = "secret-key"

var tools = []llm.Tool{{Name: "execute_sql", Description: "Runs SQL.", Parameters: []byte(`{"type":"object"}`)}}

func question() llm.Request {
	return llm.Request{Tools: tools, Messages: []llm.Message{{Role: llm.System, Content: "Be brief."}, {Role: llm.User, Content: "Why?"}}}
}

func scripted(t *testing.T, o llm.Options, replies ...http.HandlerFunc) (*llm.Client, *modeltest.Script) {
	server := modeltest.Start()
	t.Cleanup(server.Close)
	o.BaseURL, o.Model, o.APIKey, o.Retries = server.URL+"/v1/", "small", key, cmp.Or(o.Retries, 3)
	return llm.New(o), server.Script("Why?", replies...)
}

func TestBacksOffAndHonoursRetryAfter(t *testing.T) {
	t.Parallel()
	busy := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	}
	client, script := scripted(t, llm.Options{}, busy, modeltest.Raw(502, "<html>"), modeltest.Say("Because."))
	var waits []time.Duration
	request := question()
	request.OnRetry = func(_ error, wait time.Duration) { waits = append(waits, wait) }

	reply, err := client.Complete(t.Context(), request)
	if err != nil || reply.Content != "Because." || reply.InputTokens != modeltest.InputTokens {
		t.Fatalf("got %+v, %v", reply, err)
	}
	if len(waits) != 2 || waits[0] != time.Second || waits[1] < 750*time.Millisecond {
		t.Errorf("waited %v", waits)
	}
	if sent := script.Requests()[2]; sent.Model != "small" || sent.Authorization != "Bearer "+key {
		t.Errorf("sent %+v", sent)
	}
}

func TestRefusalsNameTheirRemedy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reply    http.HandlerFunc
		want     string
		requests int
	}{
		"wrong key":   {modeltest.Refuse(401, "bad key "+key), "bad key [key]; check the key that llm.api_key_env names", 1},
		"wrong model": {modeltest.Raw(404, `{"error": "no such model"}`), "no such model; check llm.model", 1},
		"no tools":    {modeltest.Refuse(400, "gemma does not support tools"), "llm.text_tools", 1},
		"always down": {modeltest.Refuse(503, "loading"), "answered 503: loading", 2},
		"a web page":  {modeltest.Raw(200, "<html>"), "no chat completion", 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, script := scripted(t, llm.Options{Retries: 1}, c.reply)
			_, err := client.Complete(t.Context(), question())
			if fault.KindOf(err) != fault.Unavailable || !strings.Contains(err.Error(), c.want) || len(script.Requests()) != c.requests {
				t.Errorf("after %d requests: %v", len(script.Requests()), err)
			}
		})
	}
}

func TestCancellingEndsTheWait(t *testing.T) {
	client, _ := scripted(t, llm.Options{}, modeltest.Refuse(500, "down"))
	ctx, cancel := context.WithCancel(t.Context())
	request := question()
	request.OnRetry = func(error, time.Duration) { cancel() }
	if _, err := client.Complete(ctx, request); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestRenamesTheLimitForServersThatAsk(t *testing.T) {
	client, script := scripted(t, llm.Options{MaxReplyTokens: 99},
		modeltest.Refuse(400, "Use 'max_completion_tokens' instead."), modeltest.Say("Because."))
	if _, err := client.Complete(t.Context(), question()); err != nil {
		t.Fatal(err)
	}
	if sent := script.Requests(); sent[0].MaxTokens != 99 || sent[1].MaxTokens != 0 || sent[1].MaxCompletionTokens != 99 {
		t.Errorf("sent %+v", sent)
	}
}

func TestReadsRepliesThatStrayFromTheProtocol(t *testing.T) {
	const call = `{"name": "execute_sql", "arguments": {"sql": "select 1"}}`
	message := func(json string) http.HandlerFunc { return modeltest.Raw(200, `{"choices": [{"message": `+json+`}]}`) }
	for name, c := range map[string]struct {
		reply http.HandlerFunc
		text  llm.Text
		calls int
	}{
		"content in parts":        {message(`{"content": [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]}`), "ab", 0},
		"thoughts":                {modeltest.Say("<think><code>draft</code></think>\nDone."), "Done.", 0},
		"unfinished thoughts":     {modeltest.Say("<think>Let me"), "", 0},
		"no ids, bare arguments":  {message(`{"tool_calls": [{"function": ` + call + `}, {"function": ` + call + `}]}`), "", 2},
		"calls between tags":      {modeltest.Say("First:<tool_call>" + call + "</tool_call><tool_call>" + call), "First:", 2},
		"a list between tags":     {modeltest.Say("<tool_call>[" + call + "," + call + "]</tool_call>"), "", 2},
		"a call in a fence":       {modeltest.Say("```json\n" + call + "\n```"), "", 1},
		"JSON that is not a call": {modeltest.Say(`{"name": "Oslo"}`), `{"name": "Oslo"}`, 0},
	} {
		t.Run(name, func(t *testing.T) {
			client, _ := scripted(t, llm.Options{}, c.reply)
			reply, err := client.Complete(t.Context(), question())
			if err != nil || reply.Content != c.text || len(reply.Calls) != c.calls || reply.InputTokens == 0 {
				t.Fatalf("got %+v, %v", reply, err)
			}
			ids := map[string]bool{"": true}
			for _, call := range reply.Calls {
				if ids[call.ID] || call.Function != (llm.Function{Name: "execute_sql", Arguments: `{"sql": "select 1"}`}) {
					t.Errorf("got %+v", call)
				}
				ids[call.ID] = true
			}
		})
	}
}

func TestTextToolsNeedOnlyPlainRoles(t *testing.T) {
	client, script := scripted(t, llm.Options{TextTools: true}, modeltest.Say("Because."))
	request := question()
	call := llm.Call{ID: "a", Function: llm.Function{Name: "execute_sql", Arguments: `{"sql":"select 1"}`}}
	request.Messages = append(request.Messages,
		llm.Message{Role: llm.Assistant, Calls: []llm.Call{call, call}},
		llm.Message{Role: llm.ToolResult, CallID: "a", Content: "one"},
		llm.Message{Role: llm.ToolResult, CallID: "a", Content: "two"})
	if _, err := client.Complete(t.Context(), request); err != nil {
		t.Fatal(err)
	}
	sent := script.Requests()[0]
	if len(sent.Tools) != 0 || len(sent.Messages) != 4 || !strings.Contains(sent.Messages[0].Content, "Runs SQL.") ||
		strings.Count(sent.Messages[2].Content, "select 1") != 2 || !strings.Contains(sent.Last(), "one\n</tool_response>") {
		t.Errorf("sent %+v", sent)
	}
}
