package toolchain

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"glovebox/internal/fault"
)

// overlayNeeds lists what an overlay needs from Pyodide's distribution.
const overlayNeeds = "distribution.txt"

func (t *Toolchain) requireForPyodide(ctx context.Context, name string) ([]string, error) {
	d, err := t.distribution(ctx)
	if err != nil {
		return nil, err
	}
	o, err := t.offeredForPyodide(d, name)
	if err != nil {
		return nil, err
	}
	paths, err := t.installForPyodide(ctx, d, o)
	if err != nil {
		return nil, fault.Unavailable.Errorf("%s could not be installed for Pyodide: %w", o.Name, err)
	}
	return paths, nil
}

// offeredForPyodide offers what CPython has or may have, and counts Pyodide's
// distribution as part of the shipped list.
func (t *Toolchain) offeredForPyodide(d *distribution, name string) (offer, error) {
	var built []offer
	for _, known := range slices.Sorted(maps.Keys(d.Packages)) {
		built = append(built, offer{Name: known, Requirement: known, Imports: d.Packages[known].Imports})
	}
	own, isBuilt := findOffer(PyPI, built, name)
	switch {
	case isBuilt && (!t.options.OnDemand.NoDefaults || slices.Contains(pythonPackageNames(), own.Name)):
		return own, nil
	case slices.Contains(pythonPackageNames(), canonical(name)):
		return offer{Name: canonical(name), Requirement: canonical(name)}, nil
	}
	return t.offered(PyPI, name)
}

func (t *Toolchain) installForPyodide(ctx context.Context, d *distribution, o offer) ([]string, error) {
	needs, overlays := []string{o.Name}, []string(nil)
	if _, built := d.Packages[o.Name]; !built {
		overlay, err := t.pureOverlay(ctx, d, o)
		if err != nil {
			return nil, err
		}
		text, err := os.ReadFile(filepath.Join(overlay, overlayNeeds))
		if err != nil {
			return nil, err
		}
		needs, overlays = strings.Fields(string(text)), []string{overlay}
	}
	var order, paths []string
	for _, name := range needs {
		order = d.closure(order, name)
	}
	for _, name := range order {
		path, err := t.distributedPackage(ctx, d, name)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return append(paths, overlays...), nil
}

// distributedPackage returns the distribution's file for name. If that can't be
// reached and is pure Python, it returns an overlay of the index's same version.
func (t *Toolchain) distributedPackage(ctx context.Context, d *distribution, name string) (string, error) {
	p := d.Packages[name]
	dir, err := t.build(ctx, filepath.Join(d.group, name+"@distribution"), func(dir string) error {
		t.progress("Installing %s for Pyodide", name)
		data, err := d.fetch(ctx, p)
		if errors.Is(err, errUnreachable) && strings.HasSuffix(p.FileName, "-none-any.whl") {
			t.progress("  taking it from the Python index, since %v", err)
			return t.fillPureOverlay(ctx, d, name+"=="+p.Version, dir, false)
		}
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, p.FileName), data, 0o644)
	})
	if file := filepath.Join(dir, p.FileName); err == nil && exists(file) {
		return file, nil
	}
	return dir, err
}

func (t *Toolchain) pureOverlay(ctx context.Context, d *distribution, o offer) (string, error) {
	return t.build(ctx, overlayPath(Pyodide, d.group, o), func(dir string) error {
		t.progress("Installing %s for Pyodide", o.Requirement)
		return t.fillPureOverlay(ctx, d, o.Requirement, dir, true)
	})
}

// fillPureOverlay installs pure-Python wheels from the index, and lists the
// dependencies that are left to the distribution.
func (t *Toolchain) fillPureOverlay(ctx context.Context, d *distribution, requirement, dir string, withDependencies bool) error {
	host, err := t.locate(ctx, hostPython, t.options.Python)
	if err != nil {
		return err
	}
	uv, err := t.uv(ctx, host.Executable, dir)
	if err != nil {
		return err
	}
	// No compiled wheel exists for this Python on that older platform, so only
	// pure ones match, while markers still see Emscripten.
	target := []string{"--python-version", d.Info.Python, "--python-platform", "wasm32-pyodide2024"}
	wanted := resolution{requirements: requirement, args: append([]string{"--no-deps"}, target...)}
	if withDependencies {
		wanted = resolution{requirements: "--find-links stand-ins\n" + requirement, args: target}
		if wanted.provided, err = d.writeStandIns(filepath.Join(uv.scratch, "stand-ins")); err != nil {
			return err
		}
	}
	lock, needs, err := uv.resolve(ctx, wanted)
	if err != nil {
		return err
	}
	if err := uv.installOverlay(ctx, lock, dir, target...); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, overlayNeeds), []byte(strings.Join(needs, "\n")), 0o644)
}
