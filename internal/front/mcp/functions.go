package mcp

import (
	"encoding/json"
	"net/http"
	"slices"

	"glovebox/internal/agent"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

type toolList struct {
	Tools []toolDefinition `json:"tools" doc:"As a chat completion request takes them."`
}

type toolDefinition struct {
	Type     string   `json:"type" enum:"function"`
	Function function `json:"function"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

type toolReply struct {
	outcome
	Workspace string `json:"workspace,omitempty" doc:"Pass it to the conversation's later calls."`
}

// FunctionRoutes serve the same tools for plain function calling, as part of the API.
func (s *Server) FunctionRoutes() []httpkit.Route {
	return []httpkit.Route{{
		Pattern: "GET /v1/tools", Handle: s.listFunctions,
		Doc: httpkit.Doc{ID: "listTools", Summary: "Define the tools for a model's function calling", Response: toolList{}},
	}, {
		Pattern: "POST /v1/tools/{name}", Handle: s.callFunction,
		Session: func(r *http.Request) string { return r.URL.Query().Get("workspace") },
		Doc: httpkit.Doc{
			ID: "callTool", Summary: "Call a tool with the arguments that a model wrote", Request: map[string]any{}, Response: toolReply{},
			Query: map[string]string{
				"workspace": "From an earlier reply. Without it, the call starts a new workspace.",
				"role":      "For a new workspace.",
				"var":       "NAME=VALUE, for a new workspace's role. May be repeated.",
				"frame":     "NAME=ID, a stored frame for a new workspace. May be repeated.",
			},
		},
	}, {
		Pattern: "DELETE /v1/workspaces/{id}", Handle: s.deleteWorkspace, Session: httpkit.SessionInPath,
		Doc: httpkit.Doc{ID: "deleteWorkspace", Summary: "End a workspace and its Python session", Status: http.StatusNoContent},
	}}
}

func (s *Server) listFunctions(rw http.ResponseWriter, _ *http.Request) error {
	var list toolList
	for _, tool := range s.tools() {
		list.Tools = append(list.Tools, toolDefinition{"function", function{tool.Name, tool.Description, tool.Parameters}})
	}
	return httpkit.WriteJSON(rw, http.StatusOK, list)
}

func (s *Server) callFunction(rw http.ResponseWriter, r *http.Request) error {
	tools := s.tools()
	at := slices.IndexFunc(tools, func(t agent.Tool) bool { return t.Name == r.PathValue("name") })
	if at < 0 {
		return fault.NotFound.Errorf("there is no tool %.60q: GET /v1/tools lists them", r.PathValue("name"))
	}
	// Unparsed, so that a model's malformed JSON gets an answer that it can learn from.
	arguments, err := httpkit.ReadBody(r)
	if err != nil {
		return err
	}
	w, isNew, err := s.workspaceOf(r)
	if err != nil {
		return err
	}
	o, err := s.call(r.Context(), w.Workspace, tools[at], arguments)
	reply := toolReply{Workspace: w.id}
	if isNew {
		if err != nil || w.SessionID() == "" && len(w.Frames()) == 0 { // there is nothing to come back to
			w.close()
			reply.Workspace = ""
		} else if err = s.workspaces.add(w); err != nil {
			w.close()
		}
	}
	if err != nil {
		return err
	}
	reply.outcome = *o
	return httpkit.WriteJSON(rw, http.StatusOK, reply)
}

func (s *Server) workspaceOf(r *http.Request) (w *workspace, isNew bool, err error) {
	query := r.URL.Query()
	if query.Get("workspace") == "" {
		w, err = s.newHTTPWorkspace(r)
		return w, true, err
	}
	if query.Has("role") || query.Has("var") || query.Has("frame") {
		return nil, false, fault.Invalid.Errorf("role, var and frame are for a new workspace: leave them out, or leave out workspace")
	}
	w, err = s.workspaces.find(httpkit.CallerOf(r.Context()).Caller, query.Get("workspace"))
	return w, false, err
}

func (s *Server) deleteWorkspace(rw http.ResponseWriter, r *http.Request) error {
	w, err := s.workspaces.find(httpkit.CallerOf(r.Context()).Caller, r.PathValue("id"))
	if err != nil {
		return err
	}
	s.workspaces.remove(w)
	rw.WriteHeader(http.StatusNoContent)
	return nil
}
