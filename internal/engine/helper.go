package engine

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"

	"glovebox/internal/guest"
	"glovebox/internal/jail"
)

// Helper is this same binary, running in a strict jail.
type Helper struct {
	Conn net.Conn // the helper's descriptor 3

	jail    *jail.Jail
	process *jail.Guest
}

// StartSelf starts a helper whose argv[0] is name. It is for Go code that handles
// untrusted input and could crash on it, as a stack overflow can't be recovered.
func (e *Engine) StartSelf(ctx context.Context, name string, memoryMB int) (*Helper, error) {
	source := e.source(templateKey{name: fmt.Sprint(name, memoryMB)}, func(ctx context.Context) (jail.Recipe, error) {
		const inside = "/opt/glovebox/bin/glovebox"
		self, err := os.Executable()
		if err != nil {
			return jail.Recipe{}, err
		}
		return guest.Launcher(ctx, e.tools, []jail.Bind{{Host: self, Guest: inside}}, jail.Command{
			Path: inside, Argv: []string{name},
			Env: []string{"GOMAXPROCS=2", fmt.Sprintf("GOMEMLIMIT=%dMiB", memoryMB*3/4)},
		})
	})
	j, process, err := e.confine(ctx, source, e.spec(true))
	if err != nil {
		return nil, err
	}
	h := &Helper{Conn: process.Channel, jail: j, process: process}
	if err := j.SetMemory(int64(memoryMB) << 20); err != nil {
		h.Close()
		return nil, unavailable(err)
	}
	// A crash's stack trace must not block on a full pipe.
	for _, output := range []io.Reader{process.Stdout, process.Stderr} {
		go func() { _, _ = io.Copy(io.Discard, output) }()
	}
	return h, nil
}

// Close kills the helper.
func (h *Helper) Close() {
	h.process.Close()
	_ = h.jail.Close() // what it leaves goes with the engine's cgroups
}
