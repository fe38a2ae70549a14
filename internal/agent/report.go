package agent

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"glovebox/internal/agent/markdown"
	"glovebox/internal/fault"
	"glovebox/internal/report"
	"glovebox/internal/store"
)

// Report has the model answer q with a report. look gives its appearance.
// If the model needs to know more first, the error is a *QuestionBack.
func (a *Agent) Report(ctx context.Context, q Question, look report.Spec) (store.Report, Work, error) {
	// The model could do nothing about these.
	if err := look.CheckAppearance(); err != nil {
		return store.Report{}, Work{}, err
	}
	g := &reportGoal{spec: look, names: newAssetNames(q)}
	work, err := a.pursue(ctx, q, g)
	if err == nil && g.question != "" {
		err = fault.Invalid.Errorf("%w", &QuestionBack{g.question})
	}
	return g.report, work, err
}

// QuestionBack is the report agent's question to the asker. The Work that comes
// with it is whole, so the reply can be sent as a follow-up.
type QuestionBack struct {
	// Text is Markdown, cleaned like an analysis's answer.
	Text string
}

func (q *QuestionBack) Error() string {
	return "the model asks, before it writes the report: " + q.Text
}

// reportGoal is met by code that passes verification, or by a question back.
type reportGoal struct {
	spec     report.Spec
	report   store.Report
	question string
	names    *assetNames
	// frames has the workspace's, by name, as they were when the report was made.
	frames map[string]string
}

func (*reportGoal) instructions(b briefing) string {
	b.Guide = report.Guide()
	return prompt("report", b)
}

// observe notes the files, or a later analysis would link to their older versions.
func (g *reportGoal) observe(_, _ string, result *Result) {
	if result.Execution != nil {
		g.names.add(result.Execution)
	}
}

func (*reportGoal) preview(context.Context, *Workspace) func(string) string { return nil }

func (g *reportGoal) assets() map[string]string { return g.names.made }

// accept shows the model the warnings of its first sound report. It may then send another, which takes that one's place.
func (g *reportGoal) accept(ctx context.Context, l *loop, answer string) (history string, err error) {
	earlier := g.report
	if earlier.ID != "" && (!holdsCode(answer) || report.Extract(answer) == earlier.Source) {
		if !g.isOutdated(l.workspace) {
			return g.history(), nil
		}
		answer = g.history()
	}
	if asksBack(answer) {
		g.question = markdown.Clean(answer, func(string, bool) markdown.Target { return markdown.Target{} })
		if g.question != "" {
			return g.question, nil
		}
	}
	l.journal.begin(Step{Kind: KindVerify, Title: "Verify the report", Input: answer})
	g.spec.Code = answer
	frames := l.workspace.Frames()
	made, err := l.workspace.createReport(ctx, g.spec)
	if err != nil {
		l.journal.fail(err)
		return "", err
	}
	g.report, g.frames = made, frames
	l.journal.end(true, strings.Join(made.Warnings, "\n"))
	switch {
	case earlier.ID != "":
		_ = l.workspace.services.Store.DeleteReport(ctx, l.workspace.Caller(), earlier.ID) // at worst it stays in the list
	case len(made.Warnings) > 0:
		l.review = prompt("review", made.Warnings)
	}
	return g.history(), nil
}

// isOutdated reports whether a frame in the report has lost its name to another, as when the model mends a query and not the code.
func (g *reportGoal) isOutdated(w *Workspace) bool {
	for name, id := range w.Frames() {
		if was := g.frames[name]; was != id && slices.ContainsFunc(g.report.Frames, func(f store.ReportFrame) bool { return f.ID == was }) {
			return true
		}
	}
	return false
}

func (g *reportGoal) history() string { return "<code>\n" + g.report.Source + "\n</code>" }

func holdsCode(answer string) bool {
	return strings.Contains(answer, "load_dataframe") || strings.Contains(answer, "<code>")
}

// questionMark matches one that ends a sentence, and not one in a URL.
var questionMark = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\?($|[^\w.?])|[？؟]`) })

func asksBack(answer string) bool {
	isCode := holdsCode(answer) || strings.Contains(answer, "export default") || strings.Contains(answer, "</") || strings.Contains(answer, "/>")
	return !isCode && questionMark().MatchString(answer)
}

// repairRequest says again what the task is to a model that has lost sight of
// it. Small ones answer a tool's result by describing it, and a compiler's
// opinion of that prose only leads them further astray.
func (*reportGoal) repairRequest(w *Workspace, answer, cause string) string {
	if holdsCode(answer) {
		return prompt("repair", cause)
	}
	var frames []string
	for _, frame := range w.list() {
		frames = append(frames, heading(frame))
	}
	return prompt("no_report", Trim(paragraphs(frames...), maxTableBytes))
}

func (w *Workspace) createReport(ctx context.Context, spec report.Spec) (store.Report, error) {
	spec.Frames = w.Frames()
	return w.services.Reports.Create(ctx, w.Caller(), spec)
}

// CreateReport returns the tool through which another agent hands in a report.
// The report agent needs none, since its answer is the report.
func CreateReport() Tool {
	type arguments struct {
		Code     string `json:"code" jsonschema:"The report: one React component, in JSX."`
		TimeZone string `json:"time_zone,omitempty" jsonschema:"The zone in which it shows times, such as Europe/Berlin. The default is UTC."`
	}
	description, rest := splitDescription(prompt("create_report", briefing{Guide: report.Guide()}))
	tool := NewTool("create_report", description, func(ctx context.Context, w *Workspace, a arguments) (Result, error) {
		made, err := w.createReport(ctx, report.Spec{Code: a.Code, TimeZone: a.TimeZone})
		if err != nil {
			return Result{}, err
		}
		text := fmt.Sprintf("The report is ready: %s\n%s", made.URL, report.Notice(made))
		if len(made.Warnings) > 0 {
			text += "\n\nWarnings. If one is not what you meant, mend the report and call again:\n- " + strings.Join(made.Warnings, "\n- ")
		}
		return Result{Text: text, Report: &made}, nil
	})
	code := tool.schema.Properties["code"]
	code.Description = paragraphs(code.Description, rest)
	tool.Parameters = mustMarshal(tool.schema)
	return tool
}
