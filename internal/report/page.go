package report

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"glovebox/internal/store"
	"glovebox/web"
)

//go:embed page.html
var pageSource string

var pageTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{"count": groupDigits}).Parse(pageSource))
})

// page is what page.html is filled with.
type page struct {
	Title, Theme, Policy string
	Styles               template.CSS
	Script, Contents     template.JS
	Data                 map[string]template.JS
	// Sources is empty if provenance is off.
	Sources []loadedFrame
}

// save packages the verified report and stores it.
func (d *draft) save(ctx context.Context) (store.Report, error) {
	html, err := d.html()
	if err != nil {
		return store.Report{}, err
	}
	report := store.Report{
		Title: d.title, Theme: d.spec.Theme, Locale: d.spec.Locale, Scope: d.scope,
		Source: d.source, Compiled: d.inspection.Program,
	}
	for _, frame := range d.frames {
		report.Frames = append(report.Frames, store.ReportFrame{
			Name: frame.Names[0], ID: frame.ID, Description: frame.Description, Rows: frame.Rows, Columns: frame.Columns,
		})
	}
	return d.store.PutReport(ctx, d.caller, report, html)
}

//nolint:gosec // What is marked safe is our own bundles, and JSON with no "<" in it.
func (d *draft) html() (*bytes.Buffer, error) {
	files := d.bundles.files
	if !slices.Contains(web.FrameScripts, d.inspection.Bundle) {
		return nil, fmt.Errorf("the inspection named the unknown bundle %.40q", d.inspection.Bundle)
	}
	script := files[d.inspection.Bundle] + "glovebox.start(" + d.inspection.Program + ");"

	p := page{
		Title: d.title, Theme: d.spec.Theme, Policy: filePolicy(files[web.ShellScript], files[web.BootScript], script),
		Styles: template.CSS(files[web.ShellStyles]), Script: template.JS(files[web.ShellScript]), Data: map[string]template.JS{},
	}
	if !d.spec.HideProvenance {
		p.Sources = d.frames
	}
	slots := map[string]string{}
	for _, frame := range d.frames {
		data, err := os.ReadFile(filepath.Join(d.dataDir, frame.Slot))
		if err != nil {
			return nil, err
		}
		p.Data[frame.Slot] = template.JS(inert(data))
		for _, name := range frame.Names {
			slots[name] = frame.Slot
		}
	}

	var document, contents, html bytes.Buffer
	if err := pageTemplates().ExecuteTemplate(&document, "frame", template.JS(files[web.BootScript])); err != nil {
		return nil, err
	}
	encoder := json.NewEncoder(&contents)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(map[string]any{
		"document": document.String(), "script": script, "styles": files[web.FrameStyles] + d.inspection.Styles,
		"icons": d.inspection.Icons, "frames": slots, "theme": d.spec.Theme, "locale": d.spec.Locale,
	}); err != nil {
		return nil, err
	}
	p.Contents = template.JS(inert(contents.Bytes()))
	return &html, pageTemplates().Execute(&html, p)
}

// inert makes JSON safe inside a script element. In JSON, "<" occurs only in strings, where its escape means the same.
func inert(encoded []byte) []byte {
	return bytes.ReplaceAll(encoded, []byte("<"), []byte(`\u003c`))
}

func groupDigits(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}
