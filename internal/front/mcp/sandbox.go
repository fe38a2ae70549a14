package mcp

import (
	"context"
	"fmt"
	"strings"

	"glovebox/internal/agent"
	"glovebox/internal/engine"
	"glovebox/internal/toolchain"
)

type sandboxArguments struct {
	Code     string   `json:"code" jsonschema:"The source to run."`
	Language string   `json:"language,omitempty" jsonschema:"python (the default), javascript, typescript, pyodide, or where processes are allowed, bash."`
	Stdin    string   `json:"stdin,omitempty" jsonschema:"Text for standard input."`
	Install  []string `json:"install,omitempty" jsonschema:"Packages to have ready, from those available on demand."`
}

func (s *Server) sandbox() agent.Tool {
	return agent.NewTool("sandbox", s.describeSandbox(), func(ctx context.Context, w *agent.Workspace, a sandboxArguments) (agent.Result, error) {
		language, err := engine.ParseLanguage(a.Language)
		if err != nil {
			return agent.Result{}, err
		}
		execution, err := s.workspaces.Engine.Run(ctx, w.Caller(), engine.Request{
			Sandbox: engine.Sandbox{Language: language, Policy: s.options.Policy, Install: a.Install},
			Code:    a.Code, Stdin: a.Stdin, Mode: engine.Cell, Inline: true, NameFrame: w.NameResult,
		})
		if err != nil {
			return agent.Result{}, err
		}
		frames, saved, err := w.AddResults(ctx, execution.Frames, execution.FrameNames)
		return agent.Result{
			Text:   strings.TrimSpace(agent.DescribeExecution(execution) + "\n\n" + saved),
			Failed: execution.Status != engine.StatusOK, Execution: execution, Frames: frames,
		}, err
	})
}

// describeSandbox keeps within agent.MaxDescription.
func (s *Server) describeSandbox() string {
	limits := s.workspaces.Engine.Limits()
	lines := []string{
		"Runs code in a new, isolated sandbox, and returns what it prints, its last expression and its charts. " +
			"Use it for code that holds all its own data. Figures are captured: call plt.show(). " +
			"It has no frames and keeps nothing: to analyse or chart the user's data, or to keep variables, call execute_python.",
	}
	switch hosts := s.options.Engine.AllowHosts; {
	case s.options.Policy == engine.Strict:
		lines = append(lines, "Blocked: writing files (use io.BytesIO), the network and sockets, system commands and other processes, "+
			"and changes to environment variables.")
	case len(hosts) > 0:
		lines = append(lines, "Files written to the working directory are returned. The network is blocked, but for "+agent.Trim(strings.Join(hosts, ", "), 200)+".")
	default:
		lines = append(lines, "Files written to the working directory are returned. The network is blocked.")
	}
	lines = append(lines, fmt.Sprintf("The user's files can't be reached. Limits: %s and %d MiB.", limits.Timeout, limits.MemoryMB))
	describe := func(room int) string {
		return strings.Join(lines, "\n") + "\nPython" + s.describePackages(toolchain.PyPI, room*4/5) + "\nJavaScript" + s.describePackages(toolchain.NPM, room/5)
	}
	const slack = 100
	text := describe(agent.MaxDescription - slack - len(describe(0)))
	if len(text) > agent.MaxDescription { // the operator has installed very many
		return agent.Trim(text, agent.MaxDescription-slack)
	}
	return text
}

// describePackages names as many of the packages on demand as fit in room bytes.
func (s *Server) describePackages(e toolchain.Ecosystem, room int) string {
	listed, _ := s.toolchain.List(e) // it fails only for settings that start-up refuses
	var installed, onDemand []string
	unnamed := 0
	for _, p := range listed {
		if p.Source != toolchain.SourceOnDemand {
			installed = append(installed, p.Name)
		} else if room -= len(p.Name) + len(", "); room >= 0 {
			onDemand = append(onDemand, p.Name)
		} else {
			unnamed++
		}
	}
	if unnamed > 0 {
		onDemand = append(onDemand, fmt.Sprintf("and %d more", unnamed))
	}
	text := " has " + strings.Join(installed, ", ") + "."
	if len(onDemand) > 0 {
		text += " Installed on demand, when imported: " + strings.Join(onDemand, ", ") + "."
	}
	return text
}
