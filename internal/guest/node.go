package guest

import (
	"context"
	"path"
	"slices"

	"glovebox/internal/jail"
	"glovebox/internal/toolchain"
)

// Node runs JavaScript. It can't fork, so each sandbox starts its own, ahead of its job.
var Node = &Language{
	Name:        "nodejs",
	Aliases:     []string{"node", "javascript", "js"},
	Ecosystem:   toolchain.NPM,
	Choose:      chooseNode,
	Session:     nodeFlavour,
	Task:        nodeFlavour,
	Usual:       []Flavour{nodeFlavour},
	OutOfMemory: nodeLimit,
}

// TypeScript runs in the same processes as JavaScript.
var TypeScript = &Language{
	Name:        "typescript",
	Aliases:     []string{"ts"},
	Ecosystem:   toolchain.NPM,
	Choose:      chooseNode,
	Session:     nodeFlavour,
	OutOfMemory: nodeLimit,
}

var (
	nodeFlavour       = Flavour{Template: Launcher, Exec: &Recipe{"node", prepareNode}, Warm: "node"}
	typeScriptFlavour = Flavour{Template: Launcher, Exec: nodeFlavour.Exec, Warm: "typescript"}

	typeScriptWords = []string{": string", ": number", ": boolean", ": any", "interface ", "Record<", "Promise<"}
)

// chooseNode has the TypeScript transpiler loaded ahead only for code that seems to need it.
func chooseNode(code string) []Flavour {
	if mentions(code, typeScriptWords) {
		return []Flavour{typeScriptFlavour}
	}
	return []Flavour{nodeFlavour}
}

// nodeLimit recognises V8's last words. Some of its limits come before the sandbox's, and it aborts at them.
func nodeLimit(stderr string) string {
	if mentions(stderr, []string{"Fatal JavaScript invalid size error", "JavaScript heap out of memory"}) {
		return "it outgrew Node's heap, or the largest array that Node allows"
	}
	return ""
}

func prepareNode(ctx context.Context, tools *toolchain.Toolchain) (jail.Command, error) {
	runtime, err := tools.Node(ctx)
	if err != nil {
		return jail.Command{}, err
	}
	// The ES module loader ignores NODE_PATH, but it does look in the root directory.
	for _, bind := range runtime.Binds {
		if bind.Guest == toolchain.NodeDir {
			runtime.Binds = append(runtime.Binds, jail.Bind{Host: bind.Host + "/node_modules", Guest: "/node_modules"})
		}
	}
	return nodeCommand(ctx, tools, runtime, nodeProgramDir+"/start.js")
}

var v8Flags = []string{
	// The sandbox's memory limit is not known yet, and is the one that should bind.
	"--max-old-space-size=65536",
	// With so much room V8 would let garbage reach four times the live heap.
	"--heap-growing-percent=50",
}

// nodeCommand starts the runtime's Node, with the bundled programs at hand.
func nodeCommand(ctx context.Context, tools *toolchain.Toolchain, runtime toolchain.Runtime, args ...string) (jail.Command, error) {
	binds, err := bundleNodeGuest(ctx, tools, runtime)
	return jail.Command{
		Argv:  slices.Concat([]string{runtime.Path}, v8Flags, args),
		Env:   slices.Concat(baseEnvironment(), runtime.Env, []string{"PATH=" + path.Dir(runtime.Path) + ":/usr/bin:/bin"}),
		Binds: slices.Concat(runtime.Binds, binds),
	}, err
}
