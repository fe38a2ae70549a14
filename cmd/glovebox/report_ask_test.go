package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"glovebox/internal/testkit/modeltest"
)

func TestReportAsk(t *testing.T) {
	model := modeltest.Start()
	t.Cleanup(model.Close)
	answer := modeltest.Say(`<code>export default () => <h1>Total {load_dataframe("df_1")[0].total}</h1></code>`)
	model.Script("How much in all?",
		modeltest.Use(modeltest.SQL("select sum(amont) as total from df_sales -- \x1b[2J")),
		modeltest.Use(modeltest.SQL("select sum(amount) as total from sales")), answer)
	for _, question := range []string{"How much is mine?", "How much is there?"} {
		model.Script(question, modeltest.Use(modeltest.SQL("select sum(amount) as total from sales")), answer)
	}
	model.Script("Will it rain?", modeltest.Say("I can't say."))

	testscript.Run(t, testscript.Params{
		Files:               []string{"testdata/scripted/report_ask.txtar"},
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, cleanEnvironment()...)
			env.Setenv("MODEL_URL", model.URL+"/v1")
			return nil
		},
	})
}
