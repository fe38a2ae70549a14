package mcp

import (
	"net/http"
	"net/url"
	"strings"

	"glovebox/internal/datasource"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/workspace"
)

// sessionOf is a Route.Session for a call of a tool in a workspace.
func (s *Server) sessionOf(r *http.Request, id, tool string) string {
	request, err := requestOf(r)
	if err != nil || id == "" {
		return ""
	}
	request.ID = id
	return s.workspaces.SessionID(r.Context(), request, tool == "execute_python" || tool == "execute_bash")
}

// requestOf takes all from the query, since a URL is all that every MCP host lets its user set.
func requestOf(r *http.Request) (request workspace.Request, err error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil { // URL.Query would drop that part, which may be the role
		return request, fault.Invalid.Errorf("the query can't be read: %w", err)
	}
	caller := httpkit.CallerOf(r.Context())
	request = workspace.Request{
		Caller: caller.Caller, Grant: datasource.Grant(caller.Grant), ID: query.Get("workspace"), Frames: map[string]string{},
		Data: datasource.Request{Datasource: query.Get("datasource"), Role: query.Get("role")},
	}
	for _, pair := range query["frame"] {
		name, id, ok := strings.Cut(pair, "=")
		if !ok {
			return request, fault.Invalid.Errorf("write a frame as NAME=ID, not %.80q", pair)
		}
		request.Frames[name] = id
	}
	request.Data.Variables, err = datasource.ParseVariables(query["var"])
	return request, err
}
