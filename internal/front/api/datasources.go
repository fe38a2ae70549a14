package api

import (
	"net/http"

	"glovebox/internal/datasource"
	"glovebox/internal/httpkit"
)

type datasourceList struct {
	Datasources []datasource.Info `json:"datasources"`
}

type queryRequest struct {
	SQL         string            `json:"sql" doc:"One SELECT statement."`
	Role        string            `json:"role,omitempty"`
	Variables   map[string]any    `json:"variables,omitempty" doc:"For the role's row rules."`
	Frames      map[string]string `json:"frames,omitempty" doc:"Stored frames that the SQL may use as tables, by name."`
	Description string            `json:"description,omitempty" doc:"For the resulting frame."`
}

type catalogue struct {
	Dialect string             `json:"dialect" enum:"DuckDB,PostgreSQL,MySQL" doc:"The SQL that queries take."`
	Tables  []datasource.Table `json:"tables"`
}

type searchResults struct {
	Matches []datasource.Match `json:"matches" doc:"The best first. Values are searched in a table's first 10,000 rows, or fewer if there are over 50 tables."`
}

const searchLimit = 20

func (a *API) datasourceRoutes() []httpkit.Route {
	const variable = "NAME=VALUE, for the role's row rules. May be repeated."
	underRole := map[string]string{"role": "The role to see it under.", "var": variable}
	searching := map[string]string{"q": "Words, or a value.", "role": underRole["role"], "var": variable}
	return []httpkit.Route{{
		Pattern: "GET /v1/datasources", Handle: a.listDatasources,
		Doc: httpkit.Doc{ID: "listDatasources", Summary: "List the datasources that this key can use", Response: datasourceList{}},
	}, {
		Pattern: "POST /v1/datasources/{name}/query", Handle: a.queryDatasource,
		Doc: httpkit.Doc{ID: "queryDatasource", Summary: "Run SQL, and store the result as a frame", Request: queryRequest{}, Response: datasource.Result{}},
	}, {
		Pattern: "GET /v1/datasources/{name}/tables",
		Handle: a.readCatalogue(func(r *http.Request, v *datasource.View) (any, error) {
			tables, err := v.Tables(r.Context(), nil)
			return catalogue{v.Dialect(), tables}, err
		}),
		Doc: httpkit.Doc{ID: "listTables", Summary: "List a datasource's tables and columns", Query: underRole, Response: catalogue{}},
	}, {
		Pattern: "GET /v1/datasources/{name}/tables/{table}",
		Handle: a.readCatalogue(func(r *http.Request, v *datasource.View) (any, error) {
			return v.Describe(r.Context(), nil, r.PathValue("table"))
		}),
		Doc: httpkit.Doc{ID: "describeTable", Summary: "Describe a table, with sample values", Query: underRole, Response: datasource.Table{}},
	}, {
		Pattern: "GET /v1/datasources/{name}/search",
		Handle: a.readCatalogue(func(r *http.Request, v *datasource.View) (any, error) {
			matches, err := v.Search(r.Context(), nil, r.URL.Query().Get("q"), searchLimit)
			return searchResults{matches}, err
		}),
		Doc: httpkit.Doc{ID: "searchDatasource", Summary: "Find tables by names, descriptions and values", Query: searching, Response: searchResults{}},
	}}
}

func grantOf(r *http.Request) datasource.Grant {
	return datasource.Grant(httpkit.CallerOf(r.Context()).Grant)
}

func (a *API) openDatasource(r *http.Request, role string, variables map[string]any) (*datasource.View, error) {
	return a.Datasources.Open(callerOf(r).Owner, grantOf(r), datasource.Request{Datasource: r.PathValue("name"), Role: role, Variables: variables})
}

func (a *API) listDatasources(w http.ResponseWriter, r *http.Request) error {
	return httpkit.WriteJSON(w, http.StatusOK, datasourceList{a.Datasources.List(grantOf(r))})
}

func (a *API) queryDatasource(w http.ResponseWriter, r *http.Request) error {
	var request queryRequest
	if err := httpkit.ReadJSON(r, &request); err != nil {
		return err
	}
	view, err := a.openDatasource(r, request.Role, request.Variables)
	if err != nil {
		return err
	}
	result, err := view.Query(r.Context(), request.Frames, request.SQL, request.Description)
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, http.StatusOK, result)
}

func (a *API) readCatalogue(read func(*http.Request, *datasource.View) (any, error)) httpkit.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		variables, err := datasource.ParseVariables(r.URL.Query()["var"])
		if err != nil {
			return err
		}
		view, err := a.openDatasource(r, r.URL.Query().Get("role"), variables)
		if err != nil {
			return err
		}
		reply, err := read(r, view)
		if err != nil {
			return err
		}
		return httpkit.WriteJSON(w, http.StatusOK, reply)
	}
}
