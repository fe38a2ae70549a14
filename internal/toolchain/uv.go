package toolchain

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// uv installs wheels for one interpreter, with the user's settings.
type uv struct {
	path    string
	python  string
	scratch string
	env     []string
	offline bool // the user has set pip's no-index
}

// uv returns an installer for a directory that build has staged. Its scratch
// directory lies beside that one, so build removes it.
func (t *Toolchain) uv(ctx context.Context, python, staged string) (*uv, error) {
	settings := readIndexSettings()
	path, err := t.findUV(ctx, settings)
	if err != nil {
		return nil, err
	}
	u := &uv{path: path, python: python, scratch: staged + ".scratch", offline: settings.noIndex()}
	u.env = append(settings.uvEnv(), "UV_COMPILE_BYTECODE=0")
	if os.Getenv("UV_CACHE_DIR") == "" {
		// Downloads are linked into place and then forgotten, not kept twice.
		u.env = append(u.env, "UV_CACHE_DIR="+filepath.Join(u.scratch, "cache"), "UV_LINK_MODE=hardlink")
	} else {
		// A link would let a later change to the user's cache reach sandboxes.
		u.env = append(u.env, "UV_LINK_MODE=copy")
	}
	return u, makeDirs(u.scratch)
}

// install installs just the wheels that a lock names, each checked by its hash.
func (u *uv) install(ctx context.Context, lock string, args ...string) error {
	// With hashes, any of the user's indexes that has the file will do.
	_, err := u.pip(ctx, lock, slices.Concat([]string{
		"install", "--requirements", "-", "--require-hashes", "--no-deps", "--index-strategy", "unsafe-first-match",
	}, args)...)
	return err
}

// pip runs a subcommand of uv pip. Wheels only: to build a package, or even to
// read what its source depends on, is to run its code on the host.
func (u *uv) pip(ctx context.Context, stdin string, args ...string) ([]byte, error) {
	if u.offline {
		args = append(args, "--no-index")
	}
	return command{
		argv: slices.Concat([]string{u.path, "pip"}, args, []string{
			"--python", u.python, "--only-binary", ":all:", "--no-python-downloads", "--no-progress", "--color", "never",
		}),
		dir:   u.scratch,
		env:   u.env,
		stdin: stdin,
	}.run(ctx)
}

// findUV returns the host's uv, or else fetches the pinned one. It does that
// without pip, which the Python of Debian and Ubuntu comes without.
func (t *Toolchain) findUV(ctx context.Context, settings indexSettings) (string, error) {
	if path, err := exec.LookPath("uv"); err == nil {
		out, _ := command{argv: []string{path, "--version"}}.run(ctx)
		if words := strings.Fields(string(out)); len(words) > 1 && !older(words[1], uvOldest) {
			return path, nil
		}
	}
	dir, err := t.build(ctx, "uv-"+uvVersion+"-"+runtime.GOARCH, func(dir string) error {
		return t.step("downloading uv "+uvVersion, func() error {
			wheel, err := settings.download(ctx, "uv", uvWheels[runtime.GOARCH])
			if err != nil {
				return fmt.Errorf("%w (a uv on PATH would be used instead)", err)
			}
			return unpackUV(wheel, dir)
		})
	})
	return filepath.Join(dir, "uv"), err
}

func unpackUV(wheel []byte, dir string) error {
	archive, err := zip.NewReader(bytes.NewReader(wheel), int64(len(wheel)))
	if err != nil {
		return err
	}
	program, err := fs.ReadFile(archive, "uv-"+uvVersion+".data/scripts/uv")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "uv"), program, 0o755)
}
