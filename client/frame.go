package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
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
	// Notes say what the importer decided or left out, here or in the frames that this one was made from.
	Notes     []string  `json:"notes"`
	CreatedAt time.Time `json:"created_at"`
	// AsOf, in the result of a Query, is when its data was read from the source.
	AsOf time.Time `json:"as_of"`
	// Aliases, in a Report, are its other names.
	Aliases []string `json:"aliases"`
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
	YearFirst *bool
	Century   *int
	Swapped   *bool
	Multiline *bool
	Totals    string
	Locale    string
	// Description is for the frames.
	Description string
	// Choices are taken from the Problems that earlier attempts gave.
	Choices []Choice
}

// Choice is one reading of an ambiguous file.
type Choice struct {
	Option  string `json:"option"`
	Value   string `json:"value"`
	Example string `json:"example"`
}

// Import is what a file held: a frame for each sheet.
type Import struct {
	Frames []Frame `json:"frames"`
	// Warnings are the notes of all the frames.
	Warnings []string `json:"warnings"`
}

// ImportFile streams a CSV, TSV, Excel, JSON, Parquet or Arrow file to the
// server, which stores it as frames. An ambiguous file gives a Problem with Choices.
func (c *Client) ImportFile(ctx context.Context, filename string, content io.Reader, o ImportOptions) (*Import, error) {
	query := o.query()
	query.Set("name", filename)
	return call[Import](ctx, c, http.MethodPost, "/v1/frames?"+query.Encode(), content)
}

func (o ImportOptions) query() url.Values {
	query := url.Values{}
	for option, value := range map[string]string{
		"sheet": o.Sheet, "encoding": o.Encoding, "separator": o.Separator, "decimal": o.Decimal,
		"totals": o.Totals, "locale": o.Locale, "description": o.Description,
	} {
		if value != "" {
			query.Set(option, value)
		}
	}
	for option, value := range map[string]*int{"header_row": o.HeaderRow, "century": o.Century} {
		if value != nil {
			query.Set(option, strconv.Itoa(*value))
		}
	}
	for option, value := range map[string]*bool{"dayfirst": o.DayFirst, "yearfirst": o.YearFirst, "swapped": o.Swapped, "multiline": o.Multiline} {
		if value != nil {
			query.Set(option, strconv.FormatBool(*value))
		}
	}
	for _, choice := range o.Choices {
		query.Set(choice.Option, choice.Value)
	}
	return query
}

// Format is a form in which a frame can be read.
type Format string

// The formats. JSON is a list of records, and Arrow is an IPC file.
const (
	JSON    Format = "json"
	CSV     Format = "csv"
	XLSX    Format = "xlsx"
	Arrow   Format = "arrow"
	Parquet Format = "parquet"
)

// OpenFrame streams a frame's data.
func (c *Client) OpenFrame(ctx context.Context, id string, format Format) (io.ReadCloser, error) {
	return c.OpenRows(ctx, id, format, 0, 0)
}

// OpenRows streams count rows of a frame, or with zero all of them, after skipping offset.
func (c *Client) OpenRows(ctx context.Context, id string, format Format, offset, count int) (io.ReadCloser, error) {
	query := url.Values{"format": {string(format)}}
	for name, value := range map[string]int{"offset": offset, "max_rows": count} {
		if value != 0 {
			query.Set(name, strconv.Itoa(value))
		}
	}
	return c.open(ctx, "/v1/frames/"+url.PathEscape(id)+"?"+query.Encode())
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
	// Frames are stored frames that the SQL may use as tables, by name.
	Frames map[string]string `json:"frames,omitempty"`
	// Description is for the resulting frame.
	Description string `json:"description,omitempty"`
}

// Query runs SQL on one of the server's datasources, and stores the result.
func (c *Client) Query(ctx context.Context, datasource string, q Query) (*Frame, error) {
	return call[Frame](ctx, c, http.MethodPost, "/v1/datasources/"+url.PathEscape(datasource)+"/query", q)
}
