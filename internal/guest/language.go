// Package guest holds the programs that run inside sandboxes, and the protocol
// that the server speaks with them.
package guest

import (
	"context"

	"glovebox/internal/jail"
	"glovebox/internal/toolchain"
)

// Language is all that the engine knows of a language.
type Language interface {
	// Flavour picks the lightest kind of sandbox that covers code. A wrong guess
	// must be slower, never wrong.
	Flavour(code string, session bool) Flavour
	// Recipe installs what the template needs, and says how to start it.
	Recipe(ctx context.Context, tools *toolchain.Toolchain, template string) (jail.Recipe, error)
	// Ecosystem is where the language's packages come from.
	Ecosystem() toolchain.Ecosystem
}

// Specialist is a Language with flavours that are too large to keep for good.
type Specialist interface {
	// Speciality picks the occasional flavour that suits code, if one does.
	Speciality(code string) (Flavour, bool)
}

// Flavour is a kind of sandbox.
type Flavour struct {
	Template   string // what it is forked from
	Warm       string // what it rehearses while it waits
	Occasional bool   // it is kept only while code calls for it
}

// baseEnvironment is what every guest starts with.
func baseEnvironment() []string {
	return []string{"HOME=/tmp", "TMPDIR=/tmp", "USER=guest", "LANG=C.UTF-8"}
}
