package api

import (
	"context"
	"net/http"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

type sessionRequest struct {
	SandboxFields
	IdleTimeoutMS *int64 `json:"idle_timeout_ms,omitempty" minimum:"1" doc:"The session ends when it has been unused for this long, awake or asleep."`
}

type sessionInfo struct {
	ID              string          `json:"id"`
	State           string          `json:"state" enum:"awake,asleep" doc:"Any call wakes it."`
	Language        engine.Language `json:"language" doc:"That of a call which names none."`
	Policy          engine.Policy   `json:"policy"`
	AllowedImports  []string        `json:"allowed_imports,omitzero"`
	MemoryMB        int             `json:"memory_mb"`
	MemoryUsedBytes int64           `json:"memory_used_bytes" doc:"As last measured, during or after a call. A list has it only for sessions on the replica that answers."`
	IdleTimeoutMS   int64           `json:"idle_timeout_ms"`
	Busy            bool            `json:"busy"`
	CreatedAt       time.Time       `json:"created_at"`
	LastUsedAt      time.Time       `json:"last_used_at"`
}

func infoOf(s engine.SessionInfo) sessionInfo {
	state := "asleep"
	if s.Awake {
		state = "awake"
	}
	return sessionInfo{
		ID: s.ID, State: state, Language: s.Language, Policy: s.Policy, AllowedImports: s.AllowedImports,
		MemoryMB: s.MemoryMB, MemoryUsedBytes: s.MemoryUsedBytes, IdleTimeoutMS: s.IdleTimeout.Milliseconds(),
		Busy: s.Busy, CreatedAt: s.Created, LastUsedAt: s.LastUsed,
	}
}

type sessionList struct {
	Sessions []sessionInfo `json:"sessions"`
	Continuation
}

func (a *API) sessionRoutes() []httpkit.Route {
	return []httpkit.Route{
		{
			Pattern: "POST /v1/sessions", Handle: a.createSession,
			Doc: httpkit.Doc{ID: "createSession", Summary: "Start a session", Request: sessionRequest{}, Response: sessionInfo{}, Status: http.StatusCreated},
		},
		{
			Pattern: "GET /v1/sessions", Handle: a.listSessions,
			Doc: httpkit.Doc{ID: "listSessions", Summary: "List sessions, oldest first", Response: sessionList{}, Query: pageParameters},
		},
		lettingSleep(a.inSession("GET /v1/sessions/{id}", describeSession,
			httpkit.Doc{ID: "getSession", Summary: "Describe a session", Response: sessionInfo{}})),
		lettingSleep(a.inSession("DELETE /v1/sessions/{id}", deleteSession,
			httpkit.Doc{ID: "deleteSession", Summary: "End a session", Status: http.StatusNoContent})),
		a.inSession("POST /v1/sessions/{id}/run", runInSession,
			runDoc("runInSession", "Run code in a session")),
		lettingSleep(a.inSession("POST /v1/sessions/{id}/interrupt", interruptSession,
			httpkit.Doc{ID: "interruptSession", Summary: "Stop the running code, and keep the variables", Status: http.StatusNoContent})),
	}
}

// inSession makes a route whose handler gets the caller's session of that id.
func (a *API) inSession(pattern string, handle func(http.ResponseWriter, *http.Request, *engine.Session) error, doc httpkit.Doc) httpkit.Route {
	return httpkit.Route{
		Pattern: pattern, Session: httpkit.SessionInPath, Doc: doc,
		Handle: func(w http.ResponseWriter, r *http.Request) error {
			session, err := a.Engine.Session(r.Context(), callerOf(r), r.PathValue("id"))
			if err != nil {
				return err
			}
			return handle(w, r, session)
		},
	}
}

func lettingSleep(route httpkit.Route) httpkit.Route {
	route.LetsSleep = true
	return route
}

func (a *API) createSession(w http.ResponseWriter, r *http.Request) error {
	var body sessionRequest
	if err := httpkit.ReadJSON(r, &body); err != nil {
		return err
	}
	sandbox, err := body.sandbox()
	if err != nil {
		return err
	}
	idle, err := milliseconds("idle_timeout_ms", body.IdleTimeoutMS)
	if err != nil {
		return err
	}
	session, err := a.Engine.CreateSession(r.Context(), callerOf(r), engine.SessionOptions{Sandbox: sandbox, IdleTimeout: idle})
	if err != nil {
		return err
	}
	return writeNewSession(w, session)
}

func writeNewSession(w http.ResponseWriter, session *engine.Session) error {
	w.Header().Set("Location", "/v1/sessions/"+session.ID())
	return httpkit.WriteJSON(w, http.StatusCreated, infoOf(session.Info()))
}

func (a *API) listSessions(w http.ResponseWriter, r *http.Request) error {
	return writeList(w, r, "sessions", func(ctx context.Context, c store.Caller, page store.Page, visit func(sessionInfo) error) (string, error) {
		return a.Engine.Sessions(ctx, c, page, func(s engine.SessionInfo) error { return visit(infoOf(s)) })
	})
}

func describeSession(w http.ResponseWriter, _ *http.Request, session *engine.Session) error {
	return httpkit.WriteJSON(w, http.StatusOK, infoOf(session.Info()))
}

func deleteSession(w http.ResponseWriter, r *http.Request, session *engine.Session) error {
	return noContent(w, session.Delete(r.Context()))
}

func runInSession(w http.ResponseWriter, r *http.Request, session *engine.Session) error {
	return execute(w, r, form{session: true}, session.Run, session.Start)
}

func interruptSession(w http.ResponseWriter, _ *http.Request, session *engine.Session) error {
	session.Interrupt()
	return noContent(w, nil)
}
