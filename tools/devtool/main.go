// Command devtool gives the Makefile what package devtool gives tests.
//
//	devtool PROGRAM [ARG...]   runs a program, installed first if need be
//	devtool install PROGRAM... only installs
//	devtool link DIR           points DIR/node_modules at the packages of DIR's lock
//	                           file or, if it has none, at the linters' own
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"glovebox/internal/testkit/devtool"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "devtool:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) == 0:
		return errors.New("usage: devtool PROGRAM [ARG...] | install PROGRAM... | link DIR")
	case args[0] == "link" && len(args) == 2:
		return link(ctx, args[1])
	case args[0] == "install":
		for _, name := range args[1:] {
			if _, err := devtool.Find(ctx, name); err != nil {
				return err
			}
		}
		return nil
	}
	path, err := devtool.Find(ctx, args[0])
	if err != nil {
		return err
	}
	return syscall.Exec(path, append([]string{path}, args[1:]...), os.Environ())
}

// link uses a link, which go:embed and go's ./... both pass over.
func link(ctx context.Context, dir string) error {
	modules, err := modulesFor(ctx, dir)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, "node_modules")
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return nil // the developer's own npm install
	}
	_ = os.Remove(path)
	return os.Symlink(modules, path)
}

func modulesFor(ctx context.Context, dir string) (string, error) {
	lock, err := os.ReadFile(filepath.Join(dir, "package-lock.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return devtool.NodeModules(ctx)
	} else if err != nil {
		return "", err
	}
	manifest, err := os.ReadFile(filepath.Join(dir, "package.json"))
	if err != nil {
		return "", err
	}
	installed, err := devtool.Toolchain().NPM(ctx, filepath.Base(dir), manifest, lock)
	return filepath.Join(installed, "node_modules"), err
}
