// Package box is a jail in use, and all that belongs to it: an owner and a role,
// a work directory, the frames that it was granted, its way to the network, and
// its processes.
package box

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/egress"
	"glovebox/internal/engine/pool"
	"glovebox/internal/engine/process"
	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/jail"
	"glovebox/internal/store"
	"glovebox/internal/toolchain"
)

const maxWarnings = 100

// Services are what all boxes share.
type Services struct {
	Pools *pool.Pools
	Store *store.Store
	Tools *toolchain.Toolchain
	Proxy *egress.Proxy // nil unless the operator has listed hosts
	Log   *slog.Logger
	// Rank says whom to serve first when sandboxes are short: the lowest.
	Rank func(store.Owner) int
	// UploadBytes bounds the files that one box is given.
	UploadBytes int64
	// GuestUID is the host's user that guests run as.
	GuestUID int
}

// Options are fixed for the life of a box.
type Options struct {
	Caller   store.Caller
	Strict   bool
	MemoryMB int
	// Offline keeps it from the hosts that the operator has listed.
	Offline bool
	// Home shows the work directory at jail.HomeDir too.
	Home bool
}

// Box takes its jail when it needs its first process. One goroutine uses it at a
// time, but any may call Caller, Restrict and the methods on single files.
type Box struct {
	services *Services
	options  Options
	lineage  atomic.Pointer[store.Lineage]

	// moving is held to replace the sandbox, and read-held by other goroutines that use it.
	moving   sync.RWMutex
	sandbox  *pool.Sandbox
	poolHit  bool
	files    ledger
	captured map[string]captured     // by path
	mounts   map[string]string       // names in jail.DataDir, to paths of the host
	network  atomic.Pointer[network] // nil while it has none
	// limiting is held while the memory limit is raised, and to start a process beside the box's own.
	limiting sync.Mutex

	processes map[guest.Flavour]*process.Process
	lost      map[guest.Flavour]bool // processes that have gone, until TakeLost says so
	warnings  []string

	frames     map[string]string                // by name and by id, to the id
	notes      []string                         // of the frames that the code has loaded
	packagesMu sync.Mutex                       // guards the next two, which commands use too
	required   map[string][]string              // the names of packages, by ecosystem
	packages   map[toolchain.Ecosystem][]string // and where they are
	cleanUps   []func()
}

// New returns an empty box.
func (s *Services) New(o Options) *Box {
	b := &Box{
		services: s, options: o, files: newLedger(), mounts: map[string]string{},
		processes: map[guest.Flavour]*process.Process{}, lost: map[guest.Flavour]bool{},
		frames: map[string]string{}, required: map[string][]string{}, packages: map[toolchain.Ecosystem][]string{},
	}
	b.lineage.Store(&store.Lineage{Scope: o.Caller.Scope})
	return b
}

// Process returns the box's process of that flavour, which it starts if there is
// none that can take a job.
func (b *Box) Process(ctx context.Context, flavour guest.Flavour) (*process.Process, error) {
	b.RemoveDead()
	if err := b.Unthrottle(); err != nil {
		return nil, err
	}
	if b.processes[flavour] == nil {
		if err := b.start(ctx, flavour); err != nil {
			return nil, err
		}
	}
	return b.processes[flavour], b.connect()
}

func (b *Box) start(ctx context.Context, flavour guest.Flavour) error {
	if b.sandbox != nil && b.jail().Alive() {
		p, err := b.services.Pools.Start(ctx, b.sandbox, flavour)
		switch {
		case err == nil:
			b.processes[flavour] = p
			return b.limitMemory(b.sandbox)
		case ctx.Err() != nil: // a caller that has gone is no reason to give up the jail
			return context.Cause(ctx)
		}
		if b.RemoveDead(); len(b.processes) > 0 && b.jail().Alive() { // a move would cost their variables
			return fault.Unavailable.Errorf("another interpreter could not start beside those of this session, "+
				"which may have used up its memory_mb of %d or its processes: %w", b.options.MemoryMB, err)
		}
	}
	kind := pool.Kind{Flavour: flavour, Strict: b.options.Strict}
	kind.Flavour.Instance = ""
	fresh, hit, err := b.services.Pools.Take(ctx, kind, b.services.Rank(b.options.Caller.Owner))
	if err != nil {
		return err
	}
	if err = b.limitMemory(fresh); err == nil && b.options.Home {
		err = pool.Unavailable(fresh.Group.Jail.ShowHome())
	}
	if err == nil {
		err = b.moveTo(fresh)
	}
	if err != nil {
		b.services.Pools.Discard(fresh)
		return err
	}
	b.processes[flavour], b.poolHit = fresh.Process, hit
	return nil
}

// limitMemory must come between the start of a process and its first code.
func (b *Box) limitMemory(s *pool.Sandbox) error {
	err := s.Group.Jail.SetMemory(int64(b.options.MemoryMB) << 20)
	if errors.Is(err, unix.EBUSY) {
		return fault.Invalid.Errorf("memory_mb is %d, which is less than this language's runtime takes to start", b.options.MemoryMB)
	}
	return pool.Unavailable(err)
}

func (b *Box) jail() *jail.Jail { return b.sandbox.Group.Jail }

// Existing returns the box's process of that flavour, if it has one that can take a job.
func (b *Box) Existing(flavour guest.Flavour) *process.Process {
	if p := b.processes[flavour]; p != nil && p.Usable() {
		return p
	}
	return nil
}

