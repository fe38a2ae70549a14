package toolchain

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/jail"
)

// pythonLayout changes when the same pins are to be installed differently.
const pythonLayout = "1"

// pythonKey leaves out the patch level: an upgrade in place keeps the packages.
func pythonKey(host interpreter) string {
	return digest(pythonLayout, pythonLock, fontsLock, host.Executable, minorVersion(host))
}

func minorVersion(host interpreter) string {
	return host.Version[:strings.LastIndex(host.Version, ".")]
}

func sitePackages(venv string, host interpreter) string {
	return filepath.Join(venv, "lib", "python"+minorVersion(host), "site-packages")
}

func (t *Toolchain) preparePython(ctx context.Context) (Runtime, error) {
	host, err := t.locate(ctx, hostPython, t.options.Python)
	if err != nil {
		return Runtime{}, err
	}
	venv, err := t.build(ctx, "python-"+pythonKey(host), func(dir string) error {
		return t.installPython(ctx, host, dir)
	})
	var fonts string
	if err == nil {
		fonts, err = t.linkFonts(ctx, venv, host)
	}
	if err == nil {
		err = makeDirs(t.path("packages"))
	}
	if err != nil {
		return Runtime{}, fault.Unavailable.Errorf("installing the Python runtime: %w", err)
	}
	offered := pythonPackageNames()
	packages := slices.DeleteFunc(distributions(sitePackages(venv, host)), func(p Package) bool {
		return !slices.Contains(offered, p.Name)
	})
	return Runtime{
		Version:  host.Version,
		HostPath: filepath.Join(venv, "bin", "python"),
		Path:     PythonDir + "/bin/python",
		Binds: append(hideHostPackages(host.binds(), filepath.Join(venv, "empty")),
			jail.Bind{Host: venv, Guest: PythonDir},
			jail.Bind{Host: fonts, Guest: FontsDir},
			jail.Bind{Host: t.path("packages"), Guest: PackagesDir}),
		Env:      host.env(),
		Packages: packages,
		dir:      venv,
		host:     host,
	}, nil
}

// pythonPackageNames lists the base, without its dependencies.
func pythonPackageNames() []string {
	var names []string
	for requirement := range strings.FieldsSeq(pythonOffered) {
		names = append(names, requirementName(requirement))
	}
	return names
}

// hideHostPackages covers what the host's user has installed, which lies inside
// the standard library's directory and may be private.
func hideHostPackages(binds []jail.Bind, empty string) []jail.Bind {
	for _, bind := range binds {
		if info, err := os.Lstat(filepath.Join(bind.Host, "site-packages")); err == nil && info.IsDir() {
			binds = append(binds, jail.Bind{Host: empty, Guest: filepath.Join(bind.Guest, "site-packages")})
		}
	}
	return binds
}

func (t *Toolchain) installPython(ctx context.Context, host interpreter, venv string) error {
	start := time.Now()
	t.progress("Setting up Python %s in %s (first use only)", host.Version, t.options.CacheDir)
	if err := t.InstallVenv(ctx, venv, "downloading pandas, matplotlib and the other pinned packages", pythonLock); err != nil {
		return err
	}
	python, site := filepath.Join(venv, "bin", "python"), sitePackages(venv, host)
	uv, err := t.uv(ctx, python, venv)
	if err != nil {
		return err
	}
	for _, step := range []struct {
		title string
		work  func() error
	}{
		{"downloading the font for Chinese, Japanese and Korean", func() error { return installFonts(ctx, uv, site) }},
		{"compiling bytecode", func() error { return compileBytecode(ctx, python, site, sitePackages(PythonDir, host)) }},
		{"listing fonts", func() error { return listFonts(ctx, venv) }},
	} {
		if err := t.step(step.title, step.work); err != nil {
			return err
		}
	}
	t.progress("Python is ready after %s", time.Since(start).Round(time.Second))
	return nil
}

// distributions lists the packages that are installed in a directory.
func distributions(site string) []Package {
	entries, _ := os.ReadDir(site)
	var found []Package
	for _, entry := range entries {
		if stem, ok := strings.CutSuffix(entry.Name(), ".dist-info"); ok {
			name, version, _ := strings.Cut(stem, "-")
			found = append(found, Package{Name: canonical(name), Version: version})
		}
	}
	return found
}

// canonical spells a Python package's name as indexes compare it.
func canonical(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return r == '-' || r == '_' || r == '.'
	}), "-")
}

// requirementName returns the name in a requirement such as "pandas[xml]>=3".
func requirementName(requirement string) string {
	if end := strings.IndexAny(requirement, "[<>=!~ ;"); end >= 0 {
		requirement = requirement[:end]
	}
	return canonical(requirement)
}
