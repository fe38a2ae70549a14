package api

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"time"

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
	TimeZone   string `json:"time_zone,omitempty" doc:"The one in which the code sees dates, for every reader, such as Europe/Berlin. The default is UTC."`
	ShowCode   bool   `json:"show_code,omitempty" doc:"Puts the frames' SQL and Python in the footer, with any comments and secrets in them."`
}

func (a Appearance) spec() report.Spec {
	return report.Spec{
		Title: a.Title, Theme: a.Theme, Locale: a.Locale, TimeZone: a.TimeZone,
		HideProvenance: a.Provenance != nil && !*a.Provenance, ShowCode: a.ShowCode,
	}
}

type reportRequest struct {
	Appearance

	Code   string            `json:"code" doc:"JSX or TSX: bare, in a Markdown fence or between <code> tags."`
	Frames map[string]string `json:"frames,omitempty" doc:"Ids, by the names that load_dataframe is given. Any other name is taken for an id."`
}

// ReportReply is a report as it is handed out.
type ReportReply struct {
	store.Report

	Notice string `json:"notice" doc:"Says which rows and columns the file holds."`
}

func replyWith(r store.Report) ReportReply { return ReportReply{r, report.Notice(r)} }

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
				Description: "The report belongs to the role of its frames, so frames of two roles are a 403. Data past reports.max_data is a 413.",
				Request:     reportRequest{}, Response: ReportReply{}, Status: http.StatusCreated,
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
			Pattern: "GET /v1/reports/{id}/export", Handle: a.exportReport,
			Doc: httpkit.Doc{
				ID: "exportReport", Summary: "Draw a report as a PDF or a PNG",
				Query: map[string]string{"format": "pdf (the default) or png."}, Response: httpkit.Media("application/octet-stream"),
				Description: "A PDF is A4, in the light theme. A PNG is the page as it opens, 1,200 pixels wide and up to 16,000 tall. " +
					"Both have the host's fonts, and are in en-US unless the report has a locale. Without Chromium it is a 503.",
			},
		},
		{
			Pattern: "POST /v1/reports/{id}/refresh", Handle: a.refreshReport,
			Doc: httpkit.Doc{
				ID: "refreshReport", Summary: "Make a new report of the same code, over its SQL run again",
				Description: "No cached copy is used, and the old report stays. An upload that the SQL joins to a datasource is used as it was, " +
					"with a warning. A 422 names any other frame that is from a file, was made by code or has been deleted.",
				Response: ReportReply{}, Status: http.StatusCreated,
			},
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
	return writeNewReport(w, made, err)
}

func (a *API) refreshReport(w http.ResponseWriter, r *http.Request) error {
	made, err := a.Reports.Refresh(r.Context(), callerOf(r), a.Datasources, grantOf(r), r.PathValue("id"))
	return writeNewReport(w, made, err)
}

func writeNewReport(w http.ResponseWriter, made store.Report, err error) error {
	if diagnostics, ok := errors.AsType[report.Diagnostics](err); ok {
		return httpkit.WithMember(err, "diagnostics", diagnostics)
	} else if err != nil {
		return err
	}
	made.Source, made.Compiled = "", ""
	w.Header().Set("Location", "/v1/reports/"+made.ID)
	return httpkit.WriteJSON(w, http.StatusCreated, replyWith(made))
}

func (a *API) exportReport(w http.ResponseWriter, r *http.Request) error {
	format, err := report.FormatNamed(cmp.Or(r.URL.Query().Get("format"), "pdf"))
	if err != nil {
		return err
	}
	found, err := a.Store.Report(r.Context(), callerOf(r), r.PathValue("id"))
	if err != nil {
		return err
	}
	content, err := a.Reports.Export(r.Context(), callerOf(r), found.ID, format)
	if err != nil {
		return err
	}
	describeUntrusted(w, report.FileName(found.Title)+"."+format.Name, format.MediaType)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	return nil
}

func (a *API) listReports(w http.ResponseWriter, r *http.Request) error {
	return writeList(w, r, "reports", a.Store.Reports)
}

func (a *API) getReport(w http.ResponseWriter, r *http.Request) error {
	found, err := a.Store.Report(r.Context(), callerOf(r), r.PathValue("id"))
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, http.StatusOK, replyWith(found))
}

func (a *API) deleteReport(w http.ResponseWriter, r *http.Request) error {
	return noContent(w, a.Store.DeleteReport(r.Context(), callerOf(r), r.PathValue("id")))
}
