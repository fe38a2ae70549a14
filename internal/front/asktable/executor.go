package asktable

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"glovebox/internal/budget"
	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

// label tells executors from the other doors' sessions.
const label = "asktable"

// idleTimeout is shorter than a session's, since the client never deletes an executor.
const idleTimeout = 24 * time.Hour

// executors serves the executor routes. An executor is a session.
type executors struct {
	engine *engine.Engine
	unseen unseenErrors
}

type codeReply struct {
	Stdout     string  `json:"stdout"`
	Error      *string `json:"error"`
	ExecutorID string  `json:"executor_id"`
	// Dataframes maps ids to pickles, in base64.
	Dataframes map[string]string `json:"dataframes"`
}

func (x *executors) create(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		Packages []string `json:"packages"`
	}
	if err := httpkit.ReadLooseJSON(r, &request); err != nil {
		return err
	}
	if request.Packages == nil {
		// To the engine, no list means no restriction.
		request.Packages = []string{"pandas", "numpy", "scipy"}
	}
	sandbox := engine.Sandbox{
		Language: engine.Python, AllowedImports: request.Packages,
		// What the client's injections expect.
		Imports: []string{"pickle", "base64"}, FramesVariable: "_saved_dataframes",
	}
	options := engine.SessionOptions{Sandbox: sandbox, Label: label, IdleTimeout: min(idleTimeout, x.engine.Limits().IdleTimeout)}
	session, err := x.engine.CreateSession(r.Context(), httpkit.CallerOf(r.Context()).Caller, options)
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, http.StatusCreated, map[string]any{"executor_id": session.ID(), "error": nil})
}

func (x *executors) delete(w http.ResponseWriter, r *http.Request) error {
	session, err := x.find(r)
	if err != nil {
		return err
	}
	if err := session.Delete(r.Context()); err != nil {
		return err
	}
	x.unseen.take(session.ID())
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (x *executors) find(r *http.Request) (*engine.Session, error) {
	session, err := x.engine.Session(r.Context(), httpkit.CallerOf(r.Context()).Caller, r.PathValue("id"))
	if fault.KindOf(err) == fault.NotFound || (err == nil && session.Info().Label != label) {
		return nil, fault.NotFound.Errorf("executor %.80q was not found: it may have expired, so create a new one", r.PathValue("id"))
	}
	return session, err
}

func (x *executors) execute(w http.ResponseWriter, r *http.Request) error {
	session, err := x.find(r)
	if err != nil {
		return err
	}
	ctx, caller := r.Context(), httpkit.CallerOf(r.Context()).Caller
	execution, injection, err := run(r, session)
	if err != nil {
		if injection {
			x.unseen.add(session.ID(), fault.Public(err))
		}
		return err
	}

	reply := codeReply{Stdout: execution.Stdout, ExecutorID: session.ID()}
	if execution.Truncated {
		reply.Stdout += "\n[the output was cut at the server's limit]\n"
	}
	var failures []string
	if !injection {
		failures = x.unseen.take(session.ID())
	} else if failures = x.unseen.peek(session.ID()); execution.Error != nil {
		x.unseen.add(session.ID(), execution.Error.Summary())
	}
	if execution.Error != nil {
		failures = append(failures, describe(execution))
	}
	spool := x.engine.Budget().NewSpool()
	defer spool.Close()
	if reply.Dataframes, err = x.pickles(ctx, caller, execution.Frames, spool); err != nil {
		failures = append(failures, fault.Public(err))
	}
	if len(failures) > 0 {
		reply.Error = new(strings.Join(failures, "\n"))
	}
	return httpkit.WriteJSON(w, http.StatusOK, reply)
}

// run also says whether the code was one of the client's own injections.
func run(r *http.Request, session *engine.Session) (execution *engine.Execution, injection bool, err error) {
	var request struct {
		Code *string `json:"code"`
	}
	if err := httpkit.ReadLooseJSON(r, &request); err != nil {
		// Only data makes a body this large.
		return nil, fault.KindOf(err) == fault.TooLarge, err
	}
	if request.Code == nil {
		return nil, false, fault.Invalid.Errorf("code: it is missing")
	}
	execution, err = session.Run(r.Context(), engine.Request{
		Code: *request.Code, Mode: engine.Script, Transient: true, DropOutputs: true,
		MaxCodeBytes: int(httpkit.LimitsOf(r.Context()).BodyBytes),
	})
	return execution, isInjection(*request.Code), err
}

// pickles returns as many of the frames as it can. The client unpickles them, so
// each is made from its Arrow file, in a sandbox that has run no user code.
func (x *executors) pickles(ctx context.Context, c store.Caller, frames []store.Frame, spool *budget.Spool) (map[string]string, error) {
	pickles := map[string]string{}
	var first error
	for _, frame := range frames {
		start := spool.Size()
		if err := x.engine.ExportFrame(ctx, c, frame.ID, engine.Export{Format: "pickle"}, spool); err != nil {
			first = cmp.Or(first, fmt.Errorf("the frame %s was saved, but can't be returned: %w", frame.ID, err))
			continue
		}
		pickle := io.NewSectionReader(spool, start, spool.Size()-start)
		pickles[frame.ID] = httpkit.Base64(ctx, httpkit.Content{
			Size: pickle.Size(), Open: func(context.Context) (io.ReadCloser, error) { return io.NopCloser(pickle), nil },
		})
	}
	return pickles, first
}

func describe(execution *engine.Execution) string {
	text := execution.Error.Text()
	if execution.Restarted {
		text += "The executor restarted, so its variables and the DataFrames sent to it are gone."
	}
	return text
}
