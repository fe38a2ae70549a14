package api

import (
	"context"
	"net/http"

	"glovebox/internal/engine"
	"glovebox/internal/httpkit"
)

func (a *API) runRoutes() []httpkit.Route {
	return []httpkit.Route{{
		Pattern: "POST /v1/run", Handle: a.run,
		Doc: runDoc("run", "Run code in a new sandbox"),
	}}
}

func runDoc(id, summary string) httpkit.Doc {
	return httpkit.Doc{
		ID: id, Summary: summary, Request: runRequest{}, Response: runState, Accepted: PendingRun{}, Streams: true,
		Description: "Whatever the code did, the reply is 200. A client that hangs up cancels a run that is not in the background. " +
			"A stream has the events stdout and stderr ({text}), image and display, and ends with execution or waiting. " +
			"What Python or JavaScript prints keeps its order; the two streams of a shell, a child process or Pyodide may not.",
	}
}

func (a *API) run(w http.ResponseWriter, r *http.Request) error {
	return execute(w, r, form{}, func(ctx context.Context, job engine.Request) (*engine.Execution, error) {
		return a.Engine.Run(ctx, callerOf(r), job)
	}, func(ctx context.Context, job engine.Request) (*engine.Background, error) {
		return a.Engine.Start(ctx, callerOf(r), job)
	})
}

type textEvent struct {
	Text string `json:"text"`
}

// execute is a run's whole exchange, in a session or not.
func execute(w http.ResponseWriter, r *http.Request, f form,
	run func(context.Context, engine.Request) (*engine.Execution, error),
	start func(context.Context, engine.Request) (*engine.Background, error),
) error {
	var body runRequest
	if err := httpkit.ReadJSON(r, &body); err != nil {
		return err
	}
	job, err := body.job()
	if err != nil {
		return err
	}
	if inBackground := job.Patient; inBackground || len(job.Tools) > 0 {
		started, err := start(r.Context(), job)
		if err != nil {
			return err
		}
		return firstReply(w, r, started, inBackground)
	}
	if job.Inline {
		f.content = inlineContent(r.Context())
	}
	if !httpkit.WantsStream(r) {
		execution, err := run(r.Context(), job)
		if err != nil {
			return err
		}
		defer execution.Content().Close()
		return httpkit.WriteJSON(w, http.StatusOK, f.execution(execution))
	}

	stream := httpkit.NewStream(w, r)
	job.Events = f.sendEvents(stream)
	execution, err := run(r.Context(), job)
	if err != nil {
		return stream.Finish("", nil, err)
	}
	defer execution.Content().Close()
	return stream.Finish("execution", f.execution(execution), nil)
}

func (f form) sendEvents(stream *httpkit.Stream) func(engine.Event) {
	return func(event engine.Event) {
		switch {
		case event.Image != nil:
			stream.Send("image", f.image(*event.Image))
		case event.Display != nil:
			stream.Send("display", newDisplay(*event.Display))
		case event.Stderr != "":
			stream.Send("stderr", textEvent{event.Stderr})
		default:
			stream.Send("stdout", textEvent{event.Stdout})
		}
	}
}
