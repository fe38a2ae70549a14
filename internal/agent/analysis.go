package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"glovebox/internal/agent/markdown"
	"glovebox/internal/fault"
)

// Analysis is an answer with its evidence. Its lists are never nil.
type Analysis struct {
	Answer string    `json:"answer" doc:"Markdown in which HTML is escaped. Images but the conversation's own, and links that run code or lead nowhere, are reduced to text."`
	Images []Link    `json:"images"`
	Files  []Link    `json:"files"`
	Frames []Frame   `json:"frames" doc:"Those made on the way to this answer."`
	Code   []Snippet `json:"code" doc:"The SQL, Python and commands that ran without error, in order."`
	Work
}

// Snippet is a piece of code that an analysis ran.
type Snippet struct {
	Language string `json:"language" enum:"sql,python,bash"`
	Code     string `json:"code"`
}

// Analyze has the model answer q in Markdown. With an error, the Analysis has the evidence so far.
func (a *Agent) Analyze(ctx context.Context, q Question) (*Analysis, error) {
	g := &analysisGoal{
		Analysis: Analysis{Images: []Link{}, Files: []Link{}, Frames: []Frame{}, Code: []Snippet{}},
		names:    newAssetNames(q),
	}
	var err error
	g.Work, err = a.pursue(ctx, q, g)
	return &g.Analysis, err
}

// analysisGoal gathers the evidence, and is met by any answer in words.
type analysisGoal struct {
	Analysis
	names *assetNames
}

func (*analysisGoal) instructions(b briefing) string { return prompt("analysis", b) }

func (g *analysisGoal) observe(tool, input string, result *Result) {
	for _, frame := range result.Frames {
		g.Frames = append(slices.DeleteFunc(g.Frames, func(corrected Frame) bool { return corrected.Name == frame.Name }), frame)
	}
	var charts []string
	if result.Execution != nil {
		// A cell that failed may have written a file first, to which the answer can link.
		charts = g.names.add(result.Execution)
	}
	if result.Failed {
		return
	}
	if language, runsCode := strings.CutPrefix(tool, "execute_"); runsCode {
		g.Code = append(g.Code, Snippet{language, input})
	}
	if result.Execution == nil {
		return
	}
	g.Files = append(g.Files, Links(result.Execution.Files)...)
	g.Images = append(g.Images, Links(result.Execution.Images)...)
	for _, name := range charts {
		result.Text += fmt.Sprintf("\nTo show it in your answer, write ![what it shows](%s).", name)
	}
}

func (*analysisGoal) repairRequest(_ *Workspace, _, cause string) string {
	return prompt("repair", cause)
}

func (g *analysisGoal) assets() map[string]string { return g.names.made }

func (g *analysisGoal) preview(ctx context.Context, w *Workspace) func(string) string {
	return func(text string) string {
		return markdown.Clean(text, func(destination string, image bool) markdown.Target {
			link, _ := g.names.resolve(ctx, w, destination, image) // accept reports a failure that lasts
			return markdown.Target{URL: link.URL, Image: link.isImage()}
		})
	}
}

func (g *analysisGoal) accept(ctx context.Context, l *loop, answer string) (history string, err error) {
	resolve := func(destination string, image bool) Link {
		link, failure := g.names.resolve(ctx, l.workspace, destination, image)
		err = cmp.Or(err, failure)
		return link
	}
	g.Answer = markdown.Clean(answer, func(destination string, image bool) markdown.Target {
		link := resolve(destination, image)
		if link.URL != "" {
			g.cite(link, image && link.isImage())
		}
		return markdown.Target{URL: link.URL, Image: link.isImage()}
	})
	if err != nil {
		return "", err
	}
	if g.Answer == "" {
		return "", fault.Invalid.Errorf("the answer is empty: write it in Markdown, without HTML")
	}
	l.draft.show(g.Answer)
	// The history keeps the model's own names, which it can use again.
	return markdown.Clean(answer, func(destination string, image bool) markdown.Target {
		if link := resolve(destination, image); link.URL != "" {
			return markdown.Target{URL: destination, Image: link.isImage()}
		}
		return markdown.Target{}
	}), nil
}

// cite adds an earlier chart or file to the evidence.
func (g *analysisGoal) cite(link Link, shown bool) {
	list := &g.Files
	if shown {
		list = &g.Images
	}
	if !slices.Contains(g.Images, link) && !slices.Contains(*list, link) {
		*list = append(*list, link)
	}
}
