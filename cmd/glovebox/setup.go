package main

import (
	"context"
	"fmt"

	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/toolchain"
	"glovebox/web"
)

type setupCommand struct{}

func (setupCommand) Help() string {
	return `Other commands install what they need on first use. This one installs Python, Node, Pyodide, the report kit, fonts, plotly's renderer and the libraries for Word, PowerPoint and PDF now, after which only other packages on demand need a network. It starts no sandbox, so it works while an image is being built.

Examples:

	GLOVEBOX_CACHE_DIR=/var/cache/glovebox glovebox setup`
}

func (setupCommand) Run(ctx context.Context, g *globals) error {
	tools, err := g.toolchain()
	if err != nil {
		return err
	}
	for _, language := range guest.Languages {
		if err := language.Install(ctx, tools); err != nil {
			return err
		}
	}
	for ecosystem, names := range toolchain.Extras {
		for _, name := range names {
			// One that is refused is one that the operator has taken off the list.
			if _, err := tools.Require(ctx, ecosystem, name); err != nil && fault.KindOf(err) != fault.Invalid {
				return err
			}
		}
	}
	if _, err := web.BuildKit(ctx, tools); err != nil {
		return err
	}
	_, err = fmt.Printf("Everything is installed in %s\n", tools.CacheDir())
	return err
}
