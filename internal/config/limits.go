package config

import (
	"fmt"
	"reflect"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/httpkit"
)

// Limits is the section [limits]. engine.Limits and httpkit.Limits explain the fields.
type Limits struct {
	Timeout    Duration `toml:"timeout"`
	MaxTimeout Duration `toml:"max_timeout"`
	Memory     Size     `toml:"memory"`
	MaxMemory  Size     `toml:"max_memory"`
	CPUs       float64  `toml:"cpus"`
	Processes  int      `toml:"processes"`
	OpenFiles  int      `toml:"open_files"`
	WorkDir    Size     `toml:"work_dir"`
	WorkInodes int      `toml:"work_inodes"`

	Code         Size     `toml:"code"`
	Body         Size     `toml:"body"`
	JSONDepth    int      `toml:"json_depth"`
	Upload       Size     `toml:"upload"`
	StallTimeout Duration `toml:"stall_timeout"`

	Output Size `toml:"output"`
	Result Size `toml:"result"`
	Images int  `toml:"images"`
	Files  int  `toml:"files"`
	Frames int  `toml:"frames"`

	Concurrency       int      `toml:"concurrency"`
	KeyConcurrency    int      `toml:"key_concurrency"`
	TenantConcurrency int      `toml:"tenant_concurrency"`
	Queue             int      `toml:"queue"`
	QueueTimeout      Duration `toml:"queue_timeout"`

	ServerMemory Size `toml:"server_memory"`

	Runs        int      `toml:"runs"`
	KeyRuns     int      `toml:"key_runs"`
	TenantRuns  int      `toml:"tenant_runs"`
	ToolWait    Duration `toml:"tool_wait"`
	KeepResults Duration `toml:"keep_results"`
	KeptResults Size     `toml:"results_size"`

	Sessions       int      `toml:"sessions"`
	KeySessions    int      `toml:"key_sessions"`
	TenantSessions int      `toml:"tenant_sessions"`
	SessionMemory  Size     `toml:"session_memory"`
	SleepAfter     Duration `toml:"sleep_after"`
	IdleTimeout    Duration `toml:"idle_timeout"`
	MaxIdleTimeout Duration `toml:"max_idle_timeout"`
}

func defaultLimits() Limits {
	e, h := engine.DefaultLimits(), httpkit.DefaultLimits()
	return Limits{
		Timeout: Duration{e.Timeout}, MaxTimeout: Duration{e.MaxTimeout},
		Memory: Size(e.MemoryMB) * mebibyte, MaxMemory: Size(e.MaxMemoryMB) * mebibyte,
		CPUs: e.CPUs, Processes: e.Processes, OpenFiles: e.OpenFiles,
		WorkDir: Size(e.WorkDirMB) * mebibyte, WorkInodes: e.WorkInodes,
		Code: Size(e.CodeBytes), Upload: Size(e.UploadBytes),
		Body: Size(h.BodyBytes), JSONDepth: h.JSONDepth, StallTimeout: Duration{h.StallTimeout},
		Output: Size(e.OutputBytes), Result: Size(e.ResultBytes), Images: e.Images, Files: e.Files, Frames: e.Frames,
		Concurrency: e.Concurrency, KeyConcurrency: e.KeyConcurrency, TenantConcurrency: e.TenantConcurrency,
		Queue: e.Queue, QueueTimeout: Duration{e.QueueTimeout},
		ServerMemory: Size(e.ServerMemoryMB) * mebibyte,
		Sessions:     e.Sessions, KeySessions: e.KeySessions, TenantSessions: e.TenantSessions,
		SessionMemory: Size(e.SessionMemoryMB) * mebibyte,
		SleepAfter:    Duration{e.SleepAfter}, IdleTimeout: Duration{e.IdleTimeout}, MaxIdleTimeout: Duration{e.MaxIdleTimeout},

		Runs: e.Runs, KeyRuns: e.KeyRuns, TenantRuns: e.TenantRuns,
		ToolWait: Duration{e.ToolWait}, KeepResults: Duration{e.KeepResults}, KeptResults: Size(e.KeptResultsMB) * mebibyte,
	}
}

