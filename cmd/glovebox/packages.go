package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"

	"glovebox/internal/toolchain"
)

type packagesCommand struct {
	Add    packagesAddCommand    `cmd:"" help:"Install packages, and offer them to every later run."`
	List   packagesListCommand   `cmd:"" help:"List the packages that sandboxes can have."`
	Remove packagesRemoveCommand `cmd:"" help:"Withdraw packages, and delete them."`
}

func (*packagesCommand) Help() string {
	return `A server that uses the same cache directory sees each change at once.

Examples:

	glovebox packages add polars 'duckdb-engine==0.17.0'
	glovebox packages add --npm zod@3
	glovebox packages list
	glovebox packages remove polars`
}

type ecosystemFlag struct {
	NPM bool `name:"npm" help:"Packages for JavaScript, from npm (default: for Python)."`
}

func (f ecosystemFlag) ecosystem() toolchain.Ecosystem {
	if f.NPM {
		return toolchain.NPM
	}
	return toolchain.PyPI
}

type packagesAddCommand struct {
	ecosystemFlag

	Packages []string `arg:"" name:"package" sep:"none" help:"A name, with a version or not: polars, polars==1.30.0, zod@3."`
}

func (c *packagesAddCommand) Run(ctx context.Context, g *globals) error {
	tools, err := g.toolchain()
	if err != nil {
		return err
	}
	var failures []error
	for _, requirement := range c.Packages {
		added, err := tools.Add(ctx, c.ecosystem(), requirement)
		if err == nil {
			fmt.Printf("Added %s %s\n", added.Name, added.Version)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

type packagesRemoveCommand struct {
	ecosystemFlag

	Packages []string `arg:"" name:"package" help:"A package's name."`
}

func (c *packagesRemoveCommand) Run(g *globals) error {
	tools, err := g.toolchain()
	if err != nil {
		return err
	}
	var failures []error
	for _, name := range c.Packages {
		err := tools.Remove(c.ecosystem(), name)
		if err == nil {
			fmt.Printf("Removed %s\n", name)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

type packagesListCommand struct {
	NPM  bool `name:"npm" help:"Only the packages for JavaScript."`
	JSON bool `help:"Print the list as JSON."`
}

func (c *packagesListCommand) Run(g *globals) error {
	tools, err := g.toolchain()
	if err != nil {
		return err
	}
	listings, err := tools.List(toolchain.NPM)
	if err != nil {
		return err
	}
	if !c.NPM {
		python, err := tools.List(toolchain.PyPI)
		if err != nil {
			return err
		}
		listings = slices.Concat(python, listings)
	}
	if c.JSON {
		return printJSON(listings)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tFROM\tSOURCE\tINSTALLED")
	for _, l := range listings {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", l.Name, l.Ecosystem, l.Source, cmp.Or(l.Version, "-"))
	}
	return table.Flush()
}

func (g *globals) toolchain() (*toolchain.Toolchain, error) {
	cfg, err := g.config()
	if err != nil {
		return nil, err
	}
	options, err := cfg.Options()
	if err != nil {
		return nil, err
	}
	return toolchain.New(options.Toolchain), nil
}
