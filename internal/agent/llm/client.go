// Package llm calls a model through OpenAI's chat completions or Responses
// protocol, and evens out the ways in which servers and models stray from them.
//
// It is written by hand because it needs two routes, and the official library
// runs hundreds of init functions, which every start of the binary would pay for.
package llm

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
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
	// API is ChatAPI or ResponsesAPI. If it is empty, the client chooses.
	API string
	// ExtraBody holds further fields for each request. They replace the client's own.
	ExtraBody map[string]any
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
	dialect atomic.Pointer[dialect]
}

// New returns a client. It makes no request.
func New(o Options) *Client {
	c := &Client{options: o}
	c.dialect.Store(&dialect{responses: o.API == ResponsesAPI || o.API == "" && isOpenAI(o.BaseURL)})
	return c
}

// Request asks for the next message of a conversation.
type Request struct {
	Messages []Message
	Tools    []Tool
	// MustAnswer forbids calling the tools.
	MustAnswer bool
	// OnRetry, if set, is told why and for how long the client is about to wait.
	OnRetry func(cause error, wait time.Duration)
	// OnText, if set, is given all of the reply's text so far, each time that more
	// arrives. It is a draft: the reply may yet fail, or begin again.
	OnText func(text string)
}

// Reply is a model's message, whose text is free of its private reasoning. Each call has an id of its own.
type Reply struct {
	Message
	// CutOff says that the reply ran into a limit on its length.
	CutOff bool
	// The tokens are estimated if the server doesn't count them.
	InputTokens, OutputTokens int64
}

// Complete returns the model's next message. Its errors are fault.Invalid if
// the model or a filter declined to answer, and otherwise fault.Unavailable.
func (c *Client) Complete(ctx context.Context, r Request) (Reply, error) {
	d := *c.dialect.Load()
	for attempt := 0; ; attempt++ {
		reply, err := c.attempt(ctx, r, d)
		if err == nil {
			return reply, nil
		}
		if ctx.Err() != nil {
			return Reply{}, context.Cause(ctx)
		}
		if refused, ok := errors.AsType[*refusal](err); ok {
			refused.hide(c.options.APIKey)
			if refused.declined() {
				return Reply{}, fault.Invalid.Errorf("the model declined to answer: %.400s", refused.message)
			}
			if adapted := d.adapt(refused, c.options); adapted != d {
				d = adapted
				c.dialect.Store(&adapted)
				attempt--
				continue
			}
		}
		if errors.Is(err, errUnfinished) {
			r.OnText = nil // a server whose streams never finish properly may still answer in one piece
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

// protocol is one way to ask for a reply. Each attempt has a value of its own, in which the reply gathers.
type protocol interface {
	route() string
	body(r Request, o Options, d dialect) map[string]any
	// readWhole takes a reply that came in one piece.
	readWhole(data []byte) error
	// readEvent takes one event of a stream, and reports whether it was the last.
	readEvent(data []byte) (last bool, err error)
	// draft returns the text so far.
	draft() string
	// reply fails unless the model came to the end of its reply, or to the limit on its length.
	reply() (Reply, error)
}

func (c *Client) attempt(ctx context.Context, r Request, d dialect) (Reply, error) {
	var p protocol = &chat{}
	if d.responses {
		p = &responses{}
	}
	body, err := json.Marshal(c.body(p, r, d))
	if err != nil {
		return Reply{}, err
	}
	resp, err := c.post(ctx, p.route(), body)
	if err != nil {
		return Reply{}, err
	}
	defer resp.Body.Close()
	if isStream(resp) {
		err = readStream(io.LimitReader(resp.Body, maxStreamBytes), p, r.OnText)
	} else {
		err = readWhole(resp, p)
	}
	if err != nil {
		return Reply{}, err
	}
	reply, err := p.reply()
	if err != nil {
		return Reply{}, err
	}
	if reply.InputTokens == 0 {
		const bytesPerToken = 4
		written, _ := json.Marshal(reply.Message) // it came from JSON
		reply.InputTokens, reply.OutputTokens = int64(len(body)/bytesPerToken), int64(len(written)/bytesPerToken)
	}
	reply.tidy(r.Tools)
	return reply, nil
}

func (c *Client) body(p protocol, r Request, d dialect) map[string]any {
	if c.options.TextTools {
		r.Messages, r.Tools = withTextTools(r.Messages, r.Tools), nil
	}
	if d.noStream {
		r.OnText = nil
	}
	body := p.body(r, c.options, d)
	body["model"] = c.options.Model
	if c.options.Temperature != nil {
		body["temperature"] = *c.options.Temperature
	}
	if r.OnText != nil {
		body["stream"] = true
	}
	if r.MustAnswer && len(r.Tools) > 0 {
		body["tool_choice"] = "none"
	}
	maps.Copy(body, c.options.ExtraBody)
	return body
}
