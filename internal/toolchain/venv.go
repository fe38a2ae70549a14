package toolchain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// InstallVenv makes a virtual environment of the host's Python in dir, which Build
// has staged, with the wheels that a lock names by their hashes. Its progress is reported under title.
func (t *Toolchain) InstallVenv(ctx context.Context, dir, title, lock string) error {
	host, err := t.locate(ctx, hostPython, t.options.Python)
	if err != nil {
		return err
	}
	if err := createVenv(dir, host); err != nil {
		return err
	}
	uv, err := t.uv(ctx, filepath.Join(dir, "bin", "python"), dir)
	if err != nil {
		return err
	}
	return t.step(title, func() error { return uv.install(ctx, lock) })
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
