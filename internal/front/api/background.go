package api

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

// PendingRun is a run that has not ended.
type PendingRun struct {
	RunID   string     `json:"run_id"`
	Status  string     `json:"status" enum:"running,waiting"`
	Calls   []toolCall `json:"calls,omitempty" doc:"While it is waiting. Answer them all at once. A reply has at most 1,000 calls and 4 MiB, and the rest come in the next."`
	Expires time.Time  `json:"expires_at,omitzero" doc:"A waiting run ends then, with the status timeout."`
}

type toolCall struct {
	ID        string          `json:"id"`
	Name      string          `json:"name" doc:"As it is in tools."`
	Arguments json.RawMessage `json:"arguments" doc:"An object. The code chose it, so check it as you would a model's."`
}

type resultsRequest struct {
	Results []toolResult `json:"results" doc:"One for each call, in any order."`
}

type toolResult struct {
	ID    string          `json:"id"`
	Value json.RawMessage `json:"value,omitempty" doc:"What the call returns. The default is null."`
	Error *string         `json:"error,omitempty" doc:"In place of value: the message of the ToolError that the call raises."`
}

var runState = httpkit.OneOf{Execution{}, PendingRun{}}

func (a *API) backgroundRoutes() []httpkit.Route {
	return []httpkit.Route{
		a.onRun("GET /v1/runs/{run_id}", getRun, httpkit.Doc{
			ID: "getRun", Summary: "Get a run that is in the background or has tools. A stream replays its events, and follows it to its end",
			Response: runState, Streams: true,
			Query: map[string]string{"wait_ms": "How long to wait while it is running. The default is 0."},
			Description: "A result is kept for limits.keep_results. When limits.results_size is full, those that have been read go early; " +
				"if none has been, new runs get a 429.",
		}),
		a.onRun("POST /v1/runs/{run_id}/results", answerRun, httpkit.Doc{
			ID: "answerRun", Summary: "Give a waiting run the results of its tool calls", Request: resultsRequest{},
			Response: runState, Streams: true,
			Query: map[string]string{"wait_ms": "How long to wait while it is running. The default is until it waits again or ends."},
			Description: "The results may take limits.result. To miss or repeat a call is a 422, and the run goes on waiting. " +
				"Results that come too late, or again, are a 409: get the run to see where it stands. " +
				"A stream goes on from where the last one ended.",
		}),
		a.onRun("DELETE /v1/runs/{run_id}", cancelRun, httpkit.Doc{
			ID: "cancelRun", Summary: "Interrupt a run, or forget one that has ended", Status: http.StatusNoContent,
		}),
	}
}

// onRun makes a route whose handler gets the caller's run of that id.
func (a *API) onRun(pattern string, handle func(http.ResponseWriter, *http.Request, *engine.Background) error, doc httpkit.Doc) httpkit.Route {
	id := func(r *http.Request) string { return r.PathValue("run_id") }
	return httpkit.Route{Pattern: pattern, Run: id, Doc: doc, Handle: func(w http.ResponseWriter, r *http.Request) error {
		run, err := a.Engine.Background(callerOf(r), id(r))
		if err != nil {
			return err
		}
		return handle(w, r, run)
	}}
}

// firstReply answers the request that started a run. If that doesn't give the client the run's id, nobody can ask for it again.
func firstReply(w http.ResponseWriter, r *http.Request, run *engine.Background, inBackground bool) (err error) {
	reply := runReply{w: w, r: r, run: run, anonymous: true}
	if inBackground {
		reply.anonymous = false
		w.Header().Set("Location", "/v1/runs/"+run.ID())
		err = httpkit.WriteJSON(w, http.StatusAccepted, PendingRun{RunID: run.ID(), Status: "running"})
	} else {
		err = reply.send(engine.Cursor{}, engine.Forever)
	}
	if err != nil || reply.anonymous {
		run.Forget()
	}
	return err
}

func getRun(w http.ResponseWriter, r *http.Request, run *engine.Background) error {
	limit, err := waitLimit(r, 0)
	if err != nil {
		return err
	}
	return (&runReply{w: w, r: r, run: run, toTheEnd: true}).send(engine.Cursor{}, limit)
}

func answerRun(w http.ResponseWriter, r *http.Request, run *engine.Background) error {
	limit, err := waitLimit(r, engine.Forever)
	if err != nil {
		return err
	}
	var body resultsRequest
	if err := httpkit.ReadJSON(r, &body); err != nil {
		return err
	}
	results := make([]engine.ToolResult, len(body.Results))
	for i, result := range body.Results {
		results[i] = engine.ToolResult(result)
	}
	at, err := run.Answer(r.Context(), callerOf(r), results)
	if err != nil {
		return err
	}
	return (&runReply{w: w, r: r, run: run}).send(at, limit)
}

func cancelRun(w http.ResponseWriter, r *http.Request, run *engine.Background) error {
	if run.Ended() {
		run.Forget()
		return noContent(w, nil)
	}
	return noContent(w, run.Cancel(r.Context()))
}

func waitLimit(r *http.Request, otherwise time.Duration) (time.Duration, error) {
	query, err := parseQuery(r, map[string]string{"wait_ms": "known"})
	text := query.Get("wait_ms")
	if text == "" {
		return otherwise, err
	}
	ms, err := strconv.ParseInt(text, 10, 64)
	if err != nil || ms < 0 {
		return 0, fault.Invalid.Errorf("wait_ms is %.40q, and must be a whole number of milliseconds, 0 or more", text)
	}
	return time.Duration(min(ms, engine.Forever.Milliseconds())) * time.Millisecond, nil
}

// runReply tells one request where a run has got to.
type runReply struct {
	w   http.ResponseWriter
	r   *http.Request
	run *engine.Background

	toTheEnd  bool // a stream goes on past the run's waiting
	anonymous bool // the client has not been given the run's id
}

func (p *runReply) send(at engine.Cursor, limit time.Duration) error {
	ctx, f := p.r.Context(), form{session: p.run.SessionID() != ""}
	if p.run.Inline() {
		f.content = inlineContent(ctx)
	}
	if !httpkit.WantsStream(p.r) {
		progress, err := p.run.Wait(ctx, limit)
		if err != nil {
			return err
		}
		_, state := p.describe(f, progress)
		return httpkit.WriteJSON(p.w, http.StatusOK, state)
	}

	stream := httpkit.NewStream(p.w, p.r)
	if !p.anonymous {
		stream.Begin() // the run may be silent for long, and the client is to know that it was heard
	}
	for {
		progress, err := p.run.Follow(ctx, &at, f.sendEvents(stream))
		if err != nil {
			return stream.Finish("", nil, err)
		}
		event, state := p.describe(f, progress)
		if progress.Execution != nil || !p.toTheEnd {
			return stream.Finish(event, state, nil)
		}
		stream.Send(event, state)
	}
}

func (p *runReply) describe(f form, progress engine.Progress) (event string, state any) {
	if progress.Execution != nil {
		execution := f.execution(progress.Execution)
		if !p.anonymous {
			execution.RunID = p.run.ID()
		}
		return "execution", execution
	}
	p.anonymous = false
	pending := PendingRun{RunID: p.run.ID(), Status: "running", Expires: progress.Expires}
	for _, call := range progress.Calls {
		pending.Status, pending.Calls = "waiting", append(pending.Calls, toolCall(call))
	}
	return pending.Status, pending
}
