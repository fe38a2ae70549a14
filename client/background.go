package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// cancelTimeout bounds the request that gives up a run whose caller has gone.
const cancelTimeout = 10 * time.Second

// Background is a run that goes on without its client. Any client of the same owner can take it up by its ID.
type Background struct {
	ID     string
	client *Client
}

// Progress is where a run has got to. With neither Calls nor an Execution, it is running.
type Progress struct {
	RunID string `json:"run_id"`
	// Status is "running", "waiting", or the Execution's.
	Status Status `json:"status"`
	// Calls are what it waits for, until ExpiresAt.
	Calls     []ToolCall `json:"calls"`
	ExpiresAt time.Time  `json:"expires_at"`
	Execution *Execution `json:"-"`
}

// UnmarshalJSON takes either form of the server's reply.
func (p *Progress) UnmarshalJSON(text []byte) error {
	var reply struct {
		Execution
		Calls     []ToolCall `json:"calls"`
		ExpiresAt time.Time  `json:"expires_at"`
	}
	err := json.Unmarshal(text, &reply)
	*p = Progress{RunID: reply.RunID, Status: reply.Status, Calls: reply.Calls, ExpiresAt: reply.ExpiresAt}
	if reply.Status != "running" && reply.Status != "waiting" {
		p.Execution = &reply.Execution
	}
	return err
}

// Handlers are what Follow does with a run's output and calls. They are as in a Request.
type Handlers struct {
	Stdout, Stderr io.Writer
	OnImage        func(Asset)
	OnDisplay      func(Display)
	// Tools answer the run's calls. With none, that is left to another.
	Tools []Tool
}

// Start begins a run in the background, and returns at once. The request's Tools are only
// declared, and its writers and callbacks are not used: Follow takes those.
func (c *Client) Start(ctx context.Context, r Request) (*Background, error) {
	return c.start(ctx, "/v1/run", r)
}

// Start is Client.Start in the session, whose later calls wait for this one.
func (s *Session) Start(ctx context.Context, r Request) (*Background, error) {
	return s.client.start(ctx, s.path()+"/run", r)
}

func (c *Client) start(ctx context.Context, path string, r Request) (*Background, error) {
	started, err := call[Progress](ctx, c, http.MethodPost, path, r.body(true))
	if err != nil {
		return nil, err
	}
	return c.Background(started.RunID), nil
}

// Background returns a handle on a run that has been started. It makes no request.
func (c *Client) Background(id string) *Background { return &Background{ID: id, client: c} }

// Poll says where the run is. While that is running, it waits for up to wait.
func (b *Background) Poll(ctx context.Context, wait time.Duration) (*Progress, error) {
	return call[Progress](ctx, b.client, http.MethodGet, b.path()+waitQuery(wait), nil)
}

// Answer gives a waiting run one result for each of its calls, and then does as Poll does.
func (b *Background) Answer(ctx context.Context, results []ToolResult, wait time.Duration) (*Progress, error) {
	return call[Progress](ctx, b.client, http.MethodPost, b.path()+"/results"+waitQuery(wait), resultsBody{results})
}

type resultsBody struct {
	Results []ToolResult `json:"results"`
}

// Follow replays the run's output from its start, and goes on to its end. Cancelling ctx leaves the run going.
func (b *Background) Follow(ctx context.Context, h Handlers) (*Execution, error) {
	return stream[Execution](ctx, b.client, http.MethodGet, b.path(), nil, func(e event) error {
		if e.name != "waiting" || len(h.Tools) == 0 {
			return h.deliver(e)
		}
		waiting, err := decodeEvent[Progress](e)
		if err == nil {
			_, err = b.Answer(ctx, callTools(ctx, h.Tools, waiting.Calls), 0)
		}
		if problem, ok := errors.AsType[*Problem](err); ok && problem.Status == http.StatusConflict {
			return nil // the run has moved on, and the stream says how
		}
		return err
	}, "execution")
}

// Cancel interrupts the run, and waits until it has stopped. A run that had ended is forgotten.
func (b *Background) Cancel(ctx context.Context) error {
	return b.client.do(ctx, http.MethodDelete, b.path(), nil)
}

func (b *Background) path() string { return "/v1/runs/" + url.PathEscape(b.ID) }

func waitQuery(wait time.Duration) string {
	return "?wait_ms=" + strconv.FormatInt(milliseconds(max(wait, 0)), 10)
}

// finish answers a run's calls until it ends. If it can't, it cancels the run.
func (b *Background) finish(ctx context.Context, at *Progress, h Handlers) (_ *Execution, err error) {
	for err == nil && at.Execution == nil {
		at, err = h.post(ctx, b.client, b.path()+"/results", resultsBody{callTools(ctx, h.Tools, at.Calls)})
		if problem, ok := errors.AsType[*Problem](err); ok && problem.Status == http.StatusConflict {
			at, err = b.Poll(ctx, cancelTimeout) // it was stopped while the tools were at work
			if err == nil && at.Execution == nil {
				err = problem
			}
		}
	}
	if err != nil {
		detached, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
		defer cancel()
		_ = b.Cancel(detached) // or else it ends at the server's limit on waiting
		return nil, err
	}
	return at.Execution, nil
}
