package api

import (
	"errors"
	"net/http"

	"glovebox/internal/httpkit"
	"glovebox/internal/report"
	"glovebox/internal/store"
)

// Appearance is how a report looks, whoever writes its code.
type Appearance struct {
	Title      string `json:"title,omitempty" doc:"The default is the report's first heading."`
	Theme      string `json:"theme,omitempty" enum:"auto,light,dark"`
	Locale     string `json:"locale,omitempty" doc:"For numbers and dates, such as de-DE. The default is the reader's own."`
	Provenance *bool  `json:"provenance,omitempty" doc:"If false, the file doesn't say where its frames came from."`
}

func (a Appearance) spec() report.Spec {
	return report.Spec{Title: a.Title, Theme: a.Theme, Locale: a.Locale, HideProvenance: a.Provenance != nil && !*a.Provenance}
}

type reportRequest struct {
	Appearance

	Code   string            `json:"code" doc:"JSX or TSX: bare, in a Markdown fence or between <code> tags."`
	Frames map[string]string `json:"frames,omitempty" doc:"Ids, by the names that load_dataframe is given. Any other name is taken for an id."`
}

// ReportReply is a report as it is handed out.
type ReportReply struct {
	store.Report

	Notice string `json:"notice" doc:"Says that the file holds its frames whole."`
}

type reportList struct {
	Reports []store.Report `json:"reports" doc:"Newest first."`
	Continuation
}

func (a *API) reportRoutes() []httpkit.Route {
	return []httpkit.Route{
		{
			Pattern: "POST /v1/reports", Handle: a.createReport,
			Doc: httpkit.Doc{
				ID: "createReport", Summary: "Verify and package a report; a 422 has diagnostics",
				Request: reportRequest{}, Response: ReportReply{}, Status: http.StatusCreated,
			},
		},
		{
			Pattern: "GET /v1/reports", Handle: a.listReports,
			Doc: httpkit.Doc{ID: "listReports", Summary: "List the reports", Response: reportList{}, Query: pageParameters},
		},
		{
			Pattern: "GET /v1/reports/{id}", Handle: a.getReport,
			Doc: httpkit.Doc{ID: "getReport", Summary: "Describe a report, with its code and a newly signed URL", Response: ReportReply{}},
		},
		{
			Pattern: "DELETE /v1/reports/{id}", Handle: a.deleteReport,
			Doc: httpkit.Doc{ID: "deleteReport", Summary: "Delete a report, but not its frames", Status: http.StatusNoContent},
		},
	}
}

func (a *API) createReport(w http.ResponseWriter, r *http.Request) error {
	var request reportRequest
	if err := httpkit.ReadJSON(r, &request); err != nil {
		return err
	}
	spec := request.spec()
	spec.Code, spec.Frames = request.Code, request.Frames
	made, err := a.Reports.Create(r.Context(), callerOf(r), spec)
	if diagnostics, ok := errors.AsType[report.Diagnostics](err); ok {
		return httpkit.WithMember(err, "diagnostics", diagnostics)
	} else if err != nil {
		return err
	}
	made.Source, made.Compiled = "", ""
	w.Header().Set("Location", "/v1/reports/"+made.ID)
	return httpkit.WriteJSON(w, http.StatusCreated, ReportReply{made, report.Notice})
}

func (a *API) listReports(w http.ResponseWriter, r *http.Request) error {
	return writeList(w, r, "reports", a.Store.Reports)
}

func (a *API) getReport(w http.ResponseWriter, r *http.Request) error {
	found, err := a.Store.Report(r.Context(), callerOf(r), r.PathValue("id"))
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, http.StatusOK, ReportReply{found, report.Notice})
}

func (a *API) deleteReport(w http.ResponseWriter, r *http.Request) error {
	return noContent(w, a.Store.DeleteReport(r.Context(), callerOf(r), r.PathValue("id")))
}
