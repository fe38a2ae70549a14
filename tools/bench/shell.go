package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"glovebox/client"
	"glovebox/internal/testkit/devtool"
)

// shell measures commands, and plotly's pictures.
func (b *bench) shell() {
	comparisonHeader()
	b.command("`echo` in a shell", "bubblewrap and bash", "echo hello", trivialSchedule)
	b.command("A shell's `python3`, pandas group-by", newInterpreter, "python3 - <<'END'\n"+work("group_by.py").Code+"END", pandasSchedule)

	// The first in a session includes importing plotly and starting its renderer.
	var session *client.Session
	draw := func() {
		x := succeed(session.Run(b.ctx, client.Request{Code: "import plotly.express as px\npx.bar(x=['a', 'b'], y=[1, 2]).show()"}))
		if len(x.Images) != 1 {
			check(errors.New("plotly gave no picture: " + x.Stderr))
		}
	}
	b.compare("A second plotly PNG", "the session's first", schedule{rounds: 5, ours: 1, theirs: 1}, timed(draw), func() float64 {
		if session != nil {
			check(session.Close(b.ctx))
		}
		session = b.newSession(b.server)
		time.Sleep(100 * time.Millisecond)
		return timed(draw)()
	})
	check(session.Close(b.ctx))
}

// command compares a script with the same in new namespaces, where python3 is the same interpreter.
func (b *bench) command(name, baselineName, script string, s schedule) {
	bwrap := must(devtool.Find(b.ctx, "bwrap"))
	baseline := func() string {
		command := exec.CommandContext(b.ctx, bwrap, "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/",
			"--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--bind", b.dir, b.dir, "/bin/bash", "-c", script)
		command.Env, command.Stderr = append(b.pythonEnv(), "PATH="+filepath.Dir(b.python.HostPath)+":/usr/bin:/bin"), os.Stderr
		return string(must(command.Output()))
	}
	want := baseline()
	b.compare(name, baselineName, s, timed(func() {
		if x := succeed(b.server.Run(b.ctx, client.Request{Sandbox: client.Sandbox{Language: "bash"}, Code: script})); x.Stdout != want {
			check(fmt.Errorf("got %q, want %q", x.Stdout, want))
		}
	}), timed(func() { baseline() }))
}
