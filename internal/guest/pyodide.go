package guest

import (
	"context"

	"glovebox/internal/jail"
	"glovebox/internal/toolchain"
)

// Pyodide is CPython compiled to WebAssembly, in Node, with the same runner as Python.
type Pyodide struct{}

// Flavour is the same for all code.
func (Pyodide) Flavour(string, bool) Flavour { return Flavour{Template: "pyodide", Warm: "pyodide"} }

// Ecosystem is Pyodide's distribution, and the pure wheels of PyPI.
func (Pyodide) Ecosystem() toolchain.Ecosystem { return toolchain.Pyodide }

// Recipe starts Pyodide. The launcher's jail already shows the runner's source.
func (Pyodide) Recipe(ctx context.Context, tools *toolchain.Toolchain, _ string) (jail.Recipe, error) {
	runtime, err := tools.Pyodide(ctx)
	if err != nil {
		return jail.Recipe{}, err
	}
	runtime.Env = append(runtime.Env, "MPLBACKEND=agg") // Pyodide's default draws on a web page
	return nodeRecipe(ctx, tools, runtime, nodeProgramDir+"/pyodide.js", pythonGuestDir)
}
