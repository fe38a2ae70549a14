package engine

import (
	"cmp"
	"log/slog"
	"time"

	"glovebox/internal/engine/admission"
	"glovebox/internal/jail"
	"glovebox/internal/store"
)

// Limits bound what callers and their code can use. DefaultLimits has the defaults.
type Limits struct {
	Timeout     time.Duration
	MaxTimeout  time.Duration
	MemoryMB    int
	MaxMemoryMB int
	CPUs        float64
	Processes   int // threads included
	OpenFiles   int
	WorkDirMB   int // with /tmp and /dev/shm
	WorkInodes  int

	CodeBytes   int
	OutputBytes int // for each of stdout and stderr
	ResultBytes int
	UploadBytes int64 // also bounds a saved frame
	Images      int
	Files       int
	Frames      int // saved by one run

	Concurrency       int // runs at once
	KeyConcurrency    int // below Concurrency, so that one key's tenants leave room for other keys
	TenantConcurrency int
	Queue             int // runs that wait for their turn
	QueueTimeout      time.Duration

	// ServerMemoryMB is what the server itself may hold of requests and replies.
	ServerMemoryMB int

	// These bound the runs that are in the background or have tools.
	Runs, KeyRuns, TenantRuns int           // that have not ended
	ToolWait                  time.Duration // for one round's results
	KeepResults               time.Duration
	KeptResultsMB             int // a key may have three quarters of it, and a tenant half

	Sessions        int // that are awake
	KeySessions     int
	TenantSessions  int
	SessionMemoryMB int // really in use by all sessions; zero is 70% of the host's
	SleepAfter      time.Duration
	IdleTimeout     time.Duration
	MaxIdleTimeout  time.Duration
}

// DefaultLimits returns the limits that hold unless the operator sets others.
func DefaultLimits() Limits {
	return Limits{
		Timeout: 30 * time.Second, MaxTimeout: 10 * time.Minute,
		MemoryMB: 512, MaxMemoryMB: 4096,
		CPUs: 1, Processes: 128, OpenFiles: 1024,
		WorkDirMB: 256, WorkInodes: 20_000,

		CodeBytes: 4 << 20, OutputBytes: 4 << 20, ResultBytes: 32 << 20, UploadBytes: 1 << 30,
		Images: 100, Files: 100, Frames: 100,

		Concurrency: 32, KeyConcurrency: 24, TenantConcurrency: 16, Queue: 512, QueueTimeout: 2 * time.Minute,

		ServerMemoryMB: 256,

		Runs: 2048, KeyRuns: 1536, TenantRuns: 1024, ToolWait: 5 * time.Minute, KeepResults: time.Hour, KeptResultsMB: 1024,

		Sessions: 4096, KeySessions: 3072, TenantSessions: 2048,
		SleepAfter: 30 * time.Minute, IdleTimeout: 7 * 24 * time.Hour, MaxIdleTimeout: 30 * 24 * time.Hour,
	}
}

func (l Limits) admission() admission.Limits {
	return admission.Limits{
		Concurrency: l.Concurrency, KeyConcurrency: l.KeyConcurrency, TenantConcurrency: l.TenantConcurrency,
		Queue: l.Queue, QueueTimeout: l.QueueTimeout,
	}
}

func (l Limits) jail() jail.Spec {
	return jail.Spec{
		MemoryBytes: int64(max(l.MemoryMB, startupMemoryMB)) << 20,
		CPUs:        l.CPUs,
		Processes:   l.Processes,
		OpenFiles:   l.OpenFiles,
		DiskBytes:   int64(l.WorkDirMB) << 20,
		Inodes:      l.WorkInodes,
	}
}

// defaultPreloadMB has room for about six templates.
const defaultPreloadMB = 1024

// Options configure an Engine.
type Options struct {
	Limits Limits
	// Policy is the loosest policy that a caller can have. Zero is Standard.
	Policy Policy
	// Warm starts templates and fills pools ahead of demand. A process that does
	// one job and exits is quicker without.
	Warm bool
	// PoolSize is the most sandboxes of one kind that wait for a job. Zero is 8,
	// and a negative size keeps none.
	PoolSize int
	// PreloadMB bounds the templates that are kept on demand, as does a quarter of the
	// host's memory. Zero is 1024, and a negative size keeps none.
	PreloadMB int
	// Cgroups is "auto" (or empty), "required", or "off" for the fallback.
	Cgroups string
	// AllowHosts are the outside hosts that code may reach.
	AllowHosts []string
	// Replica, if set, is how others that share the store reach this server.
	Replica string
	Logger  *slog.Logger
	// Observe, if set, is told of every finished run. It must not block.
	Observe func(Observation)
}

func (o Options) poolSize() int {
	if !o.Warm {
		return 0
	}
	return max(0, cmp.Or(o.PoolSize, 8))
}

// Observation is a finished run, without its code or data.
type Observation struct {
	Owner    store.Owner
	Language Language
	Status   Status
	Session  bool
	PoolHit  bool
	Queued   time.Duration
	Elapsed  time.Duration
}
