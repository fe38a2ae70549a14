package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"glovebox/internal/report"
	"glovebox/internal/server"
	"glovebox/internal/store"
)

type reportCommand struct {
	Render reportRenderCommand `cmd:"" help:"Verify a JSX report and package it with its data as one HTML file."`
	Ask    reportAskCommand    `cmd:"" help:"Have a model answer a question about your data with a report."`
}

// reportFlags say how a report looks, and where it goes.
type reportFlags struct {
	Out        string `required:"" help:"The HTML file to write." placeholder:"FILE.html"`
	Title      string `help:"The file's title (default: the report's first heading)." placeholder:"TEXT"`
	Theme      string `help:"auto, light or dark." placeholder:"THEME"`
	Locale     string `help:"The locale of numbers and dates, such as de-DE (default: the reader's own)." placeholder:"TAG"`
	Provenance bool   `help:"Show where each frame came from." default:"true" negatable:""`
}

func (f *reportFlags) spec() report.Spec {
	return report.Spec{Title: f.Title, Theme: f.Theme, Locale: f.Locale, HideProvenance: !f.Provenance}
}

// check finds, before any work is done, what would stop the report from being saved or would lose an input.
func (f *reportFlags) check(inputs ...string) error {
	if out, err := os.Stat(f.Out); err == nil {
		if out.IsDir() {
			return fmt.Errorf("--out %s is a directory; name the HTML file", f.Out)
		}
		for _, path := range inputs {
			if input, err := os.Stat(path); err == nil && os.SameFile(input, out) {
				return fmt.Errorf("--out would overwrite the input %s", path)
			}
		}
	}
	return report.CheckAppearance(f.Theme, f.Locale)
}

func (f *reportFlags) save(ctx context.Context, services *server.Services, made store.Report) error {
	content, err := services.Store.OpenReport(ctx, localUser, made.ID)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := os.MkdirAll(filepath.Dir(f.Out), 0o755); err != nil {
		return err
	}
	file, err := os.Create(f.Out)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	notef("saved %s (%.1f MB). Whoever has the file has every row of its frames.", f.Out, float64(made.Size)/1e6)
	return nil
}
