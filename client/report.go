package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"
)

// Appearance is how a report looks. Zero values are the server's defaults.
type Appearance struct {
	Title  string `json:"title,omitempty"`  // the default is the first heading
	Theme  string `json:"theme,omitempty"`  // auto, light or dark
	Locale string `json:"locale,omitempty"` // such as de-DE
	// Provenance, if false, leaves out where each frame came from.
	Provenance *bool `json:"provenance,omitempty"`
	// TimeZone is the one in which every reader sees dates, such as Europe/Berlin.
	TimeZone string `json:"time_zone,omitempty"`
	// ShowCode puts the frames' SQL and Python in the footer.
	ShowCode bool `json:"show_code,omitempty"`
}

// ReportRequest is a React component to verify and package.
type ReportRequest struct {
	Appearance
	Code string `json:"code"`
	// Frames maps the names in load_dataframe calls to ids. Other names are taken as ids.
	Frames map[string]string `json:"frames,omitempty"`
}

// Report is a self-contained HTML file. Whoever has it has every row of the columns that it uses.
type Report struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	URL   string `json:"url"`
	// ExpiresAt is when URL stops working. Client.Report gives a new one.
	ExpiresAt time.Time `json:"expires_at"`
	// Frames are those whose data the file holds, with the columns that it holds. They have no Origin here.
	Frames []Frame `json:"frames"`
	// Warnings say what its charts combined or left out.
	Warnings []string `json:"warnings"`
	// Source is the component. Client.Report and GenerateReport give it.
	Source string `json:"source"`

	Size      int64     `json:"size"`
	CreatedAt time.Time `json:"created_at"`
	Theme     string    `json:"theme"`
	Locale    string    `json:"locale"`
	TimeZone  string    `json:"time_zone"`
	ShowCode  bool      `json:"show_code"`
}

// Diagnostic is one fault in a report's code.
type Diagnostic struct {
	Kind       string `json:"kind"`
	Message    string `json:"message"`
	Line       int    `json:"line"`
	Column     int    `json:"column"`
	Source     string `json:"source"`
	Suggestion string `json:"suggestion"`
}

// CreateReport verifies a component against its frames and stores the report.
// If the code is at fault, the error is a *Problem with Diagnostics.
func (c *Client) CreateReport(ctx context.Context, r ReportRequest) (*Report, error) {
	return call[Report](ctx, c, http.MethodPost, "/v1/reports", r)
}

// Report returns a stored report, with its source and a newly signed URL.
func (c *Client) Report(ctx context.Context, id string) (*Report, error) {
	return call[Report](ctx, c, http.MethodGet, "/v1/reports/"+url.PathEscape(id), nil)
}

// Reports lists all of the caller's reports.
func (c *Client) Reports(ctx context.Context) ([]Report, error) {
	list, err := c.ListReports(ctx, Page{})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// RefreshReport makes a new report of the same code, over its SQL run again under the same role.
func (c *Client) RefreshReport(ctx context.Context, id string) (*Report, error) {
	return call[Report](ctx, c, http.MethodPost, "/v1/reports/"+url.PathEscape(id)+"/refresh", nil)
}

// ExportReport returns a report drawn in a format, which is "pdf" or "png".
func (c *Client) ExportReport(ctx context.Context, id, format string) (io.ReadCloser, error) {
	return c.open(ctx, "/v1/reports/"+url.PathEscape(id)+"/export?format="+url.QueryEscape(format))
}

// DeleteReport removes a report.
func (c *Client) DeleteReport(ctx context.Context, id string) error {
	return c.do(ctx, http.MethodDelete, "/v1/reports/"+url.PathEscape(id), nil)
}
