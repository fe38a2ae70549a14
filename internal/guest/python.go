package guest

import (
	"context"
	"embed"
	"path"
	"slices"
	"strings"

	"glovebox/internal/jail"
	"glovebox/internal/toolchain"
)

// pythonGuestDir is where a jail finds the package glovebox.
const pythonGuestDir = "/opt/glovebox/guest"

//go:embed all:python/glovebox python/bin python/shell python/*.py
var pythonSource embed.FS

var runner = NewProgram(pythonSource, "python")

// Python is CPython, forked from a template that has a set of libraries loaded. Forking
// costs by the template's size, so code gets no more than it seems to need.
var Python = &Language{
	Name:      "python",
	Aliases:   []string{"python3", "py"},
	Ecosystem: toolchain.PyPI,
	Forks:     true,
	Choose:    choosePython,
	Session:   pythonSession,
	Task:      pandas.flavour(),
	Usual:     []Flavour{libraries(0).flavour(), pandas.flavour(), resident.flavour(), pythonSession},
}

// What a session will need is unknown, so it shares the pages of all that is resident, and rehearses nothing.
var pythonSession = Flavour{Template: resident.flavour().Template, Warm: "session"}

// PythonWithSQL runs the tasks that use DuckDB, while they are in demand.
var PythonWithSQL = (pandas | duckdb).flavour("task-connection")

func pythonTemplate(libraries []string) *Recipe {
	args := append([]string{"-c", "from glovebox.template import main; main()"}, libraries...)
	return &Recipe{strings.Join(append([]string{"python"}, libraries...), "+"), func(ctx context.Context, tools *toolchain.Toolchain) (jail.Command, error) {
		return pythonCommand(ctx, tools, args...)
	}}
}

// Launcher is the template of programs that can't fork. It is a minimal Python,
// whose forks are confined like any other, and then become the program.
var Launcher = &Recipe{"launcher", func(ctx context.Context, tools *toolchain.Toolchain) (jail.Command, error) {
	return pythonCommand(ctx, tools, "-S", "-c", "from glovebox.forkserver import serve; serve()")
}}

func pythonCommand(ctx context.Context, tools *toolchain.Toolchain, args ...string) (jail.Command, error) {
	python, err := tools.Python(ctx)
	if err != nil {
		return jail.Command{}, err
	}
	source, err := runner.Unpack(ctx, tools, pythonGuestDir)
	if err != nil {
		return jail.Command{}, err
	}
	env := slices.Concat(baseEnvironment(), python.Env, []string{
		"PATH=" + path.Dir(python.Path) + ":" + pythonGuestDir + "/bin:/usr/bin:/bin",
		"PYTHONPATH=" + pythonGuestDir,
		"PYTHONDONTWRITEBYTECODE=1",
		"PYTHONUTF8=1",
		"PYTHONUNBUFFERED=1", // C's streams too: a killed process must not take output with it
		"MPLBACKEND=agg",
		// Arrow's own allocators reserve and keep memory that an idle session would be charged for.
		"ARROW_DEFAULT_MEMORY_POOL=system",
		// A template must have one thread, and a sandbox has one core.
		"OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1", "JE_ARROW_MALLOC_CONF=background_thread:false",
	})
	return jail.Command{
		Argv:  append([]string{python.Path}, args...),
		Env:   env,
		Binds: append(python.Binds, jail.Bind{Host: source, Guest: pythonGuestDir}),
	}, nil
}
