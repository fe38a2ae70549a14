package guest

import (
	"context"
	"slices"
	"strings"

	"glovebox/internal/jail"
	"glovebox/internal/toolchain"
)

// Bash is the host's bash. A small Python program speaks the protocol for it, and
// is what the commands' python3 is forked from.
var Bash = &Language{
	Name:      "bash",
	Aliases:   []string{"sh", "shell"},
	Ecosystem: toolchain.PyPI,
	Choose:    chooseShell,
	Session:   shellData,
	Commands:  true,
}

var (
	shellBare = Flavour{Template: shellTemplate("bare"), Warm: "shell"}
	shellData = Flavour{Template: shellTemplate("data"), Warm: "shell"}
)

func chooseShell(code string) []Flavour {
	if mentions(code, []string{"python", ".py"}) {
		return []Flavour{shellData}
	}
	return []Flavour{shellBare}
}

func shellTemplate(tier string) *Recipe {
	return &Recipe{"shell-" + tier, func(ctx context.Context, tools *toolchain.Toolchain) (jail.Command, error) {
		command, err := pythonCommand(ctx, tools, "-c", "from glovebox.shell.template import main; main()", tier)
		if err != nil {
			return command, err
		}
		// A host needs no Node to have a shell, and a JavaScript run says what is missing.
		if node, err := prepareNode(ctx, tools); err == nil {
			command.Binds = slices.Concat(command.Binds, node.Binds)
			command.Env = joinSearchPaths(command.Env, node.Env)
		}
		return command, ctx.Err()
	}}
}

// joinSearchPaths adds to env the directories in each of more's variables such as PATH.
func joinSearchPaths(env, more []string) []string {
	for _, variable := range more {
		name, dirs, _ := strings.Cut(variable, "=")
		at := slices.IndexFunc(env, func(v string) bool { return strings.HasPrefix(v, name+"=") })
		switch {
		case !strings.HasSuffix(name, "PATH"):
		case at < 0:
			env = append(env, variable)
		default:
			// The system's directories, which both end with, stay last.
			own := slices.DeleteFunc(strings.Split(env[at][len(name)+1:], ":"), func(dir string) bool {
				return slices.Contains(strings.Split(dirs, ":"), dir)
			})
			env[at] = name + "=" + strings.Join(append(own, dirs), ":")
		}
	}
	return env
}
