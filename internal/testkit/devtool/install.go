package devtool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

func (p program) install(ctx context.Context, name string) (string, error) {
	root := filepath.Join(Toolchain().CacheDir(), "dev")
	// Conda's environments record their own path, so they can't be staged and
	// renamed. A marker says instead that one is whole.
	prefix := filepath.Join(root, strings.ReplaceAll(cmp.Or(p.conda, name), "=", "-"))
	marker, installed := filepath.Join(prefix, ".complete"), filepath.Join(prefix, "bin", name)
	if exists(marker) {
		return installed, nil
	}

	// Test binaries run side by side, and apt admits one caller.
	unlock, err := lock(root)
	if err != nil {
		return "", err
	}
	defer unlock()
	if path := p.onHost(name); path != "" {
		return path, nil
	}
	if exists(marker) {
		return installed, nil
	}
	if len(p.debian) > 0 && os.Geteuid() == 0 && onPath("apt-get") {
		if err := aptInstall(ctx, p.debian); err != nil {
			return "", err
		}
		return p.onHost(name), nil
	}

	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	switch {
	case p.conda != "" && onPath("micromamba"):
		err = run(ctx, nil, "micromamba", "create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", p.conda)
	case p.module != "":
		err = run(ctx, []string{"GOBIN=" + filepath.Dir(installed)}, "go", "install", p.module)
	default:
		err = p.advice()
	}
	if err != nil {
		return "", err
	}
	return installed, os.WriteFile(marker, nil, 0o644)
}

func (p program) advice() error {
	ways := []string{"put it on PATH"}
	if len(p.debian) > 0 {
		ways = append(ways, "run `sudo apt-get install "+strings.Join(p.debian, " ")+"`")
	}
	if p.conda != "" {
		ways = append(ways, "install micromamba, which fetches it without root")
	}
	return errors.New(strings.Join(ways, ", or "))
}

func aptInstall(ctx context.Context, packages []string) error {
	env := []string{"DEBIAN_FRONTEND=noninteractive"}
	// One unreachable source fails the update, though the others may be enough.
	updateErr := run(ctx, env, "apt-get", "update")
	install := []string{"apt-get", "install", "--yes", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=600"}
	if err := run(ctx, env, append(install, packages...)...); err != nil {
		return errors.Join(updateErr, err)
	}
	return nil
}

func run(ctx context.Context, env []string, argv ...string) error {
	fmt.Fprintln(os.Stderr, "+", strings.Join(argv, " "))
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", argv[0], err, out)
	}
	return nil
}

func lock(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() { _ = file.Close() }, nil
}

func onPath(name string) bool {
	_, err := exec.LookPath(name)
	return err == nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
