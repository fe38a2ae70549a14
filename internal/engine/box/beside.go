package box

import (
	"context"

	"glovebox/internal/engine/pool"
	"glovebox/internal/engine/process"
	"glovebox/internal/guest"
	"glovebox/internal/jail"
)

// StartBeside starts a process that is the caller's to use and to kill, whatever the
// box's own are doing. Any goroutine may call it.
func (b *Box) StartBeside(ctx context.Context, flavour guest.Flavour) (p *process.Process, err error) {
	err = b.inJail(func(*jail.Disk) error {
		if err := b.Unthrottle(); err != nil {
			return err
		}
		if p, err = b.services.Pools.Start(ctx, b.sandbox, flavour); err != nil {
			return err
		}
		b.limiting.Lock()
		defer b.limiting.Unlock()
		if err = b.limitMemory(b.sandbox); err != nil {
			p.Discard()
		}
		return err
	})
	return p, err
}

// Alive is false if the box has no jail, or one that has died. Any goroutine may call it.
func (b *Box) Alive() bool {
	b.moving.RLock()
	defer b.moving.RUnlock()
	return b.sandbox != nil && b.jail().Alive()
}

// NewFeed makes a pipe that can be a process's standard input. Any goroutine may call it.
func (b *Box) NewFeed() (feed *jail.Feed, err error) {
	err = b.inJail(func(disk *jail.Disk) error {
		feed, err = disk.NewFeed()
		return pool.Unavailable(err)
	})
	return feed, err
}
