package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"glovebox/internal/agent"
	"glovebox/internal/datasource"
	"glovebox/internal/server"
)

type reportAskCommand struct {
	Question   string   `arg:"" help:"What the report should answer."`
	Datasource string   `help:"A datasource from the configuration file, or NAME=URL." placeholder:"NAME"`
	Role       string   `help:"The role under which the model sees the datasource." placeholder:"R"`
	Var        []string `help:"A variable for the role's row rules; may be repeated." placeholder:"K=V" sep:"none"`

	reportFlags
	dataFlags
}

func (*reportAskCommand) Help() string {
	return `The model is any OpenAI-compatible endpoint: set [llm] in the configuration file, or GLOVEBOX_LLM_BASE_URL and GLOVEBOX_LLM_MODEL.

Examples:

	glovebox report ask "How did sales do by month?" --data sales.xlsx --out report.html
	glovebox report ask "Who buys most?" --datasource shop --role rep --var rep=3 --out report.html`
}

func (c *reportAskCommand) Run(ctx context.Context, g *globals) (err error) {
	if len(c.Data) == 0 && c.Datasource == "" {
		return errors.New("there is nothing to report on: give --data FILE or --datasource NAME")
	}
	if err := c.check(c.Data...); err != nil {
		return err
	}
	services, err := c.open(g)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(services.Close(), err) }()
	question, err := c.question(ctx, services.Services)
	if err != nil {
		return err
	}
	made, work, err := services.Agent.Report(ctx, question, c.spec())
	if err != nil {
		return err
	}
	notef("model calls: %d; tokens: %d", work.Usage.ModelCalls, work.Usage.InputTokens+work.Usage.OutputTokens)
	return c.save(ctx, services.Services, made)
}

// open leaves in c.Datasource only the name.
func (c *reportAskCommand) open(g *globals) (*scratchServices, error) {
	cfg, err := g.config()
	if err == nil {
		err = c.checkExport(cfg)
	}
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(c.Datasource, "=:") {
		if c.Datasource, err = cfg.AddDatasource(c.Datasource); err != nil {
			return nil, err
		}
	}
	options, err := cfg.Options()
	if err == nil && c.Datasource+c.Role != "" {
		options.Datasources, err = cfg.DatasourceOptions()
	}
	if err != nil {
		return nil, err
	}
	return openScratch(cfg, options)
}

func (c *reportAskCommand) question(ctx context.Context, services *server.Services) (q agent.Question, err error) {
	q = agent.Question{Text: c.Question, OnStep: showStep}
	if err := services.Agent.Ready(); err != nil {
		return q, err
	}
	request := datasource.Request{Datasource: c.Datasource, Role: c.Role}
	if request.Variables, err = datasource.ParseVariables(c.Var); err != nil {
		return q, err
	}
	if q.View, err = services.Datasources.Open(localUser.Owner, datasource.Grant{}, request); err != nil {
		return q, err
	}
	if c.Role != "" {
		// A misspelt name in a deny rule would hide nothing.
		if err := services.Datasources.Check(ctx); err != nil {
			return q, err
		}
	}
	if _, q.Frames, err = c.load(ctx, services, localUser); err == nil && len(q.Frames) == 0 && c.Datasource == "" {
		err = errors.New("there is nothing to report on: no --data file holds a table")
	}
	return q, err
}

// showStep prints a step's title as it starts, and the start of what came of it.
func showStep(step agent.Step) {
	const maxLines = 4
	if step.Status == agent.StepRunning {
		fmt.Fprintf(os.Stderr, "%2d. %s\n", step.Index+1, printable(step.Title))
		return
	}
	lines := strings.FieldsFunc(step.Output, func(r rune) bool { return r == '\n' })
	switch {
	case step.Status == agent.StepOK:
		lines = lines[:min(len(lines), 1)]
	case step.Tool == "execute_python":
		lines = lines[max(0, len(lines)-maxLines):] // a traceback ends with its cause
	}
	for i, line := range lines[:min(len(lines), maxLines)] {
		if i == 0 && step.Status == agent.StepFailed {
			line = "failed: " + line
		}
		fmt.Fprintf(os.Stderr, "    %.200s\n", printable(line))
	}
}

// printable keeps a model's text, and the data's, from driving the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
