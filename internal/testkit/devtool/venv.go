package devtool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"glovebox/internal/jail"
	"glovebox/internal/toolchain"
)

// Venv returns the interpreter of a cached virtual environment, for use on the host.
// It has the packages of a lock with hashes, and behind them the runtime's. What
// imports loads gets its bytecode now, so that no test has to compile it again.
func Venv(ctx context.Context, name, lock, imports string) (python string, err error) {
	tools := Toolchain()
	base, err := tools.Python(ctx)
	if err != nil {
		return "", err
	}
	runtime := base.Binds[slices.IndexFunc(base.Binds, func(b jail.Bind) bool { return b.Guest == toolchain.PythonDir })].Host
	dir, err := tools.Build(ctx, name, runtime+lock+imports, func(dir string) error {
		if err := tools.InstallVenv(ctx, dir, "downloading the packages of "+name, lock); err != nil {
			return err
		}
		own, ownErr := sitePackages(dir)
		behind, behindErr := sitePackages(runtime)
		if err := errors.Join(ownErr, behindErr); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(own, "glovebox-runtime.pth"), []byte(behind+"\n"), 0o644); err != nil { //nolint:gosec // all may read the cache
			return err
		}
		// -I, since PYTHONDONTWRITEBYTECODE may be set.
		if output, err := exec.CommandContext(ctx, filepath.Join(dir, "bin", "python"), "-I", "-c", "import "+imports).CombinedOutput(); err != nil {
			return fmt.Errorf("importing %s: %w\n%s", imports, err, output)
		}
		return nil
	})
	return filepath.Join(dir, "bin", "python"), err
}

func sitePackages(venv string) (string, error) {
	found, _ := filepath.Glob(filepath.Join(venv, "lib", "python*", "site-packages"))
	if len(found) != 1 {
		return "", fmt.Errorf("%s is no virtual environment", venv)
	}
	return found[0], nil
}
