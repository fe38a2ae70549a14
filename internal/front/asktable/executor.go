package asktable

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

// dialect has the guest provide what the client's injections expect.
const dialect = "asktable"

// executors serves the executor routes. An executor is a session.
type executors struct {
	engine *engine.Engine
	unseen unseenErrors
}

type codeReply struct {
	Stdout     string  `json:"stdout"`
	Error      *string `json:"error"`
	ExecutorID string  `json:"executor_id"`
	// Dataframes maps ids to pickles, which JSON carries in base64.
	Dataframes map[string][]byte `json:"dataframes"`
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
	sandbox := engine.Sandbox{Language: engine.Python, AllowedImports: request.Packages, Dialect: dialect}
	session, err := x.engine.CreateSession(r.Context(), httpkit.CallerOf(r.Context()).Caller, engine.SessionOptions{Sandbox: sandbox})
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
	session.Close()
	x.unseen.take(session.ID())
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (x *executors) find(r *http.Request) (*engine.Session, error) {
	session, err := x.engine.Session(httpkit.CallerOf(r.Context()).Caller, r.PathValue("id"))
	if fault.KindOf(err) == fault.NotFound || (err == nil && session.Info().Dialect != dialect) {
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
			x.unseen.add(caller, session.ID(), publicText(err))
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
		x.unseen.add(caller, session.ID(), summary(execution.Error))
	}
	if execution.Error != nil {
		failures = append(failures, describe(execution))
	}
	if reply.Dataframes, err = x.pickles(ctx, caller, execution.Frames); err != nil {
		failures = append(failures, publicText(err))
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
		Code: *request.Code, Mode: engine.Script, Transient: true,
		MaxCodeBytes: int(httpkit.LimitsOf(r.Context()).BodyBytes),
	})
	return execution, isInjection(*request.Code), err
}

// pickles returns as many of the frames as it can. The client unpickles them, so
// each is made from its Arrow file, in a sandbox that has run no user code.
func (x *executors) pickles(ctx context.Context, c store.Caller, frames []store.Frame) (map[string][]byte, error) {
	pickles := map[string][]byte{}
	var first error
	for _, frame := range frames {
		var pickle bytes.Buffer
		if err := x.engine.ExportFrame(ctx, c, frame.ID, engine.Export{Format: "pickle"}, &pickle); err != nil {
			first = cmp.Or(first, fmt.Errorf("the frame %s was saved, but can't be returned: %w", frame.ID, err))
			continue
		}
		pickles[frame.ID] = pickle.Bytes()
	}
	return pickles, first
}

func describe(execution *engine.Execution) string {
	text := summary(execution.Error)
	if traceback := execution.Error.Traceback; execution.Status == engine.StatusError && traceback != "" {
		text = traceback
	} else {
		text = traceback + text
	}
	if execution.Restarted != nil && *execution.Restarted {
		text += "\nThe executor restarted, so its variables and the DataFrames sent to it are gone."
	}
	return text
}

func summary(e *engine.GuestError) string { return e.Name + ": " + e.Message }

func publicText(err error) string {
	if fault.KindOf(err) == fault.Internal {
		return "the service failed while it moved the data"
	}
	return err.Error()
}
