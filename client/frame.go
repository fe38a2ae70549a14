package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
)

// Frame describes a stored, immutable table.
type Frame struct {
	ID string `json:"id"`
	// Name is the short name by which code can load the frame, where it has one.
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Rows        int64    `json:"rows"`
	Columns     []Column `json:"columns"`
	Origin      Origin   `json:"origin"`
}

// Column is a column of a frame.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Origin says where a frame came from.
type Origin struct {
	Kind string `json:"kind"` // file, sql or code
	Name string `json:"name"` // the file and sheet, or the datasource
	Text string `json:"text"` // the SQL or the code
}

// ImportOptions settle what a file leaves ambiguous. Zero values are detected.
type ImportOptions struct {
	Sheet     string
	HeaderRow *int
	Encoding  string
	Separator string
	Decimal   string
	DayFirst  *bool
}

// Import is what a file held: a frame for each sheet.
type Import struct {
	Frames []Frame `json:"frames"`
	// Warnings name what may have been misread, and the option that settles it.
	Warnings []string `json:"warnings"`
}

// ImportFile streams a CSV, TSV, Excel, JSON, Parquet or Arrow file to the
// server, which stores it as frames.
func (c *Client) ImportFile(ctx context.Context, filename string, content io.Reader, o ImportOptions) (*Import, error) {
	query := url.Values{"name": {filename}}
	for option, value := range map[string]string{
		"sheet": o.Sheet, "encoding": o.Encoding, "separator": o.Separator, "decimal": o.Decimal,
	} {
		if value != "" {
			query.Set(option, value)
		}
	}
	if o.HeaderRow != nil {
		query.Set("header_row", strconv.Itoa(*o.HeaderRow))
	}
	if o.DayFirst != nil {
		query.Set("dayfirst", strconv.FormatBool(*o.DayFirst))
	}
	return call[Import](ctx, c, http.MethodPost, "/v1/frames?"+query.Encode(), content)
}

// Format is a form in which a frame can be read.
type Format string

// The formats. JSON is a list of records, and Arrow is an IPC file.
const (
	JSON    Format = "json"
	CSV     Format = "csv"
	Arrow   Format = "arrow"
	Parquet Format = "parquet"
)

// OpenFrame streams a frame's data.
func (c *Client) OpenFrame(ctx context.Context, id string, format Format) (io.ReadCloser, error) {
	return c.open(ctx, "/v1/frames/"+url.PathEscape(id)+"?format="+url.QueryEscape(string(format)))
}

// DeleteFrame removes a frame.
func (c *Client) DeleteFrame(ctx context.Context, id string) error {
	return c.do(ctx, http.MethodDelete, "/v1/frames/"+url.PathEscape(id), nil)
}

// Query is one read-only SQL statement.
type Query struct {
	SQL string `json:"sql"`
	// Role and its Variables decide which tables, columns and rows exist.
	Role      string         `json:"role,omitempty"`
	Variables map[string]any `json:"variables,omitempty"`
}

// Query runs SQL on one of the server's datasources, and stores the result.
func (c *Client) Query(ctx context.Context, datasource string, q Query) (*Frame, error) {
	return call[Frame](ctx, c, http.MethodPost, "/v1/datasources/"+url.PathEscape(datasource)+"/query", q)
}
