package llm_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"glovebox/internal/agent/llm"
	"glovebox/internal/fault"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/modeltest"
)

func whole(choice string) http.HandlerFunc { return modeltest.Raw(200, `{"choices": [`+choice+`]}`) }

func ended(reason string) http.HandlerFunc {
	return whole(`{"message": {"content": "Revenue rose by 1"}, "finish_reason": "` + reason + `"}`)
}

func delta(fields string) string { return `{"choices": [{"delta": {` + fields + `}}]}` }

const stop = `{"choices": [{"delta": {}, "finish_reason": "stop"}]}`

func streamed(drafts *[]string) llm.Request {
	request := question()
	request.OnText = func(text string) { *drafts = append(*drafts, text) }
	return request
}

// goOn sends reply back, with a result for each of its calls, and returns the request's body.
func goOn(t *testing.T, client *llm.Client, script *modeltest.Script, reply llm.Reply) string {
	t.Helper()
	request := question()
	request.Messages = append(request.Messages, reply.Message)
	for _, call := range reply.Calls {
		request.Messages = append(request.Messages, llm.Message{Role: llm.ToolResult, CallID: call.ID, Content: "one"})
	}
	if _, err := client.Complete(t.Context(), request); err != nil {
		t.Fatal(err)
	}
	sent := script.Requests()
	return sent[len(sent)-1].Body
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s is missing from:\n%s", part, text)
		}
	}
}

func TestAReplyThatFailedIsNoAnswer(t *testing.T) {
	t.Parallel()
	const half, quota = `"content": "Revenue rose by 1"`, "You exceeded your current quota"
	const halfItem = `"output": [{"type": "message", "content": [{"text": "Revenue rose by 1"}]}]`
	for name, c := range map[string]struct {
		api      string
		reply    http.HandlerFunc
		kind     fault.Kind
		want     string
		requests int
	}{
		"error":           {"", ended("error"), fault.Unavailable, "finish_reason is error", 2},
		"DeepSeek's":      {"", ended("insufficient_system_resource"), fault.Unavailable, "insufficient_system_resource", 2},
		"filtered":        {"", ended("content_filter"), fault.Invalid, "filter stopped", 1},
		"Azure's filter":  {"", modeltest.Raw(400, `{"error": {"code": "content_filter", "message": "It was filtered"}}`), fault.Invalid, "It was filtered", 1},
		"moderated":       {"", modeltest.Raw(403, `{"error": {"code": 403, "message": "Your input was flagged"}}`), fault.Invalid, "declined", 1},
		"Qwen's filter":   {"", modeltest.Raw(400, `{"error": {"code": "data_inspection_failed", "message": "No."}}`), fault.Invalid, "declined", 1},
		"no such route":   {llm.ResponsesAPI, modeltest.Refuse(404, "Invalid URL (POST /v1/responses)"), fault.Unavailable, "llm.base_url", 1},
		"refused":         {"", whole(`{"message": {"refusal": "I can't help."}, "finish_reason": "stop"}`), fault.Invalid, "declined to answer: I can't help.", 1},
		"error in choice": {"", whole(`{"message": {` + half + `}, "error": {"code": 400, "message": "bad ` + key + `"}}`), fault.Unavailable, "bad [key]", 1},
		"error in stream": {"", modeltest.Events(delta(half), `{"error": {"code": "server_error", "message": "lost"}}`), fault.Unavailable, "lost", 2},
		"broken stream":   {"", modeltest.Events(delta(half), "[DONE]"), fault.Unavailable, "broke off", 2},
		"no credit":       {"", modeltest.Raw(429, `{"error": {"code": "insufficient_quota", "message": "`+quota+`"}}`), fault.Unavailable, "out of credit", 1},
		"Kimi, no credit": {"", modeltest.Raw(429, `{"error": {"type": "exceeded_current_quota_error", "message": "no"}}`), fault.Unavailable, "out of credit", 1},
		"Gemini's rate":   {"", modeltest.Raw(429, `[{"error": {"code": 429, "message": "`+quota+`"}}]`), fault.Unavailable, "429: " + quota, 2},
		"Qwen's rate":     {"", modeltest.Raw(429, `{"error": {"code": "insufficient_quota", "message": "See error-code#token-limit"}}`), fault.Unavailable, "429", 2},
		"OpenRouter's cause": {
			"", modeltest.Raw(400, `{"error": {"message": "Provider returned error", "metadata": {"raw": "{\"error\": {\"message\": \"bad schema\"}}"}}}`),
			fault.Unavailable, "Provider returned error: bad schema", 1,
		},
		"chat is required":       {llm.ChatAPI, modeltest.Refuse(400, "use /v1/responses"), fault.Unavailable, "llm.api", 1},
		"response failed":        {llm.ResponsesAPI, modeltest.Raw(200, `{"status": "failed", "error": {"message": "lost"}, `+halfItem+`}`), fault.Unavailable, "lost", 2},
		"response filtered":      {llm.ResponsesAPI, modeltest.Raw(200, `{"status": "incomplete", "incomplete_details": {"reason": "content_filter"}, `+halfItem+`}`), fault.Invalid, "filter", 1},
		"response refused":       {llm.ResponsesAPI, modeltest.Raw(200, `{"status": "completed", "output": [{"type": "message", "content": [{"refusal": "No."}]}]}`), fault.Invalid, "No.", 1},
		"response broken":        {llm.ResponsesAPI, modeltest.Events(`{"type": "response.output_text.delta", "delta": "Re"}`), fault.Unavailable, "broke off", 2},
		"response has no credit": {llm.ResponsesAPI, modeltest.Events(`{"type": "error", "code": "insufficient_quota", "message": "no"}`), fault.Unavailable, "out of credit", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, script := scripted(t, llm.Options{Retries: 1, API: c.api}, c.reply)
			reply, err := client.Complete(t.Context(), question())
			if fault.KindOf(err) != c.kind || !strings.Contains(err.Error(), c.want) || len(script.Requests()) != c.requests {
				t.Errorf("after %d requests: %q, %v", len(script.Requests()), reply.Content, err)
			}
		})
	}
}

