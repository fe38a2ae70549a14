package toolchain

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"glovebox/internal/fault"
)

const installTimeout = 15 * time.Minute

// Require makes a package ready for sandboxes, and returns the paths in a jail
// to append to their search path: none if the runtime already has it. The name
// is the package's or the one it is imported by, and may come from a guest. It
// only selects from what the operator offers, and is itself never fetched.
//
// For Pyodide a path may also be a file of its distribution, for loadPackage.
// Those come after the files that they depend on.
func (t *Toolchain) Require(ctx context.Context, e Ecosystem, name string) ([]string, error) {
	if e == NPM {
		name = npmPackageOf(name)
	}
	wanted, err := parseRequirement(e, name)
	if err != nil {
		return nil, err
	}
	if wanted.Requirement != wanted.Name {
		return nil, fault.Invalid.Errorf("ask for %q by its name alone: the operator chooses versions and extras", wanted.Name)
	}
	// A large download may outlast the run that asked for it. It is finished all
	// the same, or each retry would start it over.
	result := t.installs.DoChan(string(e)+" "+name, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), installTimeout)
		defer cancel()
		if e == Data {
			return t.requireData(ctx, name)
		}
		paths, err := t.require(ctx, e, name)
		return t.inJail(paths), err
	})
	select {
	case r := <-result:
		paths, _ := r.Val.([]string)
		return paths, r.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// InstalledPath returns the path that Require would, if that needs no install, or else "".
func (t *Toolchain) InstalledPath(ctx context.Context, e Ecosystem, name string) string {
	base, err := t.base(ctx, e)
	if err != nil {
		return ""
	}
	offered, err := t.offered(e, name)
	overlay := t.path(overlayPath(e, base.dir, offered))
	if err != nil || !exists(overlay) {
		return ""
	}
	return t.inJail([]string{searchDir(e, overlay)})[0]
}

// require returns paths on the host.
func (t *Toolchain) require(ctx context.Context, e Ecosystem, name string) ([]string, error) {
	if e == Pyodide {
		return t.requireForPyodide(ctx, name)
	}
	base, err := t.base(ctx, e)
	if err != nil || baseProvides(e, base, name) {
		return nil, err
	}
	offered, err := t.offered(e, name)
	if err != nil {
		return nil, err
	}
	overlay, err := t.overlay(ctx, e, base, offered)
	if err != nil {
		return nil, err
	}
	return []string{searchDir(e, overlay)}, nil
}

func (t *Toolchain) base(ctx context.Context, e Ecosystem) (Runtime, error) {
	if e == NPM {
		return t.Node(ctx)
	}
	return t.Python(ctx)
}

// baseProvides reports whether name is a package or module of the pinned base.
func baseProvides(e Ecosystem, base Runtime, name string) bool {
	if e == NPM {
		return exists(filepath.Join(base.dir, "node_modules", name, "package.json"))
	}
	site := sitePackages(base.dir, base.host)
	return exists(filepath.Join(site, name, "__init__.py")) ||
		slices.ContainsFunc(distributions(site), func(p Package) bool { return p.Name == canonical(name) })
}

// offered finds name among what the operator added, then on the on-demand list.
func (t *Toolchain) offered(e Ecosystem, name string) (offer, error) {
	listed, err := t.options.OnDemand.offers(e)
	if err != nil {
		return offer{}, err
	}
	if found, ok := findOffer(e, append(t.additions(e), listed...), name); ok {
		return found, nil
	}
	command := "glovebox packages add " + name
	if e == NPM {
		command = "glovebox packages add --npm " + name
	}
	return offer{}, fault.Invalid.Errorf(
		"the package %q is not installed and is not on the on-demand list. Use one that is, or ask the operator to check the name and run: %s",
		name, command)
}

// overlay returns the directory that holds one offer with the dependencies that
// the base lacks, and installs it if need be.
func (t *Toolchain) overlay(ctx context.Context, e Ecosystem, base Runtime, o offer) (string, error) {
	dir, err := t.build(ctx, overlayPath(e, base.dir, o), func(dir string) error {
		t.progress("Installing %s", o.Requirement)
		return t.step("downloading "+o.Name, func() error {
			if e == NPM {
				return t.fillNPMOverlay(ctx, o, dir)
			}
			return t.fillPythonOverlay(ctx, base, o, dir)
		})
	})
	if err != nil {
		return "", fault.Unavailable.Errorf("%s could not be installed: %w", o.Requirement, err)
	}
	return dir, nil
}

// overlayPath is relative to the cache. Python's overlays are resolved against
// one base and compiled for its interpreter; npm's stand alone.
func overlayPath(e Ecosystem, baseDir string, o offer) string {
	group := "npm"
	if e != NPM {
		group = filepath.Base(baseDir)
	}
	return filepath.Join("packages", group, fileName(o.Name)+"@"+digest(o.Requirement))
}

func fileName(packageName string) string { return strings.ReplaceAll(packageName, "/", "+") }

func searchDir(e Ecosystem, overlay string) string {
	if e == NPM {
		return filepath.Join(overlay, "node_modules")
	}
	return overlay
}

func (t *Toolchain) inJail(hostPaths []string) []string {
	var paths []string
	for _, path := range hostPaths {
		paths = append(paths, PackagesDir+strings.TrimPrefix(path, t.path("packages")))
	}
	return paths
}

// children returns the paths of what dir holds, which may be nothing.
func children(dir string) []string {
	entries, _ := os.ReadDir(dir)
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = filepath.Join(dir, entry.Name())
	}
	return paths
}
