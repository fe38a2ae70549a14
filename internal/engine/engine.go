// Package engine runs code in sandboxes: once, in sessions, and as Glovebox's own
// tasks. Every front door is an adapter over it, and it knows none of them.
//
// All three take one path, in perform.go: a job for a process in a box. The
// packages beneath this one are those parts: admission, box, pool and process,
// and snapshot, which is the stored form of a session.
package engine

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"glovebox/internal/budget"
	"glovebox/internal/egress"
	"glovebox/internal/engine/admission"
	"glovebox/internal/engine/box"
	"glovebox/internal/engine/pool"
	"glovebox/internal/guest"
	"glovebox/internal/jail"
	"glovebox/internal/store"
	"glovebox/internal/toolchain"
)

// startupMemoryMB is what a runtime has to start in, before its job's limit is known.
const startupMemoryMB = 512

// Engine is safe for concurrent use.
type Engine struct {
	options   Options
	limits    Limits
	log       *slog.Logger
	tools     *toolchain.Toolchain
	store     *store.Store
	isolation jail.Layers
	budget    *budget.Budget
	admission *admission.Queue
	pools     *pool.Pools
	boxes     *box.Services
	sessions  *sessionTable
	runs      *runTable
	saves     *admission.Queue // of sessions, in the background
	commands  *admission.Queue // of sessions with commands, which may run for hours, and so take no run's place
	relieving sync.Mutex       // is held while sessions are put to sleep for their memory
	helpers   sync.Map         // from helperKey to *guest.Recipe
}

// New returns at once. Runtimes are installed on first use, or in the background
// if the engine is Warm.
func New(tools *toolchain.Toolchain, st *store.Store, o Options) (*Engine, error) {
	o.Limits = cmp.Or(o.Limits, DefaultLimits())
	o.Policy = cmp.Or(o.Policy, Standard)
	if err := checkPolicy(o.Policy); err != nil {
		return nil, err
	}
	var proxy *egress.Proxy
	var err error
	if len(o.AllowHosts) > 0 {
		if proxy, err = egress.New(o.AllowHosts); err != nil {
			return nil, err
		}
	}
	host, err := jail.NewHost(jail.Cgroups(o.Cgroups))
	if err != nil {
		return nil, err
	}
	e := &Engine{
		options: o, limits: o.Limits, log: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)), tools: tools, store: st,
		isolation: host.Layers(),
		budget:    budget.New(int64(o.Limits.ServerMemoryMB)<<20, func() (budget.File, error) { return st.Stage() }),
		admission: admission.New(o.Limits.admission()),
		sessions:  newSessionTable(o.Limits, host.Memory(), host.RetiredMemory),
		runs:      newRunTable(o.Limits),
		saves:     newSaveQueue(),
		commands:  admission.New(o.Limits.admission()),
	}
	e.pools = pool.New(host, tools, pool.Options{
		PreloadBytes: min(int64(cmp.Or(o.PreloadMB, defaultPreloadMB))<<20, host.Memory()/4),
		Size:         o.poolSize(), Spec: o.Limits.jail(), MaxBody: o.Limits.ResultBytes, Logger: e.log,
		Running: func() int { running, _ := e.admission.Load(); return running },
	})
	e.boxes = &box.Services{
		Pools: e.pools, Store: st, Tools: tools, Proxy: proxy, Log: e.log,
		Rank: e.admission.Rank, UploadBytes: o.Limits.UploadBytes, GuestUID: e.isolation.GuestUID,
	}
	if o.Warm {
		var usual []pool.Kind
		for _, language := range guest.Languages {
			for _, flavour := range language.Usual {
				usual = append(usual, pool.Kind{Flavour: flavour, Strict: o.Policy == Strict})
			}
		}
		e.pools.PrepareLater(usual)
	}
	return e, nil
}

// Prepare installs a language's runtime, and proves that a sandbox can be built for it.
func (e *Engine) Prepare(ctx context.Context, language Language) error {
	found, err := language.lookup()
	if err != nil {
		return err
	}
	return e.pools.Prepare(ctx, pool.Kind{Flavour: found.Choose("")[0], Strict: e.options.Policy == Strict})
}

// Limits returns the limits in force.
func (e *Engine) Limits() Limits { return e.limits }

// Policy returns the loosest policy that a sandbox can have.
func (e *Engine) Policy() Policy { return e.options.Policy }

// Budget returns the bound on the server's own memory, which the front doors share.
func (e *Engine) Budget() *budget.Budget { return e.budget }

// Isolation says which layers are in force.
func (e *Engine) Isolation() jail.Layers { return e.isolation }

// Stats is what the engine is doing.
type Stats struct {
	Running            int   `json:"running"`
	Queued             int   `json:"queued"`
	Pooled             int   `json:"pooled"`
	Sessions           int   `json:"sessions"`
	SessionMemoryBytes int64 `json:"session_memory_bytes"`
	// Background counts the unfinished runs that were begun with Start, and Waiting those of them that wait for tools.
	Background int   `json:"background"`
	Waiting    int   `json:"waiting"`
	KeptBytes  int64 `json:"kept_bytes"`
}

// Stats returns the present figures.
func (e *Engine) Stats() (stats Stats) {
	stats.Running, stats.Queued = e.admission.Load()
	stats.Sessions, stats.SessionMemoryBytes = e.sessions.load()
	stats.Background, stats.Waiting, stats.KeptBytes = e.runs.load()
	stats.Pooled = e.pools.Waiting()
	return stats
}

// Close kills every sandbox. Runs in progress end with an error, and sessions lose
// what they have not saved: SleepSessions comes first.
func (e *Engine) Close() error {
	err := e.pools.Close()
	e.sessions.close()
	e.runs.close()
	return err
}
