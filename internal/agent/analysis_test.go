package agent_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"glovebox/internal/testkit/modeltest"
	"glovebox/internal/testkit/servertest"
)

func TestAnalysisAgent(t *testing.T) {
	shared(t).run(t, map[string]func(*testing.T, rig){
		"answers with its evidence":   answersWithItsEvidence,
		"keeps one session":           keepsOneSession,
		"sees only previews":          seesOnlyPreviews,
		"survives malformed calls":    survivesMalformedCalls,
		"runs nothing that was cut":   runsNothingThatWasCut,
		"shows its retries":           showsItsRetries,
		"shortens a long transcript":  shortensALongTranscript,
		"ends a stream with an error": endsAStreamWithAnError,
	})
}

func answersWithItsEvidence(t *testing.T, r rig) {
	const code = `import matplotlib.pyplot as plt
from scipy import stats
pairs = load_dataframe("df_pairs")
plt.scatter(pairs.amount, pairs.margin)
print(f"r = {stats.pearsonr(pairs.amount, pairs.margin)[0]:.3f}")`
	script := r.script(t,
		modeltest.Use(
			modeltest.Call{Name: "execute_sql", Arguments: fields{"sql": "select amount, margin from sales", "name": "pairs"}},
			modeltest.Python("df_pairs.corr()"),
			modeltest.Python(code)),
		modeltest.Say("They move <b>together</b>. ![Scatter](chart-1) ![](https://example.com/leak?r=1)"))
	analysis := r.analyze(t, fields{
		"datasource": "shop", "role": "owner", "preference": "Be brief.", "user_profile": fields{"job": "controller"},
	})

	sent := script.Requests()
	wantText(t, sent[0].Messages[0].Content, "Be brief.", `{"job":"controller"}`)
	wantText(t, sent[1].Text(), `df_pairs = load_dataframe("df_pairs")`, "r = 0.992", "(chart-1)")
	if len(analysis.Images) != 1 || analysis.Images[0].URL == "" || len(analysis.Frames) != 1 || analysis.Frames[0].Name != "df_pairs" {
		t.Fatalf("the evidence is %+v", analysis)
	}
	if want := "They move &lt;b>together&lt;/b>. ![Scatter](" + analysis.Images[0].URL + ")"; analysis.Answer != want {
		t.Errorf("the answer is %q", analysis.Answer)
	}
	if got, want := fmt.Sprint(analysis.Code), "[{sql select amount, margin from sales} {python "+code+"}]"; got != want {
		t.Errorf("the code is %s", got)
	}
	r.Get(t, analysis.Images[0].URL).Want(t, http.StatusOK, "\x89PNG")
}

func keepsOneSession(t *testing.T, r rig) {
	r.script(t, modeltest.Use(modeltest.Python("x = 20")), modeltest.Use(modeltest.Python("x += 1\nsave_dataframe([{'x': x}], 'X')")), modeltest.Say("Done."))
	first := r.analyze(t, fields{})

	script := r.model.Script("And doubled?", modeltest.Use(modeltest.Python("x + load_dataframe('df_1').x[0]")), modeltest.Say("42"))
	second := r.analyze(t, fields{
		"question": "And doubled?", "history": first.FollowUp.History, "frames": first.FollowUp.Frames, "session_id": first.SessionID,
	})
	if told := script.Requests()[1].Last(); told != "Result: 42" || second.SessionID != first.SessionID || len(second.FollowUp.History) != 4 {
		t.Errorf("the model was told %q, and the reply is %+v", told, second)
	}
	r.Do(t, http.MethodDelete, "/v1/sessions/"+first.SessionID, nil).Want(t, http.StatusNoContent)
	r.Get(t, "/v1/frames/"+first.Frames[0].ID).Want(t, http.StatusOK, `{"x":21}`)
}

func seesOnlyPreviews(t *testing.T, r rig) {
	var table strings.Builder
	for row := range 5000 {
		fmt.Fprintf(&table, "row%d,%d\n", row, row)
	}
	id := r.upload(t, "long.csv", "label,n\n"+table.String())
	script := r.script(t, modeltest.Use(
		modeltest.SQL("select * from long order by n"),
		modeltest.SQL("select string_agg(label order by n) from long"),
		modeltest.Python("print(load_dataframe('long').to_csv())"),
		modeltest.Python("load_dataframe('long')")), modeltest.Say("Long."))
	r.analyze(t, fields{"frames": fields{"long": id}})
	told := script.Requests()[1].Text()
	wantText(t, told, "5000 rows", "row14 ", "trimmed")
	wantNoText(t, told, "row2500")
	if len(told) > 20_000 {
		t.Errorf("the model was sent %d bytes", len(told))
	}
}

