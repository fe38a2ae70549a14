// Package pool keeps sandboxes waiting for jobs, and the templates that they are forked from.
package pool

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/jail"
	"glovebox/internal/toolchain"
)

const (
	// usualFloor is how many sandboxes of a kind that has been used are always waiting.
	usualFloor = 2
	// replyHeadStart is how long the work that follows a run waits for its reply to go out.
	replyHeadStart = 2 * time.Millisecond
)

// ErrClosed is the error of all that is asked of closed pools.
var ErrClosed = fault.Unavailable.Errorf("the server is shutting down")

// Kind is what makes waiting sandboxes interchangeable. They are already
// confined, so the policy is part of it.
type Kind struct {
	Flavour guest.Flavour
	Strict  bool
}

// Options configure Pools.
type Options struct {
	// Size is the most sandboxes of one kind that wait. With zero, each is built when it is asked for.
	Size int
	// PreloadBytes bounds the memory of the templates that are kept on demand.
	PreloadBytes int64
	// Spec is that of every jail, but for its policy.
	Spec jail.Spec
	// MaxBody bounds the body of a message from a process.
	MaxBody int
	// Running returns how many runs are in progress.
	Running func() int
	Logger  *slog.Logger
}

// Pools has a pool for each kind of sandbox. It is safe for concurrent use.
type Pools struct {
	host    *jail.Host
	tools   *toolchain.Toolchain
	options Options

	life    context.Context // ends at Close
	end     context.CancelCauseFunc
	workers sync.WaitGroup

	mu        sync.Mutex
	pools     map[Kind]*pool[*Sandbox]
	templates map[*guest.Recipe]*templateSource
	commands  map[*guest.Recipe]*jail.Command

	demand demand
}

// New returns pools that take over host. They are empty until they are used.
func New(host *jail.Host, tools *toolchain.Toolchain, o Options) *Pools {
	ps := &Pools{
		host: host, tools: tools, options: o,
		pools: map[Kind]*pool[*Sandbox]{}, templates: map[*guest.Recipe]*templateSource{}, commands: map[*guest.Recipe]*jail.Command{},
		demand: demand{leases: map[*guest.Recipe]*lease{}},
	}
	ps.life, ps.end = context.WithCancelCause(context.Background())
	return ps
}

// background runs work in another goroutine, which Close waits for.
func (ps *Pools) background(work func()) error {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.Closed() {
		return ErrClosed
	}
	ps.workers.Go(work)
	return nil
}

func (ps *Pools) pool(k Kind) *pool[*Sandbox] {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.pools[k] == nil {
		floor, ceiling := ps.bounds(k)
		if k.Flavour.OnDemand {
			floor, ceiling = 0, 0
		}
		ps.pools[k] = newPool(maker[*Sandbox]{
			build:      func() (*Sandbox, error) { return ps.build(k) },
			warm:       func(s *Sandbox) error { return s.Process.Warm(k.Flavour) },
			alive:      func(s *Sandbox) bool { return s.Process.Usable() },
			destroy:    ps.destroy,
			background: ps.background,
			cores:      func() (int, bool) { return runtime.GOMAXPROCS(0), ps.options.Running() < runtime.GOMAXPROCS(0) },
		}, floor, ceiling)
	}
	return ps.pools[k]
}

func (ps *Pools) bounds(k Kind) (floor, ceiling int) {
	switch ceiling = ps.options.Size; {
	case k.Flavour.Plain:
		ceiling = 0
	case k.Flavour.Large:
		ceiling = min(ceiling, 1)
	}
	return min(usualFloor, ceiling), ceiling
}

func (ps *Pools) all() []*pool[*Sandbox] {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return slices.Collect(maps.Values(ps.pools))
}

// Take returns a sandbox that nobody has used, and whether it was waiting. If
// callers have to wait, those of the lowest rank go first.
func (ps *Pools) Take(ctx context.Context, k Kind, rank int) (s *Sandbox, hit bool, err error) {
	if k.Flavour.OnDemand {
		defer ps.demand.taken(k)
	}
	return ps.pool(k).take(ctx, rank)
}

// Discard destroys a used sandbox and has it replaced, off the request's path.
func (ps *Pools) Discard(s *Sandbox) {
	later := func() {
		time.Sleep(replyHeadStart)
		ps.pool(s.kind).refill()
		ps.destroy(s)
	}
	if ps.background(later) != nil {
		ps.destroy(s)
	}
}

// Prepare installs what a kind needs, and proves that a sandbox can be built for it.
func (ps *Pools) Prepare(ctx context.Context, k Kind) error { return ps.pool(k).prove(ctx) }

// PrepareLater fills the pools of these kinds in the background, one after another.
func (ps *Pools) PrepareLater(kinds []Kind) {
	_ = ps.background(func() { // closed pools need nothing
		for _, k := range kinds {
			_ = ps.Prepare(ps.life, k) // build has logged it, and the first run will try again
		}
	})
}

// Waiting returns how many sandboxes are.
func (ps *Pools) Waiting() (count int) {
	for _, p := range ps.all() {
		count += p.size()
	}
	return count
}

// Closed reports whether Close has been called.
func (ps *Pools) Closed() bool { return ps.life.Err() != nil }

// Close kills every sandbox, in use or not.
func (ps *Pools) Close() error {
	ps.mu.Lock()
	ps.end(ErrClosed)
	ps.mu.Unlock()
	// The quickest way to end them all; what follows only releases descriptors.
	err := ps.host.Close()
	ps.workers.Wait()
	ps.demand.stop()
	for _, p := range ps.all() {
		p.close()
	}
	ps.mu.Lock()
	sources := slices.Collect(maps.Values(ps.templates))
	ps.mu.Unlock()
	for _, source := range sources {
		source.retire()
	}
	return err
}

// Unavailable marks a failure of a jail as one that the caller may be told of.
func Unavailable(err error) error {
	if err == nil || fault.KindOf(err) != fault.Internal || errors.Is(err, context.Canceled) {
		return err
	}
	return fault.Unavailable.Errorf("%w", err)
}