func TestRecognisesAFullContext(t *testing.T) {
	for provider, body := range map[string]string{
		"OpenAI":        `{"error": {"message": "Input tokens exceed the configured limit of 272000 tokens."}}`,
		"OpenAI's code": `{"error": {"message": "Too much.", "code": "context_length_exceeded"}}`,
		"Gemini":        `[{"error": {"code": 400, "message": "The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]`,
		"Kimi":          `{"error": {"message": "Invalid request: Your request exceeded model token limit: 262144"}}`,
		"Qwen":          `{"error": {"message": "InternalError.Algo.InvalidParameter: Range of input length should be [1, 129024]"}}`,
		"OpenRouter":    `{"error": {"message": "Provider returned error", "metadata": {"raw": "prompt is too long"}}}`,
		"vLLM":          `{"message": "'max_completion_tokens' is too large. This model's maximum context length is 4096"}`,
	} {
		client, script := scripted(t, llm.Options{}, modeltest.Raw(400, body))
		if _, err := client.Complete(t.Context(), question()); !errors.Is(err, llm.ErrContextFull) || len(script.Requests()) != 1 {
			t.Errorf("%s: %v", provider, err)
		}
	}
}

func TestReasoningGoesBackAsItCame(t *testing.T) {
	for _, field := range []string{
		`"reasoning_content":"Hm."`, `"reasoning_content":""`, `"reasoning":"Hm."`, `"reasoning_details":[{"data":"x","type":"reasoning.encrypted"}]`,
	} {
		for _, textTools := range []bool{false, true} {
			client, script := scripted(t, llm.Options{TextTools: textTools}, whole(`{"message": {"content": "So.", `+field+`}}`))
			wantText(t, goOn(t, client, script, testkit.Must(client.Complete(t.Context(), question()))), `"content":"So.",`+field+"}")
		}
	}
}

func TestGathersAStream(t *testing.T) {
	client, script := scripted(t, llm.Options{}, modeltest.Events(
		delta(`"reasoning": "H", "reasoning_content": "H", "reasoning_details": [{"type": "reasoning.text", "text": "H"}]`),
		delta(`"reasoning": "m", "reasoning_content": "m", "reasoning_details": [{"type": "reasoning.text", "text": "m"}]`),
		delta(`"reasoning_details": [{"type": "reasoning.text", "signature": "s"}]`),
		delta(`"content": "<thi"`), delta(`"content": "nk>secret</think>Let"`), delta(`"content": " me"`),
		delta(`"tool_calls": [{"index": 0, "id": "a", "function": {"name": "f", "arguments": ""}}, {"index": 1, "id": "b", "function": {"name": "g"}}]`),
		delta(`"tool_calls": [{"index": 0, "function": {"arguments": "{\"n\":"}}, {"index": 1, "function": {"arguments": "{}"}}]`),
		delta(`"tool_calls": [{"index": 0, "function": {"arguments": "1"}}, {"index": 0, "function": {"arguments": "}"}}]`),
		// Gemini's have no index, and may have no id.
		delta(`"tool_calls": [{"id": "c", "function": {"name": "h", "arguments": "{}"}}]`),
		delta(`"tool_calls": [{"extra_content": {"google":"sig"}}, {"function": {"name": "i", "arguments": "{}"}}]`),
		stop, `{"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}`, "[DONE]"))
	var drafts []string
	reply := testkit.Must(client.Complete(t.Context(), streamed(&drafts)))
	if !slices.Equal(drafts, []string{"", "Let", "Let me"}) || reply.InputTokens != 7 || len(reply.Calls) != 4 {
		t.Errorf("%q, then %+v", drafts, reply)
	}
	wantText(t, script.Requests()[0].Body, `"stream":true`, `"include_usage":true`)
	wantText(t, goOn(t, client, script, reply),
		`"reasoning_content":"Hm","reasoning":"Hm","reasoning_details":[{"signature":"s","text":"Hm","type":"reasoning.text"}]`,
		`{"name":"f","arguments":"{\"n\":1}"}`, `{"name":"g","arguments":"{}"}`, `{"name":"h","arguments":"{}"},"extra_content":{"google":"sig"}`)
}

