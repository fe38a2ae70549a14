package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"glovebox/internal/config"
	"glovebox/internal/engine"
	"glovebox/internal/front/api"
)

type runCommand struct {
	File string `arg:"" help:"A .py, .js, .ts or .sh file, or - for stdin."`

	Arg      []string      `help:"Call main with this argument; may be repeated." placeholder:"NAME=JSON" sep:"none"`
	Out      string        `help:"Where images and files are saved." placeholder:"DIR" default:"out"`
	JSON     bool          `help:"Print the Execution as JSON, in place of the output."`
	Language string        `help:"python, nodejs, typescript, pyodide or bash (default: by the file's extension)." placeholder:"NAME"`
	Main     bool          `help:"Call main, even with no --arg."`
	Stdin    string        `help:"A text file for the code's standard input, or - for this command's own." placeholder:"FILE"`
	Timeout  time.Duration `help:"The time limit (default: 30s)." placeholder:"DURATION"`
	Memory   config.Size   `help:"The memory limit (default: 512MiB)." placeholder:"SIZE"`
	Strict   bool          `help:"Forbid writing files, starting processes and opening sockets."`
	Install  []string      `help:"A package to have ready, from the on-demand list." placeholder:"NAME"`

	Locale string `group:"Data" help:"The same as --file-locale." placeholder:"TAG"`
	dataFlags
}

func (*runCommand) Help() string {
	return `Needs no server. Output appears as it happens, and the exit status is not zero if the code failed. The code runs as a notebook's cell does, so the value of its last expression is printed.

Examples:

	glovebox run examples/sales_chart.py --data examples/sales.csv
	glovebox run score.js --arg 'weights=[1, 2]' --arg 'name="Ada"' --json
	echo '2 ** 100' | glovebox run -`
}

func (c *runCommand) Run(ctx context.Context, g *globals) (err error) {
	cfg, err := g.config()
	if err != nil {
		return err
	}
	job, err := c.job(ctx, cfg.Limits)
	if err != nil {
		return err
	}
	services, err := g.scratch(cfg)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(services.Close(), err) }()
	c.FileLocale = cmp.Or(c.FileLocale, c.Locale)
	if job.Files, job.Frames, err = c.load(ctx, services.Services, localUser); err != nil {
		return err
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	screen := &terminal{lost: cancel}
	if !c.JSON {
		job.Events = screen.show
	}
	execution, err := services.Engine.Run(ctx, localUser, job)
	if screen.err != nil {
		return exitStatus(1)
	} else if err != nil {
		return err
	}
	saved, saveErr := save(ctx, services.Engine, execution, c.Out)
	if c.JSON {
		err = printJSON(api.NewExecution(execution))
	} else {
		screen.conclude(execution, saved)
	}
	if err = errors.Join(saveErr, err); err == nil && execution.Status != engine.StatusOK {
		return exitStatus(cmp.Or(max(execution.ExitCode, 0)&0xff, 1))
	}
	return err
}

func (c *runCommand) job(ctx context.Context, limits config.Limits) (job engine.Request, err error) {
	// The engine checks these too, but in the API's words.
	switch {
	case c.Timeout > limits.MaxTimeout.Duration:
		return job, fmt.Errorf("--timeout is above the ceiling of %s: raise limits.max_timeout (GLOVEBOX_LIMITS_MAX_TIMEOUT)", limits.MaxTimeout)
	case c.Memory > limits.MaxMemory:
		return job, fmt.Errorf("--memory is above the ceiling of %s: raise limits.max_memory (GLOVEBOX_LIMITS_MAX_MEMORY)", limits.MaxMemory)
	case c.Memory.MiB() == 1:
		return job, errors.New("--memory counts bytes: give a unit, as in 512MiB")
	}
	job = engine.Request{
		Sandbox: engine.Sandbox{MemoryMB: c.Memory.MiB(), Install: c.Install},
		Timeout: c.Timeout, Inline: true,
	}
	if c.Strict {
		job.Policy = engine.Strict
	}
	if job.Language, err = c.language(); err != nil {
		return job, err
	}
	if c.Main || len(c.Arg) > 0 {
		if job.Arguments, err = parseArguments(c.Arg); err != nil {
			return job, err
		}
	}
	if c.Stdin == "-" && c.File == "-" {
		return job, errors.New("the code and --stdin can't both come from standard input")
	}
	if c.Stdin != "" {
		if job.Stdin, err = readSource(ctx, c.Stdin, int64(limits.Upload)); err != nil {
			return job, err
		}
	}
	job.Code, err = readSource(ctx, c.File, int64(limits.Code))
	return job, err
}

func (c *runCommand) language() (engine.Language, error) {
	if c.Language != "" || c.File == "-" {
		return engine.ParseLanguage(c.Language)
	}
	switch strings.ToLower(filepath.Ext(c.File)) {
	case ".py":
		return engine.Python, nil
	case ".js", ".mjs", ".cjs":
		return engine.Node, nil
	case ".ts", ".mts", ".cts":
		return engine.TypeScript, nil
	case ".sh", ".bash":
		return engine.Bash, nil
	}
	return "", fmt.Errorf("%s is not a .py, .js, .ts or .sh file: say what it is with --language", c.File)
}

// readSource reads one byte past the limit, which is enough for the engine to refuse it.
func readSource(ctx context.Context, path string, limit int64) (string, error) {
	var text []byte
	done := make(chan error, 1)
	// A terminal or a pipe may never end, and Ctrl-C must still work.
	go func() {
		file, err := os.Stdin, error(nil)
		if path != "-" {
			file, err = os.Open(path)
		}
		if err == nil {
			text, err = io.ReadAll(io.LimitReader(file, limit+1))
			err = errors.Join(err, file.Close())
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		if err != nil {
			return "", err
		}
	}
	if int64(len(text)) > limit {
		return string(text), nil
	}
	if !utf8.Valid(text) {
		return "", fmt.Errorf("%s is not UTF-8 text: save it as UTF-8", path)
	}
	return strings.TrimPrefix(string(text), "\ufeff"), nil
}

// parseArguments keeps each value's own text, so that large integers stay exact.
func parseArguments(pairs []string) (json.RawMessage, error) {
	members := make([]string, len(pairs))
	for i, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("--arg %s: expected NAME=JSON, such as count=3", pair)
		}
		if !json.Valid([]byte(value)) {
			return nil, fmt.Errorf("--arg %s: the value is not JSON; text needs its quotes, as in --arg '%s=%q'", pair, name, value)
		}
		quoted, _ := json.Marshal(name) // a string always has a JSON form
		members[i] = string(quoted) + ":" + value
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}"), nil
}