// Adopt makes a fork of one of the box's processes its process of that flavour. It must have none.
func (b *Box) Adopt(flavour guest.Flavour, fork *process.Process) { b.processes[flavour] = fork }

// WithHeadroom triples the memory limit while work runs, which must run none of the user's
// cells. That is room for the variables, a fork's copy of them, and pickle's table of them.
// If the box then holds too much for its own limit, shed is called unless
// it is nil, and if that is not enough, all the processes are killed.
func (b *Box) WithHeadroom(work, shed func()) {
	b.limiting.Lock()
	defer b.limiting.Unlock()
	limit := int64(b.options.MemoryMB) << 20
	_ = b.jail().SetMemory(3 * limit) // the work may well fit without
	work()
	// A fork that has just been killed takes a moment to give its memory back.
	for attempt := range 50 {
		if b.jail().SetMemory(limit) == nil {
			return
		}
		if time.Sleep(10 * time.Millisecond); attempt == 25 && shed != nil {
			shed()
		}
	}
	for flavour := range b.processes {
		b.Kill(flavour)
	}
	if b.jail().Clear() != nil || b.jail().SetMemory(limit) != nil {
		_ = b.jail().Close() // the next process moves the box
	}
}

// Roomy reports whether a copy of all that is in the box would fit in it too.
func (b *Box) Roomy() bool { return b.jail().Memory() < int64(b.options.MemoryMB)<<20/3 }

// RemoveDead kills what is left of each process that can take no more jobs.
func (b *Box) RemoveDead() {
	for flavour, p := range b.processes {
		if !p.Usable() {
			b.Kill(flavour)
		}
	}
}

// Kill ends the process of that flavour and all that it started. The rest of the box stays.
func (b *Box) Kill(flavour guest.Flavour) {
	p := b.processes[flavour]
	if p == nil {
		return
	}
	delete(b.processes, flavour)
	b.lost[flavour] = true
	if err := p.Kill(); err != nil {
		b.services.Log.Warn("processes outlived their interpreter", "error", err)
	}
}

// TakeLost reports whether a process of that flavour has gone since it was last asked.
func (b *Box) TakeLost(flavour guest.Flavour) bool {
	defer delete(b.lost, flavour)
	return b.lost[flavour]
}

// Warn leaves a warning for the next Execution.
func (b *Box) Warn(text string) {
	if text = strings.ToValidUTF8(text, "\ufffd"); len(b.warnings) < maxWarnings && !slices.Contains(b.warnings, text) {
		b.warnings = append(b.warnings, text)
	}
}

// TakeWarnings returns what the owner has yet to be told about the box itself.
func (b *Box) TakeWarnings() (warnings []string) {
	warnings, b.warnings = b.warnings, nil
	return warnings
}

// PoolHit reports whether the box's jail was waiting for it.
func (b *Box) PoolHit() bool { return b.poolHit }

// Throttle takes nearly all CPU time from the box.
func (b *Box) Throttle() error { return b.jail().Rest() }

// Unthrottle gives it back, as Process does too.
func (b *Box) Unthrottle() error {
	if b.sandbox == nil {
		return nil
	}
	return pool.Unavailable(b.jail().Wake())
}

// Memory returns the bytes in use. The files that the server wrote are outside its limit, and in this.
func (b *Box) Memory() int64 {
	b.files.mu.Lock()
	defer b.files.mu.Unlock()
	return b.jail().Memory() + b.jail().Disk.Granted() + b.files.written
}

// PeakMemory returns the most bytes that its processes and their files have used.
func (b *Box) PeakMemory() int64 { return b.jail().PeakMemory() }

// Require has a package installed, if the operator allows it, and returns where to import it from.
func (b *Box) Require(ctx context.Context, ecosystem toolchain.Ecosystem, name string) ([]string, error) {
	paths, err := b.services.Tools.Require(ctx, ecosystem, name)
	b.packagesMu.Lock()
	defer b.packagesMu.Unlock()
	if key := string(ecosystem); err == nil && !slices.Contains(b.required[key], name) {
		b.required[key] = append(b.required[key], name)
	}
	for _, path := range paths {
		if !slices.Contains(b.packages[ecosystem], path) {
			b.packages[ecosystem] = append(b.packages[ecosystem], path)
		}
	}
	return paths, err
}

// PackagePaths returns where code finds the packages that were added or required.
func (b *Box) PackagePaths(ecosystem toolchain.Ecosystem) []string {
	b.packagesMu.Lock()
	defer b.packagesMu.Unlock()
	return slices.Concat(b.services.Tools.Added(ecosystem), b.packages[ecosystem])
}

// OnClose has Close call cleanUp.
func (b *Box) OnClose(cleanUp func()) { b.cleanUps = append(b.cleanUps, cleanUp) }

// Empty gives the jail up, with its files and processes. The box keeps its owner,
// role and frames, and takes a new jail for its next process.
func (b *Box) Empty() {
	b.moving.Lock()
	defer b.moving.Unlock()
	b.leaveJail()
	clear(b.mounts)
	clear(b.lost)
}

// leaveJail has the jail killed a moment later, off the request's path.
func (b *Box) leaveJail() {
	b.disconnect()
	if b.sandbox != nil {
		b.services.Pools.Discard(b.sandbox)
	}
	b.sandbox, b.captured = nil, nil
	clear(b.processes)
}

// Close ends the box.
func (b *Box) Close() {
	b.Empty()
	for _, cleanUp := range b.cleanUps {
		cleanUp()
	}
}