func (l Limits) engine() engine.Limits {
	return engine.Limits{
		Timeout: l.Timeout.Duration, MaxTimeout: l.MaxTimeout.Duration,
		MemoryMB: l.Memory.MiB(), MaxMemoryMB: l.MaxMemory.MiB(),
		CPUs: l.CPUs, Processes: l.Processes, OpenFiles: l.OpenFiles,
		WorkDirMB: l.WorkDir.MiB(), WorkInodes: l.WorkInodes,
		CodeBytes: int(l.Code), UploadBytes: int64(l.Upload),
		OutputBytes: int(l.Output), ResultBytes: int(l.Result), Images: l.Images, Files: l.Files, Frames: l.Frames,
		Concurrency: l.Concurrency, KeyConcurrency: l.KeyConcurrency, TenantConcurrency: l.TenantConcurrency,
		Queue: l.Queue, QueueTimeout: l.QueueTimeout.Duration,
		ServerMemoryMB: l.ServerMemory.MiB(),
		Sessions:       l.Sessions, KeySessions: l.KeySessions, TenantSessions: l.TenantSessions,
		SessionMemoryMB: l.SessionMemory.MiB(),
		SleepAfter:      l.SleepAfter.Duration, IdleTimeout: l.idleTimeout(), MaxIdleTimeout: l.MaxIdleTimeout.Duration,

		Runs: l.Runs, KeyRuns: l.KeyRuns, TenantRuns: l.TenantRuns,
		ToolWait: l.ToolWait.Duration, KeepResults: l.KeepResults.Duration, KeptResultsMB: l.KeptResults.MiB(),
	}
}

// idleTimeout lets an operator lower the ceiling alone, and the default with it.
func (l Limits) idleTimeout() time.Duration {
	if l.IdleTimeout == defaultLimits().IdleTimeout {
		return min(l.IdleTimeout.Duration, l.MaxIdleTimeout.Duration)
	}
	return l.IdleTimeout.Duration
}

func (l Limits) http() httpkit.Limits {
	return httpkit.Limits{BodyBytes: int64(l.Body), JSONDepth: l.JSONDepth, StallTimeout: l.StallTimeout.Duration}
}

func (l Limits) check() error {
	for key, field := range plainSettings(reflect.ValueOf(l), "limits.") {
		negative := field.CanInt() && field.Int() < 0 || field.CanFloat() && !(field.Float() >= 0)
		// Zero has a meaning for these two: no waiting, and a share of the host's memory.
		if negative || field.IsZero() && key != "limits.queue" && key != "limits.session_memory" {
			return fmt.Errorf("%s must be more than zero", key)
		}
	}
	const above = "limits.%s (%s) is above limits.max_%[1]s (%[3]s): change one of them"
	switch {
	case l.Memory < mebibyte || l.WorkDir < mebibyte:
		return fmt.Errorf(`limits.memory (%s) and limits.work_dir (%s) count bytes: give a unit, as in "512MiB"`, l.Memory, l.WorkDir)
	case l.ServerMemory < 16*mebibyte:
		return fmt.Errorf(`limits.server_memory (%s) must be at least 16MiB`, l.ServerMemory)
	case l.KeptResults < mebibyte:
		return fmt.Errorf(`limits.results_size (%s) must be at least 1MiB`, l.KeptResults)
	case l.Timeout.Duration > l.MaxTimeout.Duration:
		return fmt.Errorf(above, "timeout", l.Timeout, l.MaxTimeout)
	case l.Memory > l.MaxMemory:
		return fmt.Errorf(above, "memory", l.Memory, l.MaxMemory)
	case l.idleTimeout() > l.MaxIdleTimeout.Duration:
		return fmt.Errorf(above, "idle_timeout", l.IdleTimeout, l.MaxIdleTimeout)
	}
	return nil
}