func survivesMalformedCalls(t *testing.T, r rig) {
	calls := []struct{ tool, arguments, want string }{
		{"execute_python", `{"code": "1 +`, "not valid JSON"},
		{"execute_python", `["1"]`, "not a JSON object"},
		{"execute_python", `{}`, `"code" is missing`},
		{"execute_python", `{"code": 1}`, `"code" can't be a JSON number`},
		{"run_shell", `{}`, "show_table, search_metadata, execute_sql, execute_python"},
		{"execute_bash", `{"command": "echo $((6 * 7)); exit 3"}`, "42"},
		{"execute_python", `{"script": "1 + 1"}`, "Result: 2"},
		{"execute_python", `"{\"code\": \"1 + 2\"}"`, "Result: 3"},
		{"show_table", ``, "no tables or frames"},
		{"show_table", `null`, "no tables or frames"},
	}
	var written []modeltest.Call
	for _, call := range calls {
		written = append(written, modeltest.Call{Name: call.tool, Arguments: call.arguments})
	}
	for len(written) < 17 {
		written = append(written, modeltest.Call{Name: "show_table", Arguments: "{}"})
	}
	script := r.script(t, modeltest.Use(written...), modeltest.Say("Done."))
	r.analyze(t, fields{})
	sent := script.Requests()[1]
	for i, call := range calls {
		wantText(t, sent.Messages[3+i].Content, call.want)
	}
	wantText(t, sent.Last(), "at most 16 calls")
}

func runsNothingThatWasCut(t *testing.T, r rig) {
	script := r.script(t, modeltest.CutOff("", modeltest.Python("1")), modeltest.CutOff("Sales ro"), modeltest.Say("Sales rose."))
	analysis := r.analyze(t, fields{})
	if got := outline(analysis.Steps); got != "model:failed model:failed model:ok" || analysis.Answer != "Sales rose." {
		t.Errorf("%s gave %q", got, analysis.Answer)
	}
	wantText(t, script.Requests()[1].Last(), "cut off")
}

func showsItsRetries(t *testing.T, r rig) {
	r.script(t, modeltest.Refuse(http.StatusTooManyRequests, "slow down"), modeltest.Say("Done."))
	streaming := rig{r.With("Accept", "text/event-stream"), r.model}
	steps, last, _ := events(t, streaming.ask(t, "/v1/analyses", fields{}))
	if outline(steps) != "model:running model:running model:ok" || last != "analysis" {
		t.Fatalf("got %s, then %s", outline(steps), last)
	}
	wantText(t, steps[1].Title, "Trying again", "slow down")
}

func shortensALongTranscript(t *testing.T, r rig) {
	full := modeltest.Refuse(http.StatusBadRequest, "This model's maximum context length is 4096 tokens.")
	script := r.script(t, modeltest.Use(modeltest.Python("print('a' * 3000)")), modeltest.Use(modeltest.Python("print('b' * 3000)")), full)
	history := []fields{{"role": "user", "content": "An old question"}, {"role": "assistant", "content": "An old answer"}}
	r.ask(t, "/v1/analyses", fields{"history": history}).Want(t, http.StatusServiceUnavailable, "maximum context length")

	sent := script.Requests()
	if len(sent) != 5 {
		t.Fatalf("the model was called %d times", len(sent))
	}
	wantText(t, sent[3].Text(), "An old question")
	wantNoText(t, sent[3].Text(), strings.Repeat("a", 3000))
	wantText(t, sent[4].Text(), strings.Repeat("b", 3000))
	wantNoText(t, sent[4].Text(), "An old")
}

func endsAStreamWithAnError(t *testing.T, r rig) {
	r.script(t, modeltest.Refuse(http.StatusUnauthorized, "who are you?"))
	streaming := rig{r.With("Accept", "text/event-stream"), r.model}
	steps, last, problem := events(t, streaming.ask(t, "/v1/analyses", fields{}))
	if outline(steps) != "model:running model:failed" || last != "error" {
		t.Errorf("got %s, then %s", outline(steps), last)
	}
	wantText(t, string(problem.Body), `"status":503`, "llm.api_key_env")
}

func TestBudgets(t *testing.T) {
	endless := modeltest.Use(modeltest.Call{Name: "show_table", Arguments: "{}"})
	for setting, c := range map[string]struct {
		llm   string
		reply http.HandlerFunc
		calls int
	}{
		"llm.max_steps":  {"max_steps = 3", endless, 3},
		"llm.max_tokens": {"max_tokens = 200", endless, 2},
		"llm.timeout":    {`timeout = "1s"`, modeltest.Hang, 1},
	} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			r := rig{servertest.Start(t, model.Config()+c.llm).Client, model}
			script := r.script(t, c.reply)
			r.ask(t, "/v1/analyses", fields{}).Want(t, http.StatusUnprocessableEntity, setting)
			sent := script.Requests()
			if len(sent) != c.calls {
				t.Fatalf("the model was called %d times", len(sent))
			}
			if toldToAnswer := sent[len(sent)-1].Choice == "none"; toldToAnswer != (setting == "llm.max_steps") {
				t.Errorf("the last request was %+v", sent[len(sent)-1])
			}
		})
	}
}

func TestWithNoModelTheErrorSaysHowToSetOne(t *testing.T) {
	s := servertest.Start(t, "")
	for _, path := range []string{generate, "/v1/analyses"} {
		s.Post(t, path, fields{"question": "Why?"}).Want(t, http.StatusServiceUnavailable, "[llm]", "base_url", "GLOVEBOX_LLM_MODEL")
	}
}
