package toolchain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Venv returns the interpreter of a cached virtual environment, for use on the
// host. It has the packages of a lock with hashes, and behind them the runtime's.
func (t *Toolchain) Venv(ctx context.Context, name, lock string) (python string, err error) {
	base, err := t.Python(ctx)
	if err != nil {
		return "", err
	}
	dir, err := t.Build(ctx, name, base.dir+lock, func(dir string) error {
		t.progress("Setting up %s in %s (first use only)", name, t.options.CacheDir)
		if err := createVenv(dir, base.host); err != nil {
			return err
		}
		uv, err := t.uv(ctx, filepath.Join(dir, "bin", "python"), dir)
		if err != nil {
			return err
		}
		if err := t.step("downloading the pinned packages", func() error { return uv.install(ctx, lock) }); err != nil {
			return err
		}
		link := filepath.Join(sitePackages(dir, base.host), "glovebox-runtime.pth")
		return os.WriteFile(link, []byte(sitePackages(base.dir, base.host)+"\n"), 0o644)
	})
	return filepath.Join(dir, "bin", "python"), err
}

// createVenv writes a virtual environment that works wherever it is moved or
// bound. Those that venv and uv make record their own path, or reach the
// interpreter through links that a jail doesn't have.
func createVenv(venv string, host interpreter) error {
	config := fmt.Sprintf("home = %s\ninclude-system-site-packages = false\nrelocatable = true\n", filepath.Dir(host.Executable))
	return errors.Join(
		makeDirs(sitePackages(venv, host)),
		makeDirs(filepath.Join(venv, "bin")),
		makeDirs(filepath.Join(venv, "empty")),
		os.Symlink("lib", filepath.Join(venv, "lib64")),
		os.Symlink(host.Executable, filepath.Join(venv, "bin", "python")),
		os.Symlink("python", filepath.Join(venv, "bin", "python3")),
		os.WriteFile(filepath.Join(venv, "pyvenv.cfg"), []byte(config), 0o644),
	)
}
