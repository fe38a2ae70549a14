// Package guest holds the programs that run inside sandboxes, and the protocol
// that the server speaks with them.
package guest

import (
	"context"
	"slices"
	"strings"

	"glovebox/internal/jail"
	"glovebox/internal/toolchain"
)

// Languages are all that can be run. The first is the default.
var Languages = []*Language{Python, Node, TypeScript, Pyodide, Bash}

// Language is all that the engine knows of a language.
type Language struct {
	Name    string
	Aliases []string
	// Ecosystem is where its packages come from.
	Ecosystem toolchain.Ecosystem

	// Commands says that its code starts programs. It can't run under the strict
	// policy, has no main function, and is given npm's packages too.
	Commands bool

	// Forks says that its interpreter can copy itself, as a checkpoint.
	Forks bool

	// Choose returns the flavours that suit code, the best first. All but the last
	// are kept on demand. A wrong guess must be slower, never wrong.
	Choose func(code string) []Flavour
	// Session is the flavour of a session. Languages with the same one share
	// a process there, and so their variables.
	Session Flavour
	// Task is the flavour that runs Glovebox's own programs.
	Task Flavour
	// Usual are the flavours that a server has waiting from its start.
	Usual []Flavour

	// OutOfMemory, if set, reads the stderr of a process that has died. It returns
	// the limit of the runtime's own that the process ran into, or "".
	OutOfMemory func(stderr string) string
}

// Lookup finds a language by its name or an alias, in any case. It returns nil if there is none.
func Lookup(name string) *Language {
	name = strings.ToLower(strings.TrimSpace(name))
	for _, l := range Languages {
		if name == l.Name || slices.Contains(l.Aliases, name) {
			return l
		}
	}
	return nil
}

// Interpreter returns the language that stands for all those that share l's process in a session.
func (l *Language) Interpreter() *Language {
	if l.Session.Instance != "" {
		return l
	}
	return Languages[slices.IndexFunc(Languages, func(other *Language) bool { return other.Session == l.Session })]
}

// EcosystemOf returns where the package that a message asks for is to come from.
func (l *Language) EcosystemOf(m *Message) toolchain.Ecosystem {
	if m.Ecosystem == toolchain.Data || m.Ecosystem == toolchain.NPM && l.Commands {
		return m.Ecosystem
	}
	return l.Ecosystem
}

// Install installs all that the language needs, without starting a sandbox.
func (l *Language) Install(ctx context.Context, tools *toolchain.Toolchain) error {
	for _, recipe := range []*Recipe{l.Session.Template, l.Session.Exec} {
		if recipe != nil {
			if _, err := recipe.Prepare(ctx, tools); err != nil {
				return err
			}
		}
	}
	return nil
}

// Flavour is a kind of process. Two of one flavour are interchangeable until they get a job.
type Flavour struct {
	Template *Recipe // what it is forked from
	Exec     *Recipe // what the fork then becomes, if its runtime can't fork
	Warm     string  // what it rehearses while it waits
	// Instance tells apart the processes of one box that are otherwise alike.
	Instance string

	libraries libraries // those that it has loaded
	// Package is one outside the runtime, which it imports while it waits if that has been installed.
	Package, PackagePath string

	OnDemand bool // it is kept ready only while code calls for it
	Large    bool // it shares no memory with others, so one at most is kept ready
	Plain    bool // it doesn't speak the protocol, and none is kept ready
}

// Recipe installs a program on first use, and says how to start it.
type Recipe struct {
	Name    string
	Prepare func(context.Context, *toolchain.Toolchain) (jail.Command, error)
}

// baseEnvironment is what every guest starts with.
func baseEnvironment() []string {
	return []string{"HOME=/tmp", "TMPDIR=/tmp", "USER=guest", "LANG=C.UTF-8"}
}

func mentions(code string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(code, word) })
}
