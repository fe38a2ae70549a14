// Package toolchain installs the runtimes that sandboxes run on, and the
// packages that extend them.
//
// All that it makes lives in one cache directory, in subdirectories that are
// named after their inputs, appear whole or not at all, and never change.
// Several processes may share the cache, and once it is filled it may be
// read-only.
package toolchain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"glovebox/internal/jail"
)

// Where a jail finds what the toolchain installed.
const (
	PythonDir   = "/opt/glovebox/python"
	NodeDir     = "/opt/glovebox/node"
	PyodideDir  = "/opt/glovebox/pyodide"
	PackagesDir = "/opt/glovebox/packages"
)

// Options configure a Toolchain. The zero value is ready for use.
type Options struct {
	CacheDir string    // default: glovebox in the user's cache directory
	Progress io.Writer // told about each step of an install; may be nil
	Python   string    // the host's Python; default: the first fit one on PATH
	Node     string    // the host's Node; default: the first fit one on PATH

	OnDemand OnDemand
	// PyodideURL is the URL or folder of Pyodide's distribution; default: its CDN.
	PyodideURL string
}

// Runtime is an installed interpreter with its pinned packages.
type Runtime struct {
	Version  string      // the interpreter's, such as 3.13.0
	HostPath string      // the interpreter on the host
	Path     string      // the interpreter in a jail
	Binds    []jail.Bind // to be mounted in this order: one may cover part of another
	Env      []string    // what the interpreter needs in a jail to find its files
	Packages []Package   // those on offer, without their dependencies

	dir  string // the installation in the cache
	host interpreter
}

// Package is a package at one version.
type Package struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Toolchain manages one cache directory. It is safe for concurrent use.
type Toolchain struct {
	options    Options
	python     atomic.Pointer[Runtime]
	node       atomic.Pointer[Runtime]
	pyodide    atomic.Pointer[Runtime]
	progressMu sync.Mutex
	installs   singleflight.Group
}

// New returns a Toolchain. It installs nothing until something is asked for.
func New(o Options) *Toolchain {
	if o.CacheDir == "" {
		if base, err := os.UserCacheDir(); err == nil {
			o.CacheDir = filepath.Join(base, "glovebox")
		}
	} else if abs, err := filepath.Abs(o.CacheDir); err == nil {
		o.CacheDir = abs
	}
	return &Toolchain{options: o}
}

var errNoCacheDir = errors.New("there is no home directory to keep runtimes in: set GLOVEBOX_CACHE_DIR")

// CacheDir returns the directory that holds all that is installed.
func (t *Toolchain) CacheDir() string { return t.options.CacheDir }

// Python returns the Python runtime, which it installs on first use.
func (t *Toolchain) Python(ctx context.Context) (Runtime, error) {
	return memoised(ctx, &t.python, t.preparePython)
}

// Node returns the Node runtime, which it installs on first use.
func (t *Toolchain) Node(ctx context.Context) (Runtime, error) {
	return memoised(ctx, &t.node, t.prepareNode)
}

// Pyodide returns Node with Pyodide's npm package in PyodideDir/node_modules,
// which it installs on first use.
func (t *Toolchain) Pyodide(ctx context.Context) (Runtime, error) {
	return memoised(ctx, &t.pyodide, t.preparePyodide)
}

// Installed reports whether the runtime "python", "nodejs" or "pyodide" is ready.
// It starts no process and installs nothing.
func (t *Toolchain) Installed(name string) bool {
	return t.installedDir(name) != ""
}

// installedDir returns the directory of a runtime that is ready, or "".
func (t *Toolchain) installedDir(name string) string {
	var dir string
	switch name {
	case "python":
		if host, ok := t.recall(hostPython, t.options.Python); ok {
			dir = t.path(name + "-" + pythonKey(host))
		}
	case "nodejs":
		if _, ok := t.recall(hostNode, t.options.Node); ok {
			dir = t.path(name + "-" + digest(nodeManifest, nodeLock))
		}
	case "pyodide":
		if _, ok := t.recall(hostNode, t.options.Node); ok {
			dir = t.path(name + "-" + digest(pyodideManifest, pyodideLock))
		}
	}
	if dir == "" || !exists(dir) {
		return ""
	}
	return dir
}

// memoised keeps the first success of prepare. A failure is tried again, since
// its cause is often the network.
func memoised(ctx context.Context, slot *atomic.Pointer[Runtime], prepare func(context.Context) (Runtime, error)) (Runtime, error) {
	if slot.Load() == nil {
		r, err := prepare(ctx)
		if err != nil {
			return Runtime{}, err
		}
		slot.CompareAndSwap(nil, &r)
	}
	r := *slot.Load()
	// Callers append to these, and must not share spare capacity.
	r.Binds, r.Env = slices.Clip(r.Binds), slices.Clip(r.Env)
	return r, nil
}

func (t *Toolchain) path(elem ...string) string {
	return filepath.Join(t.options.CacheDir, filepath.Join(elem...))
}

func (t *Toolchain) progress(format string, args ...any) {
	if t.options.Progress == nil {
		return
	}
	t.progressMu.Lock()
	defer t.progressMu.Unlock()
	_, _ = fmt.Fprintf(t.options.Progress, format+"\n", args...)
}
