package report

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"slices"
	"sync"

	"glovebox/internal/store"
	"glovebox/web"
)

//go:embed page.html
var pageSource string

var pageTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Parse(pageSource))
})

// page is what page.html is filled with.
type page struct {
	Title, Theme, Policy string
	Styles               template.CSS
	Script, Contents     template.JS
	Data                 map[string]template.JS
	Sources              []source
	// TimeZone is empty unless the file has times.
	TimeZone string
}

// save packages the verified report and stores it.
func (d *draft) save(ctx context.Context) (store.Report, error) {
	html, err := d.html()
	if err != nil {
		return store.Report{}, err
	}
	report := store.Report{
		Title: d.title, Theme: d.spec.Theme, Locale: d.spec.Locale, TimeZone: d.spec.TimeZone, Scope: d.scope,
		ShowCode: d.spec.ShowCode, Provenance: !d.spec.HideProvenance, TitleGiven: d.spec.Title != "", Warnings: d.warnings,
		Source: d.source, Compiled: d.inspection.Program,
	}
	for _, frame := range d.frames {
		report.Frames = append(report.Frames, store.ReportFrame{
			Name: frame.Names[0], Aliases: frame.Names[1:], ID: frame.ID, Description: frame.Description,
			Rows: frame.Rows, Columns: frame.kept.Columns,
		})
	}
	return d.store.PutReport(ctx, d.caller, report, html)
}

//nolint:gosec // What is marked safe is our own bundles.
func (d *draft) html() (*bytes.Buffer, error) {
	files := d.bundles.files
	if !slices.Contains(web.FrameScripts, d.inspection.Bundle) {
		return nil, fmt.Errorf("the inspection named the unknown bundle %.40q", d.inspection.Bundle)
	}
	script := files[d.inspection.Bundle] + "glovebox.start(" + d.inspection.Program + ");"

	p := page{
		Title: d.title, Theme: d.spec.Theme, Policy: filePolicy(files[web.ShellScript], files[web.BootScript], script),
		Styles: template.CSS(files[web.ShellStyles]), Script: template.JS(files[web.ShellScript]), Data: map[string]template.JS{},
		Sources: d.sources(),
	}
	slots := map[string]string{}
	for _, frame := range d.frames {
		data, err := encodeInert(frame.kept)
		if err != nil {
			return nil, err
		}
		p.Data[frame.Slot] = data
		if slices.ContainsFunc(frame.kept.Columns, func(c store.Column) bool { return c.Type == "datetime" }) {
			p.TimeZone = d.spec.TimeZone
		}
		for _, name := range frame.Names {
			slots[name] = frame.Slot
		}
	}

	var document, html bytes.Buffer
	err := pageTemplates().ExecuteTemplate(&document, "frame", template.JS(files[web.BootScript]))
	if err != nil {
		return nil, err
	}
	if p.Contents, err = encodeInert(map[string]any{
		"document": document.String(), "script": script, "styles": files[web.FrameStyles] + d.inspection.Styles,
		"icons": d.inspection.Icons, "frames": slots, "theme": d.spec.Theme, "locale": d.spec.Locale, "timeZone": d.spec.TimeZone,
	}); err != nil {
		return nil, err
	}
	return &html, pageTemplates().Execute(&html, p)
}

// encodeInert returns JSON that is safe inside a script element. In JSON, "<" occurs only in strings, where its escape means the same.
func encodeInert(value any) (template.JS, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return template.JS(bytes.ReplaceAll(encoded.Bytes(), []byte("<"), []byte(`\u003c`))), err //nolint:gosec // it has no "<"
}
