// Command glovebox runs model-written code in fresh sandboxes.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"glovebox/internal/server"
)

const description = `Glovebox runs code that a language model wrote, each time in a sandbox that nobody has used before.

Examples:

	glovebox run analysis.py --data sales.csv
	glovebox serve
	glovebox doctor`

type commands struct {
	globals

	Run        runCommand        `cmd:"" help:"Run a Python, JavaScript, TypeScript or shell file in a sandbox."`
	Serve      serveCommand      `cmd:"" help:"Serve the HTTP API and the compatible protocols."`
	MCP        mcpCommand        `cmd:"" name:"mcp" help:"Offer the sandbox, SQL and reports to an agent, by MCP over stdio."`
	Report     reportCommand     `cmd:"" help:"Make an interactive report."`
	Roles      rolesCommand      `cmd:"" help:"See what a role may see of the datasources."`
	Doctor     doctorCommand     `cmd:"" help:"Set up and try the runtimes and each layer of isolation."`
	Packages   packagesCommand   `cmd:"" help:"Manage the packages on offer to sandboxes."`
	Setup      setupCommand      `cmd:"" help:"Install every runtime now, for use with no network."`
	Completion completionCommand `cmd:"" help:"Print a script that completes commands in a shell."`
	Version    versionCommand    `cmd:"" help:"Print the version."`

	ShowVersion kong.VersionFlag `name:"version" hidden:""`
}

// exitStatus ends the program without a message: the command has said why.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

const (
	exitUsage       = 2
	exitInterrupted = 130
)

func main() { os.Exit(run(os.Args[1:])) }

func run(arguments []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A reader that goes away, as head does, must not kill us before we have cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	var cli commands
	parser := kong.Must(&cli,
		kong.Name("glovebox"), kong.Description(description), kong.Vars{"version": "glovebox " + server.Version()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(&cli.globals))
	if len(arguments) == 0 {
		arguments = []string{"--help"}
	}
	command, err := parser.Parse(arguments)
	if err != nil {
		notef("%v (see glovebox --help)", err)
		return exitUsage
	}

	err = command.Run()
	status, quiet := errors.AsType[exitStatus](err)
	switch {
	case err == nil || quiet:
		return int(status)
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		notef("interrupted")
		return exitInterrupted
	}
	notef("%v", err)
	return 1
}

// notef speaks to the user on stderr, which keeps stdout for what they asked for.
func notef(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "glovebox: "+format+"\n", args...)
}
