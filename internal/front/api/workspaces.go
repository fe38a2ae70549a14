package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"time"

	"glovebox/internal/datasource"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/ingest"
	"glovebox/internal/workspace"
)

// DataRequest says what a model may work on.
type DataRequest struct {
	Datasource string          `json:"datasource,omitempty"`
	Role       string          `json:"role,omitempty"`
	Variables  map[string]any  `json:"variables,omitempty" doc:"For the role's row rules."`
	Frames     json.RawMessage `json:"frames,omitempty" doc:"Stored frames: an object of short names to ids, or a list of ids."`
}

// maxFramesBytes bounds the memory that decoding DataRequest.Frames takes.
const maxFramesBytes = 1 << 20

func (d DataRequest) in(r *http.Request, id string) (workspace.Request, error) {
	request := workspace.Request{
		Caller: callerOf(r), Grant: grantOf(r), ID: id,
		Data: datasource.Request{Datasource: d.Datasource, Role: d.Role, Variables: d.Variables},
	}
	if len(d.Frames) > maxFramesBytes {
		return request, fault.TooLarge.Errorf("frames: the names and ids are above the limit of %d bytes", maxFramesBytes)
	}
	if d.Frames != nil && json.Unmarshal(d.Frames, &request.Frames) != nil && json.Unmarshal(d.Frames, &request.Unnamed) != nil {
		return request, fault.Invalid.Errorf("frames: expected an object of names to ids, or a list of ids")
	}
	return request, nil
}

type workspaceRequest struct {
	DataRequest
	Title string `json:"title,omitempty" doc:"For lists. The default is the start of the first question."`
}

type workspaceList struct {
	Workspaces []workspace.Summary `json:"workspaces"`
	Continuation
}

var uploadParameters = func() map[string]string {
	parameters := ingest.DescribeOptions()
	parameters["description"], parameters["tables"] = "What the data is.", "false keeps it only as a file."
	return parameters
}()

var deleteWorkspaceParameters = map[string]string{
	"purge": "true also deletes the frames, charts, files and reports that were made in it. Frames that it was given stay.",
}

func (a *API) workspaceRoutes() []httpkit.Route {
	const one, file = " /v1/workspaces/{id}", " /v1/workspaces/{id}/files/{path...}"
	session := func(r *http.Request) string {
		return a.Workspaces.SessionID(r.Context(), workspace.Request{Caller: callerOf(r), ID: r.PathValue("id")}, false)
	}
	return []httpkit.Route{
		{Pattern: "PUT" + one, Handle: a.putWorkspace, Doc: httpkit.Doc{
			ID: "putWorkspace", Summary: "Make a workspace under an id of your own (201), or add frames and a title to the one that has it (200)",
			Description: "An id is any text of up to 200 bytes. A later request that names another role or other variables is a 403. " +
				"With no datasource, a question sees the one that it names, and the tools see all that the role can use.",
			Request: workspaceRequest{}, Response: workspace.Workspace{}, Status: http.StatusCreated,
		}},
		{Pattern: "POST /v1/workspaces", Handle: a.putWorkspace, Doc: httpkit.Doc{
			ID: "createWorkspace", Summary: "Make a workspace under a new id",
			Request: workspaceRequest{}, Response: workspace.Workspace{}, Status: http.StatusCreated,
		}},
		{Pattern: "GET /v1/workspaces", Handle: a.listWorkspaces, Doc: httpkit.Doc{
			ID: "listWorkspaces", Summary: "List workspaces, newest first", Response: workspaceList{}, Query: pageParameters,
		}},
		{Pattern: "GET" + one, Handle: a.getWorkspace, Doc: httpkit.Doc{
			ID: "getWorkspace", Summary: "Get a workspace's frames, files and turns, with newly signed URLs", Response: workspace.Workspace{},
		}},
		{Pattern: "DELETE" + one, Handle: a.deleteWorkspace, Session: session, LetsSleep: true, Doc: httpkit.Doc{
			ID: "deleteWorkspace", Summary: "Delete a workspace with its turns, session, uploads and their frames",
			Status: http.StatusNoContent, Query: deleteWorkspaceParameters,
		}},
		{Pattern: "PUT" + file, Handle: a.putWorkspaceFile, Doc: httpkit.Doc{
			ID: "putWorkspaceFile", Summary: "Add any file for a workspace's code to open; its tables also become frames",
			Description: "A .txt file is a table if its first line has a tab. An ambiguous table is a 422 with choices, " +
				"and one that can't be read is stored with a warning.",
			Request: rawBytes, Response: workspace.Uploaded{}, Status: http.StatusCreated, Query: uploadParameters,
		}},
		{Pattern: "GET" + file, Handle: a.getWorkspaceFile, Doc: httpkit.Doc{
			ID: "getWorkspaceFile", Summary: "Download a file that was uploaded, or that code wrote", Response: rawBytes,
		}},
		{Pattern: "DELETE" + file, Handle: a.deleteWorkspaceFile, Session: session, Doc: httpkit.Doc{
			ID: "deleteWorkspaceFile", Summary: "Delete a file and its frames", Status: http.StatusNoContent,
		}},
	}
}

