// Package devtool finds the programs that tests and linters need, and installs
// those that are missing, so that a new machine needs only Go, Python and Node.
// It is not part of the glovebox binary.
package devtool

import (
	"context"
	_ "embed" // for the pins
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"glovebox/internal/toolchain"
)

var (
	//go:embed pins/python.lock
	pythonLock string
	//go:embed pins/package.json
	npmManifest []byte
	//go:embed pins/package-lock.json
	npmLock []byte
)

// Path is Find for tests. A program that can't be had fails the test.
func Path(t testing.TB, name string) string {
	t.Helper()
	path, err := Find(context.Background(), name)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Find returns the path of a program that programs.go lists.
func Find(ctx context.Context, name string) (string, error) {
	p, known := programs[name]
	switch {
	case !known:
		return "", fmt.Errorf("internal/testkit/devtool/programs.go does not say where to get %s", name)
	case p.python:
		python, err := Venv(ctx, "dev-python", pythonLock, "pytest")
		return filepath.Join(filepath.Dir(python), name), err
	case p.npm:
		modules, err := NodeModules(ctx)
		return filepath.Join(modules, ".bin", name), err
	}
	if path := p.onHost(name); path != "" {
		return path, nil
	}
	path, err := p.install(ctx, name)
	if err != nil {
		return "", fmt.Errorf("%s is needed, and could not be installed: %w", name, err)
	}
	return path, nil
}

// NodeModules returns the node_modules directory that pins/package.json describes.
func NodeModules(ctx context.Context) (string, error) {
	dir, err := Toolchain().NPM(ctx, "dev-npm", npmManifest, npmLock)
	return filepath.Join(dir, "node_modules"), err
}

// Toolchain returns one for the cache that the binary and all tests share.
func Toolchain() *toolchain.Toolchain {
	return toolchain.New(toolchain.Options{
		CacheDir: os.Getenv("GLOVEBOX_CACHE_DIR"),
		Python:   os.Getenv("GLOVEBOX_PYTHON"),
		Node:     os.Getenv("GLOVEBOX_NODE"),
		Progress: os.Stderr,
	})
}

func (p program) onHost(name string) string {
	if p.pinned {
		return ""
	}
	var candidates []string
	if p.dirs != "" {
		candidates, _ = filepath.Glob(filepath.Join(p.dirs, name))
	}
	for _, candidate := range append(append(candidates, name, "/usr/sbin/"+name), p.aliases...) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}
