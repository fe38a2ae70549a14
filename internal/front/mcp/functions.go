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
	Outcome
	Workspace string `json:"workspace,omitempty" doc:"Pass it to the conversation's later calls."`
}

// FunctionRoutes serve the same tools for plain function calling, as part of the API.
func (s *Server) FunctionRoutes() []httpkit.Route {
	return []httpkit.Route{{
		Pattern: "GET /v1/tools", Handle: s.listFunctions,
		Doc: httpkit.Doc{ID: "listTools", Summary: "Define the tools for a model's function calling", Response: toolList{}},
	}, {
		Pattern: "POST /v1/tools/{name}", Handle: s.callFunction,
		Session: func(r *http.Request) string {
			return s.sessionOf(r, r.URL.Query().Get("workspace"), r.PathValue("name"))
		},
		Doc: httpkit.Doc{
			ID: "callTool", Summary: "Call a tool with the arguments that a model wrote", Request: map[string]any{}, Response: toolReply{},
			Query: map[string]string{
				"workspace":  "One that exists. Without it, the call starts a new workspace.",
				"role":       "For a new workspace. One that exists has its own.",
				"var":        "NAME=VALUE, for that role. May be repeated.",
				"datasource": "The only one that the tools see.",
				"frame":      "NAME=ID, a stored frame to add. May be repeated.",
			},
		},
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
	if err == nil {
		err = httpkit.AdmitJSON(r, arguments, new(any))
	}
	if err != nil {
		return err
	}
	request, err := requestOf(r)
	if err != nil {
		return err
	}
	open := s.workspaces.Open
	if request.ID == "" {
		open = s.workspaces.Draft
	}
	w, err := open(r.Context(), request)
	if err != nil {
		return err
	}
	o, err := s.call(r.Context(), w, tools[at], arguments)
	if err == nil && request.ID == "" && !w.Record().IsEmpty() {
		request.ID, err = s.workspaces.Keep(r.Context(), request, w)
	}
	if err != nil {
		w.Close()
		return err
	}
	return httpkit.WriteJSON(rw, http.StatusOK, toolReply{*o, request.ID})
}
