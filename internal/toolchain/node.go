package toolchain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"glovebox/internal/fault"
	"glovebox/internal/jail"
)

// debianNodeModules holds parts of Node itself, such as fetch, in Debian's build.
const debianNodeModules = "/usr/share/nodejs"

func (t *Toolchain) prepareNode(ctx context.Context) (Runtime, error) {
	return t.nodeWith(ctx, "nodejs", nodeManifest, nodeLock, NodeDir)
}

func (t *Toolchain) preparePyodide(ctx context.Context) (Runtime, error) {
	return t.nodeWith(ctx, "pyodide", pyodideManifest, pyodideLock, PyodideDir)
}

// nodeWith returns the host's Node with one set of pinned packages at guestDir.
func (t *Toolchain) nodeWith(ctx context.Context, name, manifest, lock, guestDir string) (Runtime, error) {
	host, err := t.locate(ctx, hostNode, t.options.Node)
	if err != nil {
		return Runtime{}, err
	}
	dir, err := t.NPM(ctx, name, []byte(manifest), []byte(lock))
	if err != nil {
		return Runtime{}, err
	}
	if err := makeDirs(t.path("packages")); err != nil {
		return Runtime{}, unwritable(err)
	}
	if inEveryJail(host.Executable) {
		host.Files = append(host.Files, debianNodeModules)
	}
	return Runtime{
		Version:  host.Version,
		HostPath: host.Executable,
		Path:     host.Executable,
		Binds: append(host.binds(),
			jail.Bind{Host: dir, Guest: guestDir},
			jail.Bind{Host: t.path("packages"), Guest: PackagesDir}),
		Env:      append(host.env(), "NODE_PATH="+guestDir+"/node_modules"),
		Packages: dependencies(manifest),
		dir:      dir,
		host:     host,
	}, nil
}

// dependencies lists what an embedded package.json asks for.
func dependencies(packageJSON string) []Package {
	var manifest struct{ Dependencies map[string]string }
	if err := json.Unmarshal([]byte(packageJSON), &manifest); err != nil {
		panic(err) // the file is embedded
	}
	var packages []Package
	for _, name := range slices.Sorted(maps.Keys(manifest.Dependencies)) {
		packages = append(packages, Package{Name: name, Version: manifest.Dependencies[name]})
	}
	return packages
}

// NPM returns a cached directory whose node_modules holds exactly what the lock
// file names. None of the packages' scripts is run.
func (t *Toolchain) NPM(ctx context.Context, name string, packageJSON, packageLock []byte) (string, error) {
	dir, err := t.build(ctx, name+"-"+digest(string(packageJSON), string(packageLock)), func(dir string) error {
		t.progress("Setting up %s in %s (first use only)", name, t.options.CacheDir)
		if err := errors.Join(
			os.WriteFile(filepath.Join(dir, "package.json"), packageJSON, 0o644),
			os.WriteFile(filepath.Join(dir, "package-lock.json"), packageLock, 0o644),
		); err != nil {
			return err
		}
		return t.step("downloading the pinned npm packages", func() error { return t.npm(ctx, dir, "ci", "--include=dev") })
	})
	if err != nil {
		return "", fault.Unavailable.Errorf("installing %s: %w", name, err)
	}
	return dir, nil
}

// npm runs the npm that belongs to the host's Node, in dir. It reads the user's
// settings as ever, but for those that would run scripts or change the layout.
func (t *Toolchain) npm(ctx context.Context, dir string, args ...string) error {
	host, err := t.locate(ctx, hostNode, t.options.Node)
	if err != nil {
		return err
	}
	// npm takes a prefix behind a symbolic link for a linked package, which no lock file has.
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return err
	}
	bin := filepath.Dir(host.Executable)
	npm := filepath.Join(bin, "npm")
	if !exists(npm) {
		if npm, err = exec.LookPath("npm"); err != nil {
			return fmt.Errorf("found no npm beside %s or on PATH: install it", host.Executable)
		}
	}
	env := []string{
		"PATH=" + bin + ":" + os.Getenv("PATH"),
		// npm builds a dependency on a Git repository in a second npm, which is
		// given none of our flags but does inherit these.
		"npm_config_ignore_scripts=true", "npm_config_script_shell=false", "npm_config_git=false", "npm_config_allow_git=none",
	}
	if !hasWritableHome() && os.Getenv("npm_config_cache")+os.Getenv("NPM_CONFIG_CACHE") == "" {
		env = append(env, "npm_config_cache="+t.path("npm"))
	}
	_, err = command{
		argv: slices.Concat([]string{
			npm, "--prefix", dir, "--ignore-scripts", "--no-global", "--package-lock", "--install-strategy=hoisted",
			"--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error",
		}, args),
		dir:   dir,
		env:   env,
		cause: npmCause,
	}.run(ctx)
	return err
}

var npmLabel = regexp.MustCompile(`(?m)^npm (error|ERR!) ?`)

// npmCause keeps the start of npm's errors. Its usage text and the path of its log come after that.
func npmCause(stderr string) string {
	if at := npmLabel.FindStringIndex(stderr); at != nil {
		stderr = stderr[at[0]:]
	}
	text := npmLabel.ReplaceAllString(stderr, "")
	text, _, _ = strings.Cut(text, "A complete log of this run")
	if before, _, found := strings.Cut(text, "\n\nUsage:"); found {
		text = before[:max(0, strings.LastIndex(before, "\n\n"))] // without the command's summary
	}
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	return strings.Join(lines[:min(len(lines), maxErrorLines)], "\n")
}

// hasWritableHome is false for many service accounts.
func hasWritableHome() bool {
	home, err := os.UserHomeDir()
	return err == nil && unix.Access(home, unix.W_OK) == nil
}
