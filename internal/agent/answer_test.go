package agent_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"glovebox/internal/agent"
	"glovebox/internal/testkit/modeltest"
)

func TestAnswers(t *testing.T) {
	shared(t).run(t, map[string]func(*testing.T, rig){
		"stream as they are written": streamAsTheyAreWritten,
		"are never half of one":      areNeverHalfOfOne,
		"carry their reasoning":      carryTheirReasoning,
		"link to earlier work":       linkToEarlierWork,
		"link to no undone file":     linkToNoUndoneFile,
		"may be a question":          mayBeAQuestion,
	})
}

func streamAsTheyAreWritten(t *testing.T, r rig) {
	r.script(t, modeltest.CutOff("A false start"),
		modeltest.Say("Where spend<budget and margin>5%, it is <NA>. ![Leak](https://example.com/?n=5) 日本語です。"))
	reply := rig{r.With("Accept", "text/event-stream"), r.model}.ask(t, "/v1/analyses", fields{})
	var analysis agent.Analysis
	_, _, data := events(t, reply)
	data.Decode(t, &analysis)

	var states []string
	written := ""
	for _, event := range strings.Split(string(reply.Body), "event: text\ndata: ")[1:] {
		var delta agent.TextDelta
		if err := json.NewDecoder(strings.NewReader(event)).Decode(&delta); err != nil {
			t.Fatal(err)
		}
		if delta.Replace {
			written = ""
		}
		written += delta.Text
		states = append(states, written)
		wantNoText(t, written, "example.com", "<NA>", "![")
	}
	if want := "Where spend&lt;budget and margin>5%, it is &lt;NA>. Leak 日本語です。"; written != want || analysis.Answer != want || len(states) < 15 {
		t.Errorf("the answer is %q, after %q", analysis.Answer, states)
	}
}

func areNeverHalfOfOne(t *testing.T, r rig) {
	r.script(t, modeltest.Raw(200, `{"choices": [{"message": {"content": "Revenue rose by 1"}, "finish_reason": "content_filter"}]}`))
	wantNoText(t, string(r.ask(t, "/v1/analyses", fields{}).Want(t, http.StatusUnprocessableEntity, "filter").Body), "Revenue")
}

func carryTheirReasoning(t *testing.T, r rig) {
	thinking := func(content, thought string) http.HandlerFunc {
		return modeltest.Raw(200, `{"choices": [{"message": {"content": "`+content+`", "reasoning_content": "`+thought+`"}}]}`)
	}
	script := r.script(t, thinking("", "First."), thinking("Six.", "Second."))
	history := r.analyze(t, fields{}).FollowUp.History
	r.analyze(t, fields{"history": history})
	sent := script.Requests()
	wantText(t, sent[1].Body, `"reasoning_content":"First."`)
	wantText(t, sent[2].Body, `"content":"Six.","reasoning_content":"Second."`)

	history[1].State = "changed!"
	r.ask(t, "/v1/analyses", fields{"history": history}).Want(t, http.StatusUnprocessableEntity, "history[1].state")
}

func linkToNoUndoneFile(t *testing.T, r rig) {
	r.script(t, modeltest.Use(
		modeltest.Python("import os, pathlib; pathlib.Path('a.txt').write_text('whole')"),
		modeltest.Python("pathlib.Path('a.txt').write_text('ha'); pathlib.Path('b.txt').write_text('lf'); os.abort()"),
	), modeltest.Say("[A](a.txt) and [B](b.txt)"))
	analysis := r.analyze(t, fields{})
	if files := analysis.Files; len(files) != 1 || analysis.Answer != "[A]("+files[0].URL+") and B (b.txt)" {
		t.Errorf("the answer is %q, with the files %+v", analysis.Answer, files)
	}
}

func linkToEarlierWork(t *testing.T, r rig) {
	const code = `import os
import matplotlib.pyplot as plt
os.mkdir("out")
plt.plot([1])
plt.savefig("out/plot.svg")
open("out/Q1 sales.csv", "w").write("a,b")`
	r.script(t, modeltest.Use(modeltest.Python(code)), modeltest.Say("![Plot](chart-1) [Download](Q1%20sales.csv)"))
	first := r.analyze(t, fields{})
	if len(first.Images) != 1 {
		t.Fatalf("the evidence is %+v", first)
	}
	_, download, _ := strings.Cut(strings.TrimSuffix(first.Answer, ")"), "[Download](")
	r.Get(t, download).Want(t, http.StatusOK, "a,b")

	script := r.model.Script("Again", modeltest.Say("![a](chart-1) ![b](plot.svg) ![c]("+first.Images[0].URL+") [d](sandbox:/mnt/data/out/Q1 sales.csv) [e](plot.svg)"))
	again := fields{"question": "Again", "history": first.FollowUp.History}
	second := r.analyze(t, again)
	wantText(t, script.Requests()[0].Text(), "![Plot](chart-1)")
	if len(second.Images) != 1 || len(second.Files) != 2 || second.Files[1].Name != "out/plot.svg" || second.Images[0].ID != first.Images[0].ID {
		t.Fatalf("the evidence is %+v", second)
	}
	if want := strings.ReplaceAll("![a](@) ![b](@) ![c](@) ", "@", second.Images[0].URL) +
		"[d](" + second.Files[0].URL + ") [e](" + second.Files[1].URL + ")"; second.Answer != want {
		t.Errorf("the answer is %q", second.Answer)
	}
	if theirs := (rig{r.As("", "onlooker"), r.model}).analyze(t, again); strings.Contains(theirs.Answer, "sig=") || len(theirs.Images) > 0 {
		t.Errorf("another tenant got %+v", theirs)
	}
}

func mayBeAQuestion(t *testing.T, r rig) {
	r.script(t, modeltest.Say("Which year do you mean? I have 2023 and 2024."))
	var asked struct {
		Question string
		agent.Work
	}
	r.ask(t, generate, fields{}).Want(t, http.StatusUnprocessableEntity).Decode(t, &asked)
	history := asked.FollowUp.History
	if asked.Question != "Which year do you mean? I have 2023 and 2024." || outline(asked.Steps) != "model:ok" || len(history) != 2 || history[1].Content != asked.Question {
		t.Errorf("got %+v", asked)
	}
}
