package client_test

import (
	"net/http"
	"strings"
	"testing"

	"glovebox/client"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/modeltest"
)

const total = `export default () => <h1>Total {load_dataframe("df_1")[0].total}</h1>`

func TestDatasourcesReportsAndAgents(t *testing.T) {
	const sql = "select sum(amount) as total from sales"
	c, ctx := connect(t), t.Context()

	t.Run("a report from a query", func(t *testing.T) {
		frame := testkit.Must(c.Query(ctx, "shop", client.Query{SQL: sql}))
		request := client.ReportRequest{Code: total}
		_, err := c.CreateReport(ctx, request)
		if problem := wantProblem(t, err, http.StatusUnprocessableEntity, "df_1"); len(problem.Diagnostics) != 1 || problem.Diagnostics[0].Line != 1 {
			t.Errorf("the diagnostics are %+v", problem.Diagnostics)
		}
		request.Frames = map[string]string{"df_1": frame.ID}
		made := testkit.Must(c.CreateReport(ctx, request))
		if stored := testkit.Must(c.Report(ctx, made.ID)); stored.Source != total || !strings.Contains(readAll(c.Download(ctx, stored.URL)), "Total 6") {
			t.Errorf("the report is %+v", stored)
		}
		listed := testkit.Must(c.Reports(ctx))
		if err := c.DeleteReport(ctx, made.ID); err != nil || len(listed) != 1 || len(testkit.Must(c.Reports(ctx))) != 0 {
			t.Errorf("listed %v, then %v", listed, err)
		}
	})

	t.Run("a report, then a follow-up analysis", func(t *testing.T) {
		model.Script("How much?", modeltest.Use(modeltest.SQL(sql)), modeltest.Say(total))
		model.Script("And half?", modeltest.Use(modeltest.Python("print(load_dataframe('df_1').total[0] / 2)")), modeltest.Say("Three."))
		var kinds []string
		report := testkit.Must(c.GenerateReport(ctx, client.Question{
			Text: "How much?", Datasource: "shop",
			OnStep: func(step client.Step) { kinds = append(kinds, step.Kind) },
		}, client.Appearance{Theme: "dark"}))
		if report.Title != "Total 6" || strings.Join(kinds, " ") != "model model tool tool model model verify verify" {
			t.Fatalf("after %v: %+v", kinds, report)
		}
		analysis := testkit.Must(c.Analyze(ctx, client.Question{Text: "And half?", Conversation: report.FollowUp}))
		if analysis.Answer != "Three." || analysis.Steps[1].Output != "3.0" || len(analysis.FollowUp.History) != 4 {
			t.Errorf("got %+v", analysis)
		}
	})

	t.Run("a question back, then streamed text", func(t *testing.T) {
		model.Script("Sales?", modeltest.Say("Which year?"))
		model.Script("2024", modeltest.CutOff("They fell"), modeltest.Say("They rose."))
		_, err := c.GenerateReport(ctx, client.Question{Text: "Sales?"}, client.Appearance{})
		asked := wantProblem(t, err, http.StatusUnprocessableEntity, "Which year?")
		var written string
		analysis := testkit.Must(c.Analyze(ctx, client.Question{Text: "2024", Conversation: asked.FollowUp, OnText: func(text string) { written = text }}))
		if asked.Question != "Which year?" || written != "They rose." || len(analysis.FollowUp.History) != 4 {
			t.Errorf("%+v, then %q", asked, written)
		}
	})

	t.Run("an error in a stream", func(t *testing.T) {
		model.Script("Who?", modeltest.Refuse(http.StatusUnauthorized, "no key"))
		_, err := c.Analyze(ctx, client.Question{Text: "Who?", OnStep: func(client.Step) {}})
		wantProblem(t, err, http.StatusServiceUnavailable, "no key")
	})
}
