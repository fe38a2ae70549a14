package toolchain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// overlayLock records, by hash, what is in a Python overlay.
const overlayLock = "requirements.lock"

func (t *Toolchain) fillPythonOverlay(ctx context.Context, base Runtime, o offer, dir string) error {
	uv, err := t.uv(ctx, base.HostPath, dir)
	if err != nil {
		return err
	}
	site, final := sitePackages(base.dir, base.host), t.path(overlayPath(PyPI, base.dir, o))
	var neighbours []Package
	for _, overlay := range children(filepath.Dir(final)) {
		neighbours = append(neighbours, distributions(overlay)...)
	}
	lock, _, err := uv.resolve(ctx, resolution{requirements: o.Requirement, provided: distributions(site), preferred: neighbours})
	if err != nil {
		return err
	}
	if err := uv.installOverlay(ctx, lock, dir); err != nil {
		return err
	}
	if err := removeShadows(dir, site); err != nil {
		return err
	}
	return compileBytecode(ctx, base.HostPath, dir, t.inJail([]string{final})[0])
}

// resolution asks for a package and its dependencies.
type resolution struct {
	requirements string
	provided     []Package // the runtime has these, so their versions are fixed
	preferred    []Package // in other overlays, which may share a sandbox with this one
	args         []string
}

// resolve returns a lock with hashes for all that is needed and not provided,
// and the names of the provided packages that are needed.
func (u *uv) resolve(ctx context.Context, r resolution) (lock string, used []string, err error) {
	// uv keeps the versions that it finds in its output file, where it can.
	constraints, output := filepath.Join(u.scratch, "provided.txt"), filepath.Join(u.scratch, "resolved.txt")
	if err := errors.Join(writePins(constraints, r.provided), writePins(output, r.preferred)); err != nil {
		return "", nil, err
	}
	resolved, err := u.pip(ctx, r.requirements, slices.Concat([]string{
		"compile", "-", "--constraints", constraints, "--output-file", output, "--generate-hashes", "--no-header", "--no-annotate",
	}, r.args)...)
	if err != nil {
		return "", nil, err
	}
	var kept strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(string(resolved), "\\\n", "")) {
		name := requirementName(line)
		switch {
		case slices.ContainsFunc(r.provided, func(p Package) bool { return p.Name == name }):
			used = append(used, name)
		case !strings.ContainsAny(line[:1], "-#\n"): // the user's settings may add indexes, with their passwords
			kept.WriteString(line)
		}
	}
	return kept.String(), used, nil
}

func writePins(path string, packages []Package) error {
	var text strings.Builder
	for _, p := range packages {
		fmt.Fprintf(&text, "%s==%s\n", p.Name, p.Version)
	}
	return os.WriteFile(path, []byte(text.String()), 0o644)
}

// installOverlay installs a lock into dir, without the files that Python would
// run merely because they are there.
func (u *uv) installOverlay(ctx context.Context, lock, dir string, args ...string) error {
	if err := u.install(ctx, lock, append(args, "--target", dir)...); err != nil {
		return err
	}
	for _, path := range children(dir) {
		name := filepath.Base(path)
		module, _, _ := strings.Cut(name, ".")
		hook := slices.Contains([]string{".pth", ".start"}, filepath.Ext(name)) || module == "sitecustomize" || module == "usercustomize"
		if hook || slices.Contains([]string{"bin", "__pycache__", ".lock", overlayLock}, name) {
			if err := os.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	return os.WriteFile(filepath.Join(dir, overlayLock), []byte(lock), 0o644)
}

// removeShadows removes each module of an overlay that the base also has. To
// come later on the path is not enough, since a regular package anywhere beats
// a namespace package. Two parts of one namespace are merged, as is their purpose.
func removeShadows(overlay, base string) error {
	taken := modules(base)
	for _, path := range children(overlay) {
		name := moduleName(path)
		if !slices.Contains(taken, name) {
			continue
		}
		remove := func() error { return os.RemoveAll(path) }
		if isNamespace(path) && isNamespace(filepath.Join(base, name)) {
			remove = func() error { return removeShadows(path, filepath.Join(base, name)) }
		}
		if err := remove(); err != nil {
			return err
		}
	}
	return nil
}

// modules lists the names that can be imported from dir.
func modules(dir string) []string {
	var names []string
	for _, path := range children(dir) {
		if name := moduleName(path); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// moduleName returns what path is imported as, or "".
func moduleName(path string) string {
	name, suffix, _ := strings.Cut(filepath.Base(path), ".")
	if name == "__pycache__" || strings.Contains(name, "-") {
		return ""
	}
	if suffix == "" || suffix == "py" || suffix == "pyc" || filepath.Ext(path) == ".so" {
		return name
	}
	return ""
}

func isNamespace(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() && !slices.Contains(modules(path), "__init__")
}
