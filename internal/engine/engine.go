// Package engine runs code in sandboxes: one-shot runs, sessions and trusted
// tasks, with the pools and the admission behind them. Every front door is an
// adapter over it.
package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"

	"glovebox/internal/egress"
	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/jail"
	"glovebox/internal/store"
	"glovebox/internal/toolchain"
)

var errClosed = fault.Unavailable.Errorf("the server is shutting down")

// Engine is safe for concurrent use.
type Engine struct {
	options   Options
	limits    Limits
	log       *slog.Logger
	tools     *toolchain.Toolchain
	store     *store.Store
	host      *jail.Host
	proxy     *egress.Proxy // nil unless the operator has listed hosts
	admission *admission
	sessions  *sessionTable

	life       context.Context // ends at Close
	end        context.CancelCauseFunc
	background sync.WaitGroup

	mu        sync.Mutex
	templates map[templateKey]*templateSource
	pools     map[kind]*pool
}

// New returns at once. Runtimes are installed on first use, or in the background
// if the engine is Warm.
func New(tools *toolchain.Toolchain, st *store.Store, o Options) (*Engine, error) {
	o.Limits = cmp.Or(o.Limits, DefaultLimits())
	o.Policy = cmp.Or(o.Policy, Standard)
	o.PoolSize = cmp.Or(o.PoolSize, 8)
	if err := checkPolicy(o.Policy); err != nil {
		return nil, err
	}
	e := &Engine{
		options: o, limits: o.Limits, log: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)), tools: tools, store: st,
		admission: newAdmission(o.Limits),
		templates: map[templateKey]*templateSource{}, pools: map[kind]*pool{},
	}
	var err error
	if len(o.AllowHosts) > 0 {
		if e.proxy, err = egress.New(o.AllowHosts); err != nil {
			return nil, err
		}
	}
	if e.host, err = jail.NewHost(jail.Cgroups(o.Cgroups)); err != nil {
		return nil, err
	}
	e.sessions = newSessionTable(o.Limits, e.host.Memory())
	e.life, e.end = context.WithCancelCause(context.Background())
	if o.Warm {
		e.spawn(e.prestart)
	}
	return e, nil
}

// spawn runs work in the background, unless the engine is closed. Close waits for it.
func (e *Engine) spawn(work func()) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.life.Err() != nil {
		return false
	}
	e.background.Go(work)
	return true
}

// prestart fills the usual pools one after another, the quickest first.
func (e *Engine) prestart() {
	strict := e.options.Policy == Strict
	for _, k := range []kind{
		{Python, guest.PythonBare, strict},
		{Python, guest.PythonData, strict},
		{Python, guest.PythonPlot, strict},
		{Python, guest.PythonSession, strict},
		kindFor(Node, "", false, strict),
	} {
		if err := e.prepare(e.life, k); err != nil && e.life.Err() == nil {
			e.log.Warn("a runtime is not ready", "language", k.runtime, "error", err)
		}
	}
}

// Prepare installs a language's runtime, and proves that a sandbox can be built for it.
func (e *Engine) Prepare(ctx context.Context, language Language) error {
	return e.prepare(ctx, kindFor(language, "", false, e.options.Policy == Strict))
}

func (e *Engine) prepare(ctx context.Context, k kind) error {
	p := e.pool(k)
	box, _, err := p.take(ctx, 0)
	if err == nil {
		p.putBack(box)
	}
	return err
}

// Limits returns the limits in force.
func (e *Engine) Limits() Limits { return e.limits }

// Isolation says which layers are in force.
func (e *Engine) Isolation() jail.Layers { return e.host.Layers() }

// Stats is what the engine is doing.
type Stats struct {
	Running            int   `json:"running"`
	Queued             int   `json:"queued"`
	Pooled             int   `json:"pooled"`
	Sessions           int   `json:"sessions"`
	SessionMemoryBytes int64 `json:"session_memory_bytes"`
}

// Stats returns the present figures.
func (e *Engine) Stats() (stats Stats) {
	stats.Running, stats.Queued = e.admission.load()
	stats.Sessions, stats.SessionMemoryBytes = e.sessions.load()
	for _, p := range e.allPools() {
		stats.Pooled += p.size()
	}
	return stats
}

// Close kills every sandbox. Runs in progress end with an error.
func (e *Engine) Close() error {
	e.mu.Lock()
	e.end(errClosed)
	e.mu.Unlock()
	// The quickest way to end them all; what follows only releases descriptors.
	err := e.host.Close()
	for _, session := range e.sessions.all() {
		session.Close()
	}
	e.background.Wait()
	for _, p := range e.allPools() {
		p.drain()
	}
	for _, source := range e.templates {
		source.retire()
	}
	return err
}

// unavailable marks a failure to build a sandbox as one that the caller may be told of.
func unavailable(err error) error {
	if err == nil || fault.KindOf(err) != fault.Internal || errors.Is(err, context.Canceled) {
		return err
	}
	return fault.Unavailable.Errorf("%w", err)
}
