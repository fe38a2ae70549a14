package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

type sessionRequest struct {
	SandboxFields
	IdleTimeoutMS *int64 `json:"idle_timeout_ms,omitempty" minimum:"1" doc:"The session ends when it has been idle for this long."`
}

type sessionInfo struct {
	ID              string          `json:"id"`
	Language        engine.Language `json:"language" doc:"That of a call which names none."`
	Policy          engine.Policy   `json:"policy"`
	AllowedImports  []string        `json:"allowed_imports,omitzero"`
	MemoryMB        int             `json:"memory_mb"`
	MemoryUsedBytes int64           `json:"memory_used_bytes" doc:"As last measured, during or after a call."`
	IdleTimeoutMS   int64           `json:"idle_timeout_ms"`
	Busy            bool            `json:"busy"`
	CreatedAt       time.Time       `json:"created_at"`
	LastUsedAt      time.Time       `json:"last_used_at"`
}

func infoOf(session *engine.Session) sessionInfo {
	s := session.Info()
	return sessionInfo{
		ID: s.ID, Language: s.Language, Policy: s.Policy, AllowedImports: s.AllowedImports,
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
		a.inSession("GET /v1/sessions/{id}", describeSession,
			httpkit.Doc{ID: "getSession", Summary: "Describe a session", Response: sessionInfo{}}),
		a.inSession("DELETE /v1/sessions/{id}", closeSession,
			httpkit.Doc{ID: "deleteSession", Summary: "End a session", Status: http.StatusNoContent}),
		a.inSession("POST /v1/sessions/{id}/run", runInSession,
			httpkit.Doc{ID: "runInSession", Summary: "Run code in a session", Request: runRequest{}, Response: Execution{}, Streams: true}),
		a.inSession("POST /v1/sessions/{id}/interrupt", interruptSession,
			httpkit.Doc{ID: "interruptSession", Summary: "Stop the running code, and keep the variables", Status: http.StatusNoContent}),
	}
}

// inSession makes a route whose handler gets the caller's session of that id.
func (a *API) inSession(pattern string, handle func(http.ResponseWriter, *http.Request, *engine.Session) error, doc httpkit.Doc) httpkit.Route {
	return httpkit.Route{
		Pattern: pattern, Session: httpkit.SessionInPath, Doc: doc,
		Handle: func(w http.ResponseWriter, r *http.Request) error {
			session, err := a.Engine.Session(callerOf(r), r.PathValue("id"))
			if err != nil {
				return err
			}
			return handle(w, r, session)
		},
	}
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
	w.Header().Set("Location", "/v1/sessions/"+session.ID())
	return httpkit.WriteJSON(w, http.StatusCreated, infoOf(session))
}

func (a *API) listSessions(w http.ResponseWriter, r *http.Request) error {
	page, err := parsePage(r)
	if err != nil {
		return err
	}
	if page.Cursor != "" && !sessionCursor.MatchString(page.Cursor) {
		return fault.Invalid.Errorf("the cursor %.80q is not one of this list's: pass next_cursor as it was given", page.Cursor)
	}
	all, more := []sessionInfo{}, false
	for _, session := range a.Engine.Sessions(callerOf(r)) {
		if info := infoOf(session); info.cursor() > page.Cursor {
			all = append(all, info)
		}
	}
	// Each of the others sends its own first page past the cursor.
	replies, err := a.AskPeers(r)
	if err != nil {
		return err
	}
	for _, reply := range replies {
		var theirs sessionList
		if err := json.Unmarshal(reply, &theirs); err != nil {
			return fmt.Errorf("another replica's list of sessions: %w", err)
		}
		all, more = append(all, theirs.Sessions...), more || theirs.NextCursor != nil
	}
	slices.SortFunc(all, func(a, b sessionInfo) int { return cmp.Compare(a.cursor(), b.cursor()) })
	all = slices.CompactFunc(all, func(a, b sessionInfo) bool { return a.ID == b.ID }) // this replica may have answered itself
	list := sessionList{Sessions: all}
	if page.Limit > 0 && (more || len(all) > page.Limit) {
		list.Sessions = all[:page.Limit]
		list.NextCursor = new(all[page.Limit-1].cursor())
	}
	return httpkit.WriteJSON(w, http.StatusOK, list)
}

var sessionCursor = regexp.MustCompile(`^[0-9a-f]{16}-ses_`)

// cursor sorts sessions in the order of their list.
func (s sessionInfo) cursor() string { return fmt.Sprintf("%016x-%s", s.CreatedAt.UnixNano(), s.ID) }

func describeSession(w http.ResponseWriter, _ *http.Request, session *engine.Session) error {
	return httpkit.WriteJSON(w, http.StatusOK, infoOf(session))
}

func closeSession(w http.ResponseWriter, _ *http.Request, session *engine.Session) error {
	session.Close()
	return noContent(w, nil)
}

func runInSession(w http.ResponseWriter, r *http.Request, session *engine.Session) error {
	return execute(w, r, form{session: true}, session.Run)
}

func interruptSession(w http.ResponseWriter, _ *http.Request, session *engine.Session) error {
	session.Interrupt()
	return noContent(w, nil)
}
