package agent

import (
	"context"
	"fmt"
	"strings"

	"glovebox/internal/report"
	"glovebox/internal/store"
)

// Report has the model answer q with a report. look gives its theme, locale and provenance.
func (a *Agent) Report(ctx context.Context, q Question, look report.Spec) (store.Report, Work, error) {
	// The model could do nothing about these.
	if err := report.CheckAppearance(look.Theme, look.Locale); err != nil {
		return store.Report{}, Work{}, err
	}
	g := &reportGoal{spec: look}
	work, err := a.pursue(ctx, q, g)
	return g.report, work, err
}

// reportGoal is met by code that passes verification.
type reportGoal struct {
	spec   report.Spec
	report store.Report
}

func (*reportGoal) instructions(b briefing) string {
	b.Guide = report.Guide()
	return prompt("report", b)
}

func (*reportGoal) observe(string, string, *Result) {}

func (g *reportGoal) accept(ctx context.Context, l *loop, answer string) (history string, err error) {
	l.journal.begin(Step{Kind: KindVerify, Title: "Verify the report", Input: answer})
	g.spec.Code = answer
	if g.report, err = l.workspace.createReport(ctx, g.spec); err != nil {
		l.journal.fail(err)
		return "", err
	}
	l.journal.end(true, "")
	return "<code>\n" + g.report.Source + "\n</code>", nil
}

// repairRequest says again what the task is to a model that has lost sight of
// it. Small ones answer a tool's result by describing it, and a compiler's
// opinion of that prose only leads them further astray.
func (*reportGoal) repairRequest(w *Workspace, answer, cause string) string {
	if strings.Contains(answer, "load_dataframe") || strings.Contains(answer, "<code>") {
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
		Code string `json:"code" jsonschema:"The report: one React component, in JSX."`
	}
	description := prompt("create_report", briefing{Guide: report.Guide()})
	return NewTool("create_report", description, func(ctx context.Context, w *Workspace, a arguments) (Result, error) {
		made, err := w.createReport(ctx, report.Spec{Code: a.Code})
		if err != nil {
			return Result{}, err
		}
		return Result{Text: fmt.Sprintf("The report is ready: %s\n%s", made.URL, report.Notice), Report: &made}, nil
	})
}
