package process

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/guest"
)

// forkTimeout bounds a fork, in which the user's own handlers can run.
const forkTimeout = 20 * time.Second

// ErrCannotFork says that a process has declined to fork, and is unharmed.
var ErrCannotFork = errors.New("the process has threads or children that a fork would lack")

// Fork returns a copy of an idle process, as another process of the jail. If the copy
// is expendable, it is the first to be killed when memory runs out.
func (p *Process) Fork(expendable bool) (*Process, error) {
	// A caller that gave up half-way would leave the process out of step, so none can.
	ctx, cancel := context.WithTimeout(context.Background(), forkTimeout)
	defer cancel()
	stuck := context.AfterFunc(ctx, func() { p.Signal(unix.SIGKILL) })
	var answer *guest.Message
	err := p.conn.Fork()
	if err == nil {
		answer, err = p.conn.Receive()
	}
	stuck()
	switch {
	case err == nil && answer.Type == guest.Done:
		return nil, ErrCannotFork
	case err != nil || answer.Type != guest.Ready:
		p.broken = true
		return nil, errors.Join(errors.New("the process did not answer when it was asked to fork"), err)
	}
	adopted, err := p.Adopt(ctx)
	if err != nil {
		return nil, err
	}
	fork := &Process{
		Process: adopted, group: p.group, conn: p.conn.Like(adopted.Channel), expendable: expendable,
		stdout: newTap(adopted.Stdout), stderr: newTap(adopted.Stderr),
	}
	p.group.add(fork)
	return fork, nil
}
