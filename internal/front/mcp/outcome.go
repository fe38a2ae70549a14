package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"glovebox/internal/agent"
	"glovebox/internal/engine"
)

// An Outcome is what a tool did. It repeats the text, since some hosts show a
// model the structured result alone.
type Outcome struct {
	Text      string        `json:"text" doc:"For the model."`
	IsError   bool          `json:"is_error" doc:"The text says what the model should change."`
	Status    engine.Status `json:"status,omitempty" doc:"Of the code, if any ran."`
	ImageURL  string        `json:"image_url,omitempty" doc:"The first image."`
	ImageURLs []string      `json:"image_urls,omitempty"`
	Files     []link        `json:"files,omitempty"`
	Frames    []frameName   `json:"frames,omitempty"`
	ReportID  string        `json:"report_id,omitempty"`
	ReportURL string        `json:"report_url,omitempty"`
	Warnings  []string      `json:"warnings,omitempty" doc:"What the report's charts combined or left out."`
	Expires   time.Time     `json:"expires_at,omitzero" doc:"Of the images' and the report's URLs."`
	Saved     []string      `json:"saved,omitempty" doc:"The copies in the folder for charts and reports."`

	images []engine.Output
}

type link struct {
	Name    string    `json:"name"`
	URL     string    `json:"url"`
	Expires time.Time `json:"expires_at"`
}

type frameName struct {
	Name string `json:"name"`
	ID   string `json:"id"`
	Rows int64  `json:"rows"`
}

// maxLinksBytes keeps a hundred charts from filling a model's context with URLs.
const maxLinksBytes = 4000

// call runs a tool. An error is the service's own failure.
func (s *Server) call(ctx context.Context, w *agent.Workspace, tool agent.Tool, arguments json.RawMessage) (*Outcome, error) {
	result, err := tool.Call(ctx, w, arguments)
	if err != nil {
		return nil, err
	}
	o := &Outcome{Text: result.Text, IsError: result.Failed}
	for _, frame := range result.Frames {
		o.Frames = append(o.Frames, frameName{frame.Name, frame.ID, frame.Rows})
	}
	var notes []string
	saved := func(path string, err error) {
		if err != nil { // the URL is still good
			notes = append(notes, fmt.Sprintf("It could not be saved in %s: %v", s.options.OutDir, err))
		} else if path != "" {
			o.Saved, notes = append(o.Saved, path), append(notes, "Saved as "+path)
		}
	}
	if e := result.Execution; e != nil {
		if e.Undone {
			e.Files = nil
		}
		o.Status, o.images = e.Status, e.Images
		for _, image := range agent.Links(e.Images) {
			o.ImageURLs, notes = append(o.ImageURLs, image.URL), append(notes, "Image: "+image.URL)
			if o.ImageURL == "" {
				o.ImageURL, o.Expires = image.URL, image.Expires
			}
		}
		for _, file := range agent.Links(e.Files) {
			o.Files, notes = append(o.Files, link{file.Name, file.URL, file.Expires}), append(notes, file.Name+": "+file.URL)
		}
		for _, image := range e.Images {
			if image.SavedAs == "" {
				saved(s.saveOutput(ctx, "chart.png", image))
			}
		}
		for _, file := range e.Files {
			saved(s.saveOutput(ctx, file.Name, file))
		}
	}
	if r := result.Report; r != nil {
		o.ReportID, o.ReportURL, o.Expires, o.Warnings = r.ID, r.URL, r.Expires, r.Warnings
		saved(s.saveReport(ctx, w.Caller(), r))
	}
	if len(notes) > 0 {
		o.Text += "\n\n" + agent.Trim(strings.Join(notes, "\n"), maxLinksBytes)
	}
	return o, nil
}

func (s *Server) saveOutput(ctx context.Context, name string, output engine.Output) (string, error) {
	if s.options.OutDir == "" {
		return "", nil
	}
	content, err := output.Open(ctx)
	if err != nil {
		return "", err
	}
	defer content.Close()
	return s.save(name, content)
}
