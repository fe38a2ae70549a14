package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"glovebox/internal/config"
	"glovebox/internal/jail"
	"glovebox/internal/server"
	"glovebox/internal/store"
	"glovebox/internal/toolchain"
)

type doctorCommand struct {
	JSON bool `help:"Print the findings as JSON."`
}

func (*doctorCommand) Help() string {
	return `Installs the runtimes if need be, then runs code that tries each layer from the inside. The exit status is not zero if a check fails; a warning doesn't count.

Examples:

	glovebox doctor
	glovebox doctor --json | jq -r .runtimes.python.path`
}

// The outcomes of a check.
const (
	passed = "ok"
	warned = "warning"
	failed = "failed"
)

type finding struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

type runtimeFinding struct {
	Path     string            `json:"path"`
	Version  string            `json:"version"`
	Packages map[string]string `json:"packages"`
}

type diagnosis struct {
	OK        bool                      `json:"ok"`
	Version   string                    `json:"version"`
	Runtimes  map[string]runtimeFinding `json:"runtimes"`
	Isolation *jail.Layers              `json:"isolation"`
	Checks    []finding                 `json:"checks"`

	quiet bool
}

func (c *doctorCommand) Run(ctx context.Context, g *globals) error {
	cfg, err := g.config()
	if err != nil {
		return err
	}
	options, err := cfg.Options()
	if err != nil {
		return err
	}
	d := &diagnosis{OK: true, Version: server.Version(), Runtimes: map[string]runtimeFinding{}, quiet: c.JSON}
	d.checkDataDir(cfg.DataDir)
	tools := toolchain.New(options.Toolchain)
	havePython := d.checkRuntime(ctx, "python", tools.Python, failed)
	// Python works on a host without Node.
	haveNode := d.checkRuntime(ctx, "nodejs", tools.Node, warned)
	if havePython {
		err = d.checkSandboxes(ctx, g, cfg, haveNode)
	}
	if err = errors.Join(err, ctx.Err()); err == nil && c.JSON {
		err = printJSON(d)
	}
	if err == nil && !d.OK {
		return exitStatus(1)
	}
	return err
}

func (d *diagnosis) add(f finding) {
	d.Checks, d.OK = append(d.Checks, f), d.OK && f.Status != failed
	if d.quiet {
		return
	}
	const indent = "\n                        "
	text := strings.TrimSpace(f.Detail + "\n" + f.Remedy)
	fmt.Printf("%-8s %-14s %s\n", f.Status, f.Name, strings.ReplaceAll(text, "\n", indent))
}

func (d *diagnosis) fail(name string, err error) {
	f := finding{Name: name, Status: failed, Detail: err.Error()}
	if step, ok := errors.AsType[*jail.StepError](err); ok {
		f.Remedy = step.Remedy()
		f.Detail = strings.TrimSuffix(f.Detail, ". "+f.Remedy)
	}
	d.add(f)
}

// checkDataDir doesn't create the directory: whoever only runs scripts never needs it.
func (d *diagnosis) checkDataDir(dir string) {
	var err error
	if dir == "" {
		if dir, err = store.DefaultDir(); err != nil {
			d.add(finding{Name: "data", Status: warned, Detail: err.Error()})
			return
		}
	}
	nearest := dir
	for _, err := os.Stat(nearest); errors.Is(err, os.ErrNotExist) && nearest != filepath.Dir(nearest); _, err = os.Stat(nearest) {
		nearest = filepath.Dir(nearest)
	}
	if err := unix.Access(nearest+"/.", unix.W_OK|unix.X_OK); err != nil {
		d.add(finding{"data", warned, fmt.Sprintf("%s can't be written: %v", dir, err), "To serve, name another directory in GLOVEBOX_DATA_DIR"})
		return
	}
	d.add(finding{Name: "data", Status: passed, Detail: dir})
}

func (d *diagnosis) checkRuntime(ctx context.Context, name string, install func(context.Context) (toolchain.Runtime, error), ifMissing string) bool {
	runtime, err := install(ctx)
	found := runtimeFinding{Path: runtime.HostPath, Version: runtime.Version, Packages: map[string]string{}}
	for _, p := range runtime.Packages {
		found.Packages[p.Name] = p.Version
	}
	d.Runtimes[name] = found
	if err != nil {
		d.add(finding{Name: name, Status: ifMissing, Detail: err.Error()})
		return false
	}
	d.add(finding{Name: name, Status: passed, Detail: fmt.Sprintf("%s with %d packages, at %s", found.Version, len(found.Packages), found.Path)})
	return true
}

func (d *diagnosis) checkSandboxes(ctx context.Context, g *globals, cfg *config.Config, haveNode bool) error {
	// The trials choose their own policy, and a strict server would refuse to loosen it.
	cfg.Policy = "standard"
	services, err := g.scratch(cfg)
	if err != nil {
		d.fail("jail", err)
		return nil
	}
	layers := services.Engine.Isolation()
	d.Isolation = &layers
	if layers.Degraded == "" {
		d.add(finding{Name: "limits", Status: passed, Detail: "by " + layers.Limits})
	} else {
		d.add(finding{"limits", warned, "by the fallback, rlimits and a watchdog: " + layers.Degraded, layers.Remedy})
	}
	for i, t := range (lab{engine: services.Engine, dir: services.dir}).trials(haveNode) {
		detail, err := t.try(ctx)
		if err == nil {
			d.add(finding{Name: t.name, Status: passed, Detail: detail})
			continue
		}
		d.fail(t.name, err)
		if i == 0 || ctx.Err() != nil { // without a jail, the rest would only say the same
			break
		}
	}
	return services.Close()
}
