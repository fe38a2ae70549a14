package pool

import (
	"cmp"
	"context"
	"errors"
	"time"

	"glovebox/internal/engine/process"
	"glovebox/internal/guest"
	"glovebox/internal/jail"
)

// A template or the warden can die between being picked and being used.
const attempts = 3

// Sandbox is a jail with one process in it, which is ready for a job.
type Sandbox struct {
	Group   *process.Group
	Process *process.Process
	kind    Kind
}

func (ps *Pools) build(k Kind) (*Sandbox, error) {
	spec, s := ps.options.Spec, &Sandbox{kind: k}
	spec.Strict = k.Strict
	err := ps.retry(ps.life, k.Flavour, func(o process.Options) error {
		j, err := ps.host.NewJail(spec)
		if err != nil {
			return err
		}
		s.Group = process.NewGroup(j)
		if s.Process, err = s.Group.Start(ps.life, o); err != nil {
			_ = s.Group.Close() // err says more
		}
		return err
	})
	switch {
	case err == nil:
		return s, nil
	case ps.Closed():
		return nil, ErrClosed
	}
	ps.options.Logger.Warn("a sandbox could not be built", "for", cmp.Or(k.Flavour.Exec, k.Flavour.Template).Name, "error", err)
	return nil, err
}

// Start starts another process in a sandbox that is in use.
func (ps *Pools) Start(ctx context.Context, s *Sandbox, flavour guest.Flavour) (p *process.Process, err error) {
	err = ps.retry(ctx, flavour, func(o process.Options) (err error) {
		p, err = s.Group.Start(ctx, o)
		return err
	})
	return p, err
}

// retry calls start, a few times if need be, with what a process of that flavour is started from.
func (ps *Pools) retry(ctx context.Context, flavour guest.Flavour, start func(process.Options) error) (err error) {
	o := process.Options{Plain: flavour.Plain, MaxBody: ps.options.MaxBody}
	if o.Exec, err = ps.command(ctx, flavour.Exec); err != nil {
		return Unavailable(err)
	}
	for attempt := range attempts {
		time.Sleep(time.Duration(attempt) * 50 * time.Millisecond) // lets the news of a death arrive
		if o.Template, err = ps.template(flavour.Template).get(ctx); err == nil {
			err = start(o)
		} else if !errors.Is(err, jail.ErrGone) {
			break
		}
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	return Unavailable(err)
}

// command prepares a recipe once. A template knows a command by its address.
func (ps *Pools) command(ctx context.Context, recipe *guest.Recipe) (*jail.Command, error) {
	ps.mu.Lock()
	known := ps.commands[recipe]
	ps.mu.Unlock()
	if recipe == nil || known != nil {
		return known, nil
	}
	command, err := recipe.Prepare(ctx, ps.tools)
	if err != nil {
		return nil, err
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.commands[recipe] = cmp.Or(ps.commands[recipe], &command)
	return ps.commands[recipe], nil
}

func (ps *Pools) destroy(s *Sandbox) {
	if err := s.Group.Close(); err != nil {
		ps.options.Logger.Warn("a jail was not cleaned up", "error", err)
	}
}
