package api

import (
	"net/http"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

type checkpointList struct {
	Checkpoints []engine.Checkpoint `json:"checkpoints"`
}

type rollbackRequest struct {
	Checkpoint string `json:"checkpoint" doc:"The id of one of the session's checkpoints."`
}

type variableList struct {
	Variables []engine.Variable `json:"variables"`
}

var variableParameters = map[string]string{"language": "Whose variables to list. The default is the session's language."}

func (a *API) sessionStateRoutes() []httpkit.Route {
	return []httpkit.Route{
		a.inSession("POST /v1/sessions/{id}/sleep", sleepSession,
			httpkit.Doc{ID: "sleepSession", Summary: "Save a session, and free its memory until its next call", Response: sessionInfo{}}),
		a.inSession("POST /v1/sessions/{id}/branch", branchSession,
			httpkit.Doc{ID: "branchSession", Summary: "Make an independent copy of a session", Response: sessionInfo{}, Status: http.StatusCreated}),
		a.inSession("POST /v1/sessions/{id}/checkpoints", createCheckpoint,
			httpkit.Doc{ID: "createCheckpoint", Summary: "Mark a point to roll back to", Response: engine.Checkpoint{}, Status: http.StatusCreated}),
		a.inSession("GET /v1/sessions/{id}/checkpoints", listCheckpoints,
			httpkit.Doc{ID: "listCheckpoints", Summary: "List a session's checkpoints, oldest first", Response: checkpointList{}}),
		a.inSession("DELETE /v1/sessions/{id}/checkpoints/{checkpoint}", deleteCheckpoint,
			httpkit.Doc{ID: "deleteCheckpoint", Summary: "Delete a checkpoint", Status: http.StatusNoContent}),
		a.inSession("POST /v1/sessions/{id}/rollback", rollBack,
			httpkit.Doc{ID: "rollback", Summary: "Return a session's variables and files to a checkpoint", Request: rollbackRequest{}, Response: sessionInfo{}}),
		a.inSession("GET /v1/sessions/{id}/variables", listVariables,
			httpkit.Doc{ID: "listVariables", Summary: "List a session's variables", Response: variableList{}, Query: variableParameters}),
	}
}

func sleepSession(w http.ResponseWriter, r *http.Request, session *engine.Session) error {
	if err := session.Sleep(r.Context()); err != nil {
		return err
	}
	return describeSession(w, r, session)
}

func branchSession(w http.ResponseWriter, r *http.Request, session *engine.Session) error {
	branch, err := session.Branch(r.Context())
	if err != nil {
		return err
	}
	return writeNewSession(w, branch)
}

func createCheckpoint(w http.ResponseWriter, r *http.Request, session *engine.Session) error {
	checkpoint, err := session.Checkpoint(r.Context())
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, http.StatusCreated, checkpoint)
}

func listCheckpoints(w http.ResponseWriter, r *http.Request, session *engine.Session) error {
	checkpoints, err := session.Checkpoints(r.Context())
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, http.StatusOK, checkpointList{append([]engine.Checkpoint{}, checkpoints...)})
}

func deleteCheckpoint(w http.ResponseWriter, r *http.Request, session *engine.Session) error {
	return noContent(w, session.DeleteCheckpoint(r.Context(), r.PathValue("checkpoint")))
}

func rollBack(w http.ResponseWriter, r *http.Request, session *engine.Session) error {
	var body rollbackRequest
	if err := httpkit.ReadJSON(r, &body); err != nil {
		return err
	}
	if body.Checkpoint == "" {
		return fault.Invalid.Errorf("checkpoint is required")
	}
	if err := session.Rollback(r.Context(), body.Checkpoint); err != nil {
		return err
	}
	return describeSession(w, r, session)
}

func listVariables(w http.ResponseWriter, r *http.Request, session *engine.Session) error {
	query, err := parseQuery(r, variableParameters)
	if err != nil {
		return err
	}
	language, err := engine.ParseLanguage(query.Get("language"))
	if err != nil {
		return err
	}
	variables, err := session.Variables(r.Context(), language)
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, http.StatusOK, variableList{append([]engine.Variable{}, variables...)})
}
