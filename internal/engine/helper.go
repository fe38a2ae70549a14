package engine

import (
	"context"
	"fmt"
	"net"
	"os"

	"glovebox/internal/engine/box"
	"glovebox/internal/guest"
	"glovebox/internal/jail"
	"glovebox/internal/toolchain"
)

// Helper is this same binary, running in a strict box.
type Helper struct {
	Conn net.Conn // the helper's descriptor 3

	box *box.Box
}

type helperKey struct {
	name     string
	memoryMB int
}

// StartSelf starts a helper whose argv[0] is name. It is for Go code that handles
// untrusted input and could crash on it, as a stack overflow can't be recovered.
func (e *Engine) StartSelf(ctx context.Context, name string, memoryMB int) (*Helper, error) {
	key := helperKey{name, memoryMB}
	known, _ := e.helpers.LoadOrStore(key, &guest.Recipe{Name: name, Prepare: key.command})
	recipe, _ := known.(*guest.Recipe)
	b := e.boxes.New(box.Options{Strict: true, MemoryMB: memoryMB})
	p, err := b.Process(ctx, guest.Flavour{Template: guest.Launcher, Exec: recipe, Plain: true})
	if err != nil {
		b.Close()
		return nil, err
	}
	return &Helper{p.Channel, b}, nil
}

func (k helperKey) command(context.Context, *toolchain.Toolchain) (jail.Command, error) {
	const inside = "/opt/glovebox/bin/glovebox"
	self, err := os.Executable()
	return jail.Command{
		Path: inside, Argv: []string{k.name}, Binds: []jail.Bind{{Host: self, Guest: inside}},
		Env: []string{"GOMAXPROCS=2", fmt.Sprintf("GOMEMLIMIT=%dMiB", k.memoryMB*3/4)},
	}, err
}

// Close kills the helper.
func (h *Helper) Close() {
	h.Conn.Close()
	h.box.Close()
}
