package api

import (
	"cmp"
	"context"
	"net/http"

	"glovebox/internal/engine"
	"glovebox/internal/httpkit"
	"glovebox/internal/jail"
	"glovebox/internal/toolchain"
)

type info struct {
	Version    string                 `json:"version"`
	Replica    string                 `json:"replica,omitempty"`
	Isolation  jail.Layers            `json:"isolation" doc:"The layers that are in force."`
	Policy     engine.Policy          `json:"policy" doc:"The loosest policy that a run can have."`
	AllowHosts []string               `json:"allow_hosts" doc:"The outside hosts that code may reach."`
	Runtimes   map[string]runtimeInfo `json:"runtimes"`
	Limits     limitsInfo             `json:"limits"`
}

type runtimeInfo struct {
	Installed bool              `json:"installed" doc:"If not, its first use installs it."`
	Version   string            `json:"version,omitempty"`
	Packages  map[string]string `json:"packages,omitempty" doc:"Versions, by name."`
}

type limitsInfo struct {
	TimeoutMS     int64   `json:"timeout_ms"`
	MaxTimeoutMS  int64   `json:"max_timeout_ms"`
	MemoryMB      int     `json:"memory_mb"`
	MaxMemoryMB   int     `json:"max_memory_mb"`
	CPUs          float64 `json:"cpus"`
	Processes     int     `json:"processes"`
	WorkDirMB     int     `json:"work_dir_mb"`
	CodeBytes     int     `json:"code_bytes"`
	BodyBytes     int64   `json:"body_bytes"`
	JSONDepth     int     `json:"json_depth"`
	UploadBytes   int64   `json:"upload_bytes"`
	OutputBytes   int     `json:"output_bytes"`
	ResultBytes   int     `json:"result_bytes"`
	Images        int     `json:"images"`
	Files         int     `json:"files"`
	IdleTimeoutMS int64   `json:"idle_timeout_ms"`
	ToolWaitMS    int64   `json:"tool_wait_ms"`
	KeepResultsMS int64   `json:"keep_results_ms"`
}

func (a *API) infoRoutes() []httpkit.Route {
	return []httpkit.Route{{
		Pattern: "GET /v1/info", Handle: a.info,
		Doc: httpkit.Doc{ID: "getInfo", Summary: "Describe the server: isolation, runtimes and limits", Response: info{}},
	}}
}

func (a *API) info(w http.ResponseWriter, r *http.Request) error {
	limits, httpLimits := a.Engine.Limits(), httpkit.LimitsOf(r.Context())
	return httpkit.WriteJSON(w, http.StatusOK, info{
		Version:    a.Version,
		Replica:    a.Settings.Replica,
		Isolation:  a.Engine.Isolation(),
		Policy:     cmp.Or(a.Settings.Policy, engine.Standard),
		AllowHosts: append([]string{}, a.Settings.AllowHosts...),
		Runtimes: map[string]runtimeInfo{
			"python": a.runtime(r.Context(), "python", a.Tools.Python),
			"nodejs": a.runtime(r.Context(), "nodejs", a.Tools.Node),
		},
		Limits: limitsInfo{
			TimeoutMS: limits.Timeout.Milliseconds(), MaxTimeoutMS: limits.MaxTimeout.Milliseconds(),
			MemoryMB: limits.MemoryMB, MaxMemoryMB: limits.MaxMemoryMB,
			CPUs: limits.CPUs, Processes: limits.Processes, WorkDirMB: limits.WorkDirMB,
			CodeBytes: limits.CodeBytes, BodyBytes: httpLimits.BodyBytes, JSONDepth: httpLimits.JSONDepth,
			UploadBytes: limits.UploadBytes, OutputBytes: limits.OutputBytes, ResultBytes: limits.ResultBytes,
			Images: limits.Images, Files: limits.Files, IdleTimeoutMS: limits.IdleTimeout.Milliseconds(),
			ToolWaitMS: limits.ToolWait.Milliseconds(), KeepResultsMS: limits.KeepResults.Milliseconds(),
		},
	})
}

// runtime never installs: asking about the server must be quick.
func (a *API) runtime(ctx context.Context, name string, find func(context.Context) (toolchain.Runtime, error)) runtimeInfo {
	if !a.Tools.Installed(name) {
		return runtimeInfo{}
	}
	runtime, err := find(ctx)
	if err != nil {
		return runtimeInfo{}
	}
	packages := make(map[string]string, len(runtime.Packages))
	for _, p := range runtime.Packages {
		packages[p.Name] = p.Version
	}
	return runtimeInfo{Installed: true, Version: runtime.Version, Packages: packages}
}
