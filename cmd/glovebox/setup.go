package main

import (
	"context"
	"fmt"

	"glovebox/internal/guest"
	"glovebox/web"
)

type setupCommand struct{}

func (setupCommand) Help() string {
	return `Other commands install what they need on first use. This one installs Python, Node, Pyodide and the report kit now, after which only packages on demand need a network. It starts no sandbox, so it works while an image is being built.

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
	if _, err := web.BuildKit(ctx, tools); err != nil {
		return err
	}
	_, err = fmt.Printf("Everything is installed in %s\n", tools.CacheDir())
	return err
}
