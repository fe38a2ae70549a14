package guest

import (
	"context"

	"glovebox/internal/jail"
	"glovebox/internal/toolchain"
)

// Pyodide is CPython compiled to WebAssembly, in Node, with the same runner as
// Python. Its packages are its own distribution's, and the pure wheels of PyPI.
var Pyodide = &Language{
	Name:      "pyodide",
	Ecosystem: toolchain.Pyodide,
	Choose:    func(string) []Flavour { return []Flavour{pyodideFlavour} },
	Session:   pyodideFlavour,
}

var pyodideFlavour = Flavour{Template: Launcher, Exec: &Recipe{"pyodide", preparePyodide}, Warm: "pyodide", Large: true}

// preparePyodide counts on the launcher to have put the runner's source in the root.
func preparePyodide(ctx context.Context, tools *toolchain.Toolchain) (jail.Command, error) {
	runtime, err := tools.Pyodide(ctx)
	if err != nil {
		return jail.Command{}, err
	}
	runtime.Env = append(runtime.Env, "MPLBACKEND=agg") // Pyodide's default draws on a web page
	return nodeCommand(ctx, tools, runtime, nodeProgramDir+"/pyodide.js", pythonGuestDir)
}
