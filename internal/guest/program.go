package guest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"glovebox/internal/toolchain"
)

// Program is Python source that the binary carries, and that runs in sandboxes.
type Program struct {
	source      fs.FS
	fingerprint func() (string, error)
}

// NewProgram returns the modules and packages in the directory dir of files.
func NewProgram(files fs.FS, dir string) *Program {
	source, err := fs.Sub(files, dir)
	if err != nil {
		panic(err) // dir is a constant
	}
	return &Program{source, sync.OnceValues(func() (string, error) { return fingerprint(source) })}
}

// Unpack returns a directory of the host that holds the program, with its
// bytecode. Tracebacks will name guestDir, which is where a jail is to see it.
func (p *Program) Unpack(ctx context.Context, tools *toolchain.Toolchain, guestDir string) (string, error) {
	python, err := tools.Python(ctx)
	if err != nil {
		return "", err
	}
	key, err := p.fingerprint()
	if err != nil {
		return "", err
	}
	return tools.Build(ctx, "guest-python", python.Version+key, func(dir string) error {
		if err := os.CopyFS(dir, p.source); err != nil {
			return err
		}
		if err := markPrograms(dir); err != nil {
			return err
		}
		compile := exec.CommandContext(ctx, python.HostPath, "-I", "-m", "compileall", "-q", "-f",
			"--invalidation-mode", "unchecked-hash", "-d", guestDir, dir)
		if output, err := compile.CombinedOutput(); err != nil {
			return fmt.Errorf("compile Glovebox's own Python: %w: %s", err, output)
		}
		return nil
	})
}

// markPrograms makes the files in each directory named bin executable, which embedding forgets.
func markPrograms(dir string) error {
	return filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Base(filepath.Dir(name)) != "bin" {
			return err
		}
		return os.Chmod(name, 0o755)
	})
}

// fingerprint changes whenever a file in files does.
func fingerprint(files fs.FS) (string, error) {
	sum := sha256.New()
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		fmt.Fprintf(sum, "%s %d\n", name, len(content))
		sum.Write(content)
		return err
	})
	return hex.EncodeToString(sum.Sum(nil)), err
}
