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

//go:embed all:python/glovebox
var pythonSource embed.FS

var runner = NewProgram(pythonSource, "python")

// Python is CPython, forked from one of several templates. Forking costs by the
// template's size, so code gets no more than it seems to need.
type Python struct{}

// The flavours of Python that are worth having ready.
var (
	PythonBare    = Flavour{Template: "bare", Warm: "bare"}
	PythonData    = Flavour{Template: "data", Warm: "data"}
	PythonPlot    = Flavour{Template: "plot", Warm: "plot"}
	PythonSession = Flavour{Template: "plot", Warm: "session"} // what a session will need is unknown
)

var (
	plotWords = []string{"matplotlib", "seaborn", "pylab", ".plot(", ".plot.", ".hist(", ".boxplot("}
	dataWords = []string{"pandas", "numpy", "pyarrow", "scipy", "sklearn", "statsmodels", "duckdb", "plotly", "openpyxl", "_dataframe"}
	// scikit-learn and statsmodels stay out of the template, but most of their import is SciPy's.
	statsWords = []string{"seaborn", "scipy", "sklearn", "statsmodels"}
)

// Flavour goes by the words in code.
func (Python) Flavour(code string, session bool) Flavour {
	switch {
	case session:
		return PythonSession
	case mentions(code, plotWords):
		return PythonPlot
	case mentions(code, dataWords):
		return PythonData
	}
	return PythonBare
}

// Speciality has SciPy and seaborn loaded for code that needs them.
func (Python) Speciality(code string) (Flavour, bool) {
	return Flavour{Template: "stats", Warm: "plot", Occasional: true}, mentions(code, statsWords)
}

func mentions(code string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(code, word) })
}

// Ecosystem is PyPI.
func (Python) Ecosystem() toolchain.Ecosystem { return toolchain.PyPI }

// Recipe starts the tier that template names.
func (Python) Recipe(ctx context.Context, tools *toolchain.Toolchain, template string) (jail.Recipe, error) {
	return pythonRecipe(ctx, tools, "-c", "from glovebox.template import main; main()", template)
}

// Launcher returns the recipe for a program that can't fork: a minimal template's
// forks are confined like any other, and then become the program.
func Launcher(ctx context.Context, tools *toolchain.Toolchain, binds []jail.Bind, program jail.Command) (jail.Recipe, error) {
	recipe, err := pythonRecipe(ctx, tools, "-S", "-c", "from glovebox.forkserver import serve; serve()")
	recipe.Binds = append(recipe.Binds, binds...)
	recipe.Exec = &program
	return recipe, err
}

func pythonRecipe(ctx context.Context, tools *toolchain.Toolchain, args ...string) (jail.Recipe, error) {
	python, err := tools.Python(ctx)
	if err != nil {
		return jail.Recipe{}, err
	}
	source, err := runner.Unpack(ctx, tools, pythonGuestDir)
	if err != nil {
		return jail.Recipe{}, err
	}
	env := slices.Concat(baseEnvironment(), python.Env, []string{
		"PATH=" + path.Dir(python.Path) + ":/usr/bin:/bin",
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
	return jail.Recipe{
		Binds:    append(python.Binds, jail.Bind{Host: source, Guest: pythonGuestDir}),
		Template: jail.Command{Argv: append([]string{python.Path, "-P", "-s"}, args...), Env: env},
	}, nil
}
