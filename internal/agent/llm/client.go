// Package llm calls an OpenAI-compatible chat completions endpoint, and evens
// out the ways in which servers and models stray from that protocol.
//
// It is written by hand because it needs one route, and the official library
// runs hundreds of init functions, which every start of the binary would pay for.
package llm

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"glovebox/internal/fault"
)

// Options say which model to call, and how.
type Options struct {
	// BaseURL usually ends in /v1.
	BaseURL string
	Model   string
	APIKey  string
	// Temperature and MaxReplyTokens are the server's own unless they are set.
	Temperature    *float64
	MaxReplyTokens int
	// TextTools puts the tools in the prompt, for a model or server that has no tool calling.
	TextTools bool
	// Retries is how often a request is sent again after a 429, a 5xx or a lost connection.
	Retries int
}

// Client calls one model. It is safe for concurrent use.
type Client struct {
	options Options
	// renamedLimit is set once the server has asked for max_completion_tokens,
	// which OpenAI's newer models require and several other servers ignore.
	renamedLimit atomic.Bool
}

// New returns a client. It makes no request.
func New(o Options) *Client { return &Client{options: o} }

// Request asks for the next message of a conversation.
type Request struct {
	Messages []Message
	Tools    []Tool
	// MustAnswer forbids calling the tools.
	MustAnswer bool
	// OnRetry, if set, is told why and for how long the client is about to wait.
	OnRetry func(cause error, wait time.Duration)
}

// Reply is a model's message, without its private reasoning. Each call has an id of its own.
type Reply struct {
	Message
	// CutOff says that the reply ran into a limit on its length.
	CutOff bool
	// The tokens are estimated if the server doesn't count them.
	InputTokens, OutputTokens int64
}

// Complete returns the model's next message. Its errors are fault.Unavailable.
func (c *Client) Complete(ctx context.Context, r Request) (Reply, error) {
	for attempt := 0; ; attempt++ {
		reply, err := c.attempt(ctx, r)
		if err == nil {
			return reply, nil
		}
		if ctx.Err() != nil {
			return Reply{}, context.Cause(ctx)
		}
		if c.renameLimit(err) {
			attempt--
			continue
		}
		wait, again := backoff(err, attempt)
		if !again || attempt >= c.options.Retries {
			return Reply{}, fault.Unavailable.Errorf("%w", err)
		}
		if r.OnRetry != nil {
			r.OnRetry(err, wait)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return Reply{}, context.Cause(ctx)
		}
	}
}

func (c *Client) renameLimit(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && strings.Contains(refused.message, "max_completion_tokens") && !c.renamedLimit.Swap(true)
}

func (c *Client) attempt(ctx context.Context, r Request) (Reply, error) {
	body, err := json.Marshal(c.body(r))
	if err != nil {
		return Reply{}, err
	}
	data, err := c.post(ctx, body)
	if err != nil {
		return Reply{}, err
	}
	reply, err := c.parseReply(data, r.Tools)
	if reply.InputTokens == 0 {
		const bytesPerToken = 4
		reply.InputTokens, reply.OutputTokens = int64(len(body)/bytesPerToken), int64(len(data)/bytesPerToken)
	}
	return reply, err
}

func (c *Client) body(r Request) map[string]any {
	body := map[string]any{"model": c.options.Model}
	if c.options.Temperature != nil {
		body["temperature"] = *c.options.Temperature
	}
	if limit := c.options.MaxReplyTokens; limit > 0 && c.renamedLimit.Load() {
		body["max_completion_tokens"] = limit
	} else if limit > 0 {
		body["max_tokens"] = limit
	}
	if c.options.TextTools {
		body["messages"] = withTextTools(r.Messages, r.Tools)
		return body
	}
	body["messages"] = withValidArguments(r.Messages)
	if len(r.Tools) > 0 {
		tools := make([]any, len(r.Tools))
		for i, tool := range r.Tools {
			tools[i] = map[string]any{"type": "function", "function": tool}
		}
		body["tools"] = tools
		if r.MustAnswer {
			body["tool_choice"] = "none"
		}
	}
	return body
}

// withValidArguments blanks the arguments that a model garbled. vLLM and
// llama.cpp parse those of earlier calls, and would refuse every later request.
func withValidArguments(messages []Message) []Message {
	valid := make([]Message, len(messages))
	for i, message := range messages {
		valid[i], valid[i].Calls = message, nil
		for _, call := range message.Calls {
			var object map[string]json.RawMessage
			if json.Unmarshal([]byte(call.Function.Arguments), &object) != nil || object == nil {
				call.Function.Arguments = "{}"
			}
			valid[i].Calls = append(valid[i].Calls, call)
		}
	}
	return valid
}
