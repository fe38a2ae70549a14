package store

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"
)

const reportFileName = "report.html"

// Report describes a self-contained HTML file, and the code that it was made from.
type Report struct {
	ID       string        `json:"id"`
	URL      string        `json:"url" doc:"Newly signed. It needs no key."`
	Expires  time.Time     `json:"expires_at" doc:"Of the URL."`
	Title    string        `json:"title,omitempty"`
	Theme    string        `json:"theme,omitempty"`
	Locale   string        `json:"locale,omitempty"`
	TimeZone string        `json:"time_zone,omitempty"`
	ShowCode bool          `json:"show_code"`
	Frames   []ReportFrame `json:"frames" doc:"The frames whose data the file holds."`
	Warnings []string      `json:"warnings" doc:"What its charts combined or left out."`
	Size     int64         `json:"size" doc:"Of the HTML file, in bytes."`
	Created  time.Time     `json:"created_at"`
	Source   string        `json:"source,omitempty" doc:"Left out of lists."`
	Compiled string        `json:"compiled_code,omitempty" doc:"Left out of lists."`
	// Scope is that of its frames.
	Scope Scope `json:"-"`
	// Provenance and TitleGiven say how the report was asked for, so that it can be made again.
	Provenance bool `json:"-"`
	TitleGiven bool `json:"-"`
}

// ReportFrame is a frame in a report, under the name by which the code loads it.
type ReportFrame struct {
	Name        string   `json:"name"`
	ID          string   `json:"id"`
	Description string   `json:"description"`
	Rows        int64    `json:"rows"`
	Columns     []Column `json:"columns" doc:"Those in the file."`
	Aliases     []string `json:"aliases,omitempty" doc:"Other names by which the code loads it."`
}

// reportHeader precedes the source, the compiled code and the HTML, in that order.
type reportHeader struct {
	Title         string        `json:"title,omitempty"`
	Theme         string        `json:"theme,omitempty"`
	Locale        string        `json:"locale,omitempty"`
	Frames        []ReportFrame `json:"frames"`
	TimeZone      string        `json:"time_zone,omitempty"`
	ShowCode      bool          `json:"show_code,omitempty"`
	Provenance    bool          `json:"provenance,omitempty"`
	TitleGiven    bool          `json:"title_given,omitempty"`
	Warnings      []string      `json:"warnings,omitempty"`
	SourceBytes   int           `json:"source_bytes"`
	CompiledBytes int           `json:"compiled_bytes"`
}

func (h *reportHeader) codeBytes() int64 { return int64(h.SourceBytes + h.CompiledBytes) }

// PutReport stores a report until it is deleted. It fills in ID, URL,
// Expires, Size and Created. A report without a Scope takes c's.
func (s *Store) PutReport(ctx context.Context, c Caller, report Report, html io.Reader) (Report, error) {
	h := s.newHeader(reportKind, c.Owner, cmp.Or(report.Scope, c.Scope))
	h.Report = &reportHeader{
		Title: report.Title, Theme: report.Theme, Locale: report.Locale, Frames: append([]ReportFrame{}, report.Frames...),
		TimeZone: report.TimeZone, ShowCode: report.ShowCode, Provenance: report.Provenance, TitleGiven: report.TitleGiven,
		Warnings: report.Warnings, SourceBytes: len(report.Source), CompiledBytes: len(report.Compiled),
	}
	r, err := s.put(ctx, h, io.MultiReader(strings.NewReader(report.Source), strings.NewReader(report.Compiled), html))
	if err != nil {
		return Report{}, err
	}
	stored := s.describeReport(ctx, r)
	stored.Source, stored.Compiled = report.Source, report.Compiled
	return stored, nil
}

// Report returns a report with its code and a newly signed URL.
func (s *Store) Report(ctx context.Context, c Caller, id string) (Report, error) {
	r, err := s.open(ctx, c, reportKind, id)
	if err != nil {
		return Report{}, err
	}
	defer r.close()
	if _, err := r.object.Seek(r.bodyStart, io.SeekStart); err != nil {
		return Report{}, err
	}
	var code strings.Builder
	if _, err := io.CopyN(&code, r.object, r.Report.codeBytes()); err != nil {
		return Report{}, fmt.Errorf("reading the code of %s: %w", id, err)
	}
	report := s.describeReport(ctx, r)
	report.Source, report.Compiled = code.String()[:r.Report.SourceBytes], code.String()[r.Report.SourceBytes:]
	return report, nil
}

// Reports is Frames for reports, which come without their code.
func (s *Store) Reports(ctx context.Context, c Caller, page Page, visit func(Report) error) (string, error) {
	return s.list(ctx, c, reportKind, page, func(r *record) error { return visit(s.describeReport(ctx, r)) })
}

// OpenReport opens a report's HTML.
func (s *Store) OpenReport(ctx context.Context, c Caller, id string) (*Content, error) {
	r, err := s.open(ctx, c, reportKind, id)
	if err != nil {
		return nil, err
	}
	return r.content()
}

// DeleteReport removes a report, but not its frames. Its URLs stop working.
func (s *Store) DeleteReport(ctx context.Context, c Caller, id string) error {
	return s.remove(ctx, c, reportKind, id)
}

func (s *Store) describeReport(ctx context.Context, r *record) Report {
	url, expires := s.signedURL(ctx, r, reportFileName)
	return Report{
		ID: r.ID, URL: url, Expires: expires,
		Title: r.Report.Title, Theme: r.Report.Theme, Locale: r.Report.Locale, Frames: r.Report.Frames,
		TimeZone: r.Report.TimeZone, ShowCode: r.Report.ShowCode, Provenance: r.Report.Provenance, TitleGiven: r.Report.TitleGiven,
		Warnings: append([]string{}, r.Report.Warnings...),
		Size:     r.bodySize - r.Report.codeBytes(), Created: r.Created, Scope: r.Scope,
	}
}