func (a *API) putWorkspace(w http.ResponseWriter, r *http.Request) error {
	var body workspaceRequest
	if err := httpkit.ReadJSON(r, &body); err != nil {
		return err
	}
	request, err := body.in(r, cmp.Or(r.PathValue("id"), workspace.NewID()))
	if err != nil {
		return err
	}
	request.Title = body.Title
	record, created, err := a.Workspaces.Put(r.Context(), request)
	if err != nil {
		return err
	}
	described, err := a.Workspaces.Describe(r.Context(), record)
	if err != nil {
		return err
	}
	if created {
		return httpkit.WriteJSON(w, http.StatusCreated, described)
	}
	return httpkit.WriteJSON(w, http.StatusOK, described)
}

func (a *API) listWorkspaces(w http.ResponseWriter, r *http.Request) error {
	return writeList(w, r, "workspaces", a.Workspaces.List)
}

func (a *API) getWorkspace(w http.ResponseWriter, r *http.Request) error {
	record, err := a.Store.Workspace(r.Context(), callerOf(r), r.PathValue("id"))
	if err != nil {
		return err
	}
	described, err := a.Workspaces.Describe(r.Context(), record)
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, http.StatusOK, described)
}

func (a *API) deleteWorkspace(w http.ResponseWriter, r *http.Request) error {
	query, err := parseQuery(r, deleteWorkspaceParameters)
	if err != nil {
		return err
	}
	purge, err := truthOf(query, "purge", "false")
	if err != nil {
		return err
	}
	return noContent(w, a.Workspaces.Delete(r.Context(), callerOf(r), r.PathValue("id"), purge))
}

func truthOf(query url.Values, name, otherwise string) (bool, error) {
	value, err := strconv.ParseBool(cmp.Or(query.Get(name), otherwise))
	if err != nil {
		return false, fault.Invalid.Errorf("%s is %.40q: use true or false", name, query.Get(name))
	}
	return value, nil
}

func (a *API) putWorkspaceFile(w http.ResponseWriter, r *http.Request) error {
	query, err := parseQuery(r, uploadParameters)
	if err != nil {
		return err
	}
	tables, err := truthOf(query, "tables", "true")
	if err != nil {
		return err
	}
	upload := workspace.Upload{Path: r.PathValue("path"), NoTables: !tables}
	if upload.Options, err = ingest.ParseOptions(query.Get); err != nil {
		return err
	}
	if upload.Content, err = httpkit.FileBody(r, a.Engine.Limits().UploadBytes, "limits.upload"); err != nil {
		return err
	}
	uploaded, err := a.Workspaces.PutFile(r.Context(), workspace.Request{Caller: callerOf(r), Grant: grantOf(r), ID: r.PathValue("id")}, upload)
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, http.StatusCreated, uploaded)
}

func (a *API) getWorkspaceFile(w http.ResponseWriter, r *http.Request) error {
	content, err := a.Workspaces.OpenFile(r.Context(), callerOf(r), r.PathValue("id"), r.PathValue("path"))
	if err != nil {
		return err
	}
	defer content.Close()
	describeUntrusted(w, path.Base(content.Name), content.MimeType)
	w.Header().Set("Cache-Control", "no-store") // the path may soon mean another version
	http.ServeContent(w, r, "", time.Time{}, content)
	return nil
}

func (a *API) deleteWorkspaceFile(w http.ResponseWriter, r *http.Request) error {
	return noContent(w, a.Workspaces.DeleteFile(r.Context(), callerOf(r), r.PathValue("id"), r.PathValue("path")))
}