func TestAdaptsToWhatAServerAsks(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		first       http.HandlerFunc
		with, sheds string
	}{
		"no options": {modeltest.Refuse(422, "stream_options: extra inputs are not permitted"), `"stream":true`, "stream_options"},
		"no streams": {modeltest.Refuse(400, "Your organization must be verified to stream this model."), "Why?", "stream"},
		"bad stream": {modeltest.Events(delta(`"content": "Be"`)), "Why?", "stream"},
		"reasoning":  {modeltest.Refuse(400, "The `reasoning_content` in the thinking mode must be passed back"), `"So.","reasoning_content":" "`, "null"},
	} {
		client, script := scripted(t, llm.Options{}, c.first, modeltest.Say("Because."))
		request := streamed(new([]string))
		request.Messages = append(request.Messages, llm.Message{Role: llm.Assistant, Content: "So."}, llm.Message{Role: llm.User, Content: "And?"})
		reply := testkit.Must(client.Complete(t.Context(), request))
		if sent := script.Requests()[1].Body; reply.Content != "Because." || !strings.Contains(sent, c.with) || strings.Contains(sent, c.sheds) {
			t.Errorf("%s: got %q for %s", name, reply.Content, sent)
		}
	}
}

func TestMovesToTheResponsesAPI(t *testing.T) {
	const (
		thought = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"x"}`
		remark  = `{"type":"message","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"Looking."}]}`
		call    = `{"type":"function_call","id":"fc_1","call_id":"call_1","name":"execute_sql","arguments":"{}"}`
		answer  = `{"type":"message","phase":"final_answer","content":[{"type":"output_text","text":"Because."}]}`
		usage   = `"usage": {"input_tokens": 7, "output_tokens": 3}`
	)
	options := llm.Options{MaxReplyTokens: 99, ExtraBody: map[string]any{"reasoning": map[string]any{"effort": "high"}}}
	client, script := scripted(t, options,
		modeltest.Refuse(400, "To use function tools, use /v1/responses or set reasoning_effort to 'none'."),
		modeltest.Raw(200, `{"status": "completed", "error": null, "output": [`+thought+","+remark+","+call+`], `+usage+`}`),
		modeltest.Raw(200, `{"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}, "output": [`+thought+`]}`),
		modeltest.Refuse(400, "Encrypted content is not supported with this model."),
		modeltest.Events(
			`{"type": "response.output_item.done", "item": `+remark+`}`,
			`{"type": "response.output_text.delta", "delta": "Be"}`, `{"type": "response.output_text.delta", "delta": "cause."}`,
			`{"type": "response.output_item.done", "item": `+answer+`}`,
			`{"type": "response.completed", "response": {"status": "completed", `+usage+`}}`))

	reply := testkit.Must(client.Complete(t.Context(), question()))
	if reply.Content != "Looking." || len(reply.Calls) != 1 || reply.OutputTokens != 3 {
		t.Fatalf("got %+v", reply)
	}
	wantText(t, goOn(t, client, script, reply),
		thought+","+remark+","+call+`,{"call_id":"call_1","output":"one","type":"function_call_output"}`,
		`"store":false`, `"include":["reasoning.encrypted_content"]`, `"max_output_tokens":99`, `"reasoning":{"effort":"high"}`,
		`"name":"execute_sql","parameters":{"type":"object"},"strict":false`)

	var drafts []string
	reply = testkit.Must(client.Complete(t.Context(), streamed(&drafts)))
	last := script.Requests()[4]
	if reply.Content != "Because." || !slices.Equal(drafts, []string{"Be", "Because."}) || last.Path != "/v1/responses" || strings.Contains(last.Body, "include") {
		t.Errorf("%q, then %+v, for %+v", drafts, reply, last)
	}
}

func TestAResponseThatWasCutOffSendsNoLoneReasoning(t *testing.T) {
	client, script := scripted(t, llm.Options{API: llm.ResponsesAPI},
		modeltest.Raw(200, `{"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}, "output": [{"type": "reasoning", "id": "rs_1"}]}`))
	reply := testkit.Must(client.Complete(t.Context(), question()))
	if sent := goOn(t, client, script, reply); !reply.CutOff || strings.Contains(sent, "rs_1") {
		t.Errorf("got %+v, and sent %s", reply, sent)
	}
}
