package guest

import (
	"context"
	"path"
	"slices"
	"strings"

	"glovebox/internal/jail"
	"glovebox/internal/toolchain"
)

// Node runs JavaScript and TypeScript. Node can't fork, so each sandbox starts
// its own, ahead of its job.
type Node struct{}

var typeScriptWords = []string{": string", ": number", ": boolean", ": any", "interface ", "Record<", "Promise<"}

// Flavour has the TypeScript transpiler loaded ahead only for code that seems to need it.
func (Node) Flavour(code string, session bool) Flavour {
	if !session && slices.ContainsFunc(typeScriptWords, func(word string) bool { return strings.Contains(code, word) }) {
		return Flavour{Template: "node", Warm: "typescript"}
	}
	return Flavour{Template: "node", Warm: "node"}
}

// Ecosystem is npm.
func (Node) Ecosystem() toolchain.Ecosystem { return toolchain.NPM }

// Recipe starts the JavaScript guest.
func (Node) Recipe(ctx context.Context, tools *toolchain.Toolchain, _ string) (jail.Recipe, error) {
	runtime, err := tools.Node(ctx)
	if err != nil {
		return jail.Recipe{}, err
	}
	// The ES module loader ignores NODE_PATH, but it does look in the root directory.
	for _, bind := range runtime.Binds {
		if bind.Guest == toolchain.NodeDir {
			runtime.Binds = append(runtime.Binds, jail.Bind{Host: bind.Host + "/node_modules", Guest: "/node_modules"})
		}
	}
	return nodeRecipe(ctx, tools, runtime, nodeProgramDir+"/main.js")
}

// NodeRanOutOfMemory reports whether a dead Node's last words were V8's. Some of
// its limits come before the sandbox's, and it aborts at them.
func NodeRanOutOfMemory(stderr string) bool {
	return strings.Contains(stderr, "Fatal JavaScript invalid size error") ||
		strings.Contains(stderr, "JavaScript heap out of memory")
}

// nodeRecipe starts the runtime's Node, with the bundled programs at hand.
func nodeRecipe(ctx context.Context, tools *toolchain.Toolchain, runtime toolchain.Runtime, args ...string) (jail.Recipe, error) {
	binds, err := bundleNodeGuest(ctx, tools)
	if err != nil {
		return jail.Recipe{}, err
	}
	return Launcher(ctx, tools, slices.Concat(runtime.Binds, binds), jail.Command{
		Argv: slices.Concat([]string{
			runtime.Path,
			// The sandbox's memory limit is not known yet, and is the one that should bind.
			"--max-old-space-size=65536",
			// With so much room V8 would let garbage reach four times the live heap.
			"--heap-growing-percent=50",
		}, args),
		Env: slices.Concat(baseEnvironment(), runtime.Env, []string{"PATH=" + path.Dir(runtime.Path) + ":/usr/bin:/bin"}),
	})
}
