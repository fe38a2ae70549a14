package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"glovebox/internal/config"
	"glovebox/internal/report"
	"glovebox/internal/server"
	"glovebox/internal/store"
)

type reportCommand struct {
	Render reportRenderCommand `cmd:"" help:"Verify a JSX report and package it with its data as one HTML file, or draw it as a PDF or a PNG."`
	Ask    reportAskCommand    `cmd:"" help:"Have a model answer a question about your data with a report."`
}

// reportFlags say how a report looks, and where it goes.
type reportFlags struct {
	Out        string `required:"" help:"The file to write: HTML, or by its extension a PDF or a PNG." placeholder:"FILE.html"`
	Title      string `help:"The file's title (default: the report's first heading)." placeholder:"TEXT"`
	Theme      string `help:"auto, light or dark." placeholder:"THEME"`
	Locale     string `help:"The locale of numbers and dates, such as de-DE (default: the reader's own)." placeholder:"TAG"`
	Provenance bool   `help:"Show where each frame came from." default:"true" negatable:""`
	TimeZone   string `help:"The zone in which every reader sees dates, such as Europe/Berlin (default: UTC)." placeholder:"ZONE"`
	ShowCode   bool   `help:"Put the frames' SQL and Python in the footer."`
}

func (f *reportFlags) spec() report.Spec {
	return report.Spec{
		Title: f.Title, Theme: f.Theme, Locale: f.Locale, TimeZone: f.TimeZone, HideProvenance: !f.Provenance, ShowCode: f.ShowCode,
	}
}

// check finds, before any work is done, what would stop the report from being saved or would lose an input.
func (f *reportFlags) check(inputs ...string) error {
	if out, err := os.Stat(f.Out); err == nil {
		if out.IsDir() {
			return fmt.Errorf("--out %s is a directory; name the file", f.Out)
		}
		for _, path := range inputs {
			if input, err := os.Stat(path); err == nil && os.SameFile(input, out) {
				return fmt.Errorf("--out would overwrite the input %s", path)
			}
		}
	}
	return f.spec().CheckAppearance()
}

// format returns what --out asks to be exported. Any other extension gets the HTML.
func (f *reportFlags) format() (format report.Format, exported bool) {
	format, err := report.FormatNamed(strings.ToLower(strings.TrimPrefix(filepath.Ext(f.Out), ".")))
	return format, err == nil
}

// checkExport spares a model's work that could not then be saved.
func (f *reportFlags) checkExport(cfg *config.Config) error {
	if _, exported := f.format(); !exported {
		return nil
	}
	_, err := report.FindChromium(cfg.Reports.Chromium)
	return err
}

func (f *reportFlags) content(ctx context.Context, services *server.Services, id string) ([]byte, error) {
	if format, exported := f.format(); exported {
		return services.Reports.Export(ctx, localUser, id, format)
	}
	html, err := services.Store.OpenReport(ctx, localUser, id)
	if err != nil {
		return nil, err
	}
	defer html.Close()
	return io.ReadAll(html)
}

func (f *reportFlags) save(ctx context.Context, services *server.Services, made store.Report) error {
	content, err := f.content(ctx, services, made.ID)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(f.Out), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(f.Out, content, 0o666); err != nil { //nolint:gosec // the umask decides, as for any document
		return err
	}
	for _, warning := range made.Warnings {
		notef("warning: %s", warning)
	}
	saved := fmt.Sprintf("saved %s (%.1f MB).", f.Out, float64(len(content))/1e6)
	if _, exported := f.format(); !exported {
		saved += " " + report.Notice(made)
	}
	notef("%s", saved)
	return nil
}
