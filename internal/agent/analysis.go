package agent

import (
	"context"
	"fmt"
	"path"
	"strings"

	"glovebox/internal/agent/markdown"
	"glovebox/internal/engine"
	"glovebox/internal/fault"
)

// Analysis is an answer with its evidence. Its lists are never nil.
type Analysis struct {
	Answer string    `json:"answer" doc:"Markdown, with no raw HTML and no images but its own charts."`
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

// Analyze has the model answer q in Markdown.
func (a *Agent) Analyze(ctx context.Context, q Question) (*Analysis, error) {
	g := &analysisGoal{
		Analysis: Analysis{Images: []Link{}, Files: []Link{}, Frames: []Frame{}, Code: []Snippet{}},
		charts:   map[string]string{},
	}
	var err error
	if g.Work, err = a.pursue(ctx, q, g); err != nil {
		return nil, err
	}
	return &g.Analysis, nil
}

// analysisGoal gathers the evidence, and is met by any answer in words.
type analysisGoal struct {
	Analysis
	// charts maps what the answer may call a chart to its URL.
	charts map[string]string
}

func (*analysisGoal) instructions(b briefing) string { return prompt("analysis", b) }

func (g *analysisGoal) observe(tool, input string, result *Result) {
	g.Frames = append(g.Frames, result.Frames...)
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
	for _, image := range result.Execution.Images {
		if image.ID == "" {
			continue
		}
		g.Images = append(g.Images, Links([]engine.Output{image})...)
		// A signed URL is too long for a model to copy.
		name := fmt.Sprintf("chart-%d", len(g.Images))
		g.charts[name] = image.URL
		if image.SavedAs != "" {
			g.charts[path.Base(image.SavedAs)] = image.URL
		}
		result.Text += fmt.Sprintf("\nTo show it in your answer, write ![what it shows](%s).", name)
	}
}

func (*analysisGoal) repairRequest(_ *Workspace, _, cause string) string {
	return prompt("repair", cause)
}

func (g *analysisGoal) accept(_ context.Context, _ *loop, answer string) (string, error) {
	g.Answer = markdown.Clean(answer, func(destination string) string { return g.charts[path.Base(destination)] })
	if g.Answer == "" {
		return "", fault.Invalid.Errorf("the answer is empty: write it in Markdown, without HTML")
	}
	// The charts' names mean nothing to the next question.
	return markdown.Clean(answer, func(string) string { return "" }), nil
}
