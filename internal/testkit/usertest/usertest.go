// Package usertest runs a program as an ordinary user, from tests that run as root.
//
// Root's cache, interpreters and test binaries often lie under directories that
// only root can enter. The program gets a mount namespace of its own in which
// just the ways to those are open, so that nothing on the host is changed.
package usertest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail/cgroup"
	"glovebox/internal/toolchain"
)

// ID is the ordinary user's uid and gid.
const ID = 65534

const helperName = "as-ordinary-user"

// Command returns a command that runs program as an ordinary user, with a home
// and a data directory of its own, and the caller's runtime cache. That user can't
// write there, so what the program needs must have been prepared. If the caller is
// not root, the user is the caller.
func Command(t testing.TB, program string, args ...string) *exec.Cmd {
	t.Helper()
	tools := toolchain.New(toolchain.Options{CacheDir: os.Getenv("GLOVEBOX_CACHE_DIR")})
	home := t.TempDir()
	env := append(os.Environ(), "HOME="+home, "TMPDIR="+home,
		"GLOVEBOX_DATA_DIR="+filepath.Join(home, "data"), "GLOVEBOX_CACHE_DIR="+tools.CacheDir())
	if os.Geteuid() != 0 {
		command := exec.Command(program, args...)
		command.Env, command.Dir = env, home
		return command
	}
	python, pythonErr := tools.Python(t.Context())
	node, nodeErr := tools.Node(t.Context())
	program, pathErr := filepath.Abs(program)
	if err := errors.Join(pythonErr, nodeErr, pathErr, os.Chown(home, ID, ID)); err != nil {
		t.Fatal(err)
	}
	needed := []string{program, home, tools.CacheDir()}
	for _, bind := range slices.Concat(python.Binds, node.Binds) {
		needed = append(needed, bind.Host)
	}
	return &exec.Cmd{
		Path: "/proc/self/exe", Args: append([]string{helperName, strings.Join(needed, "\n"), program}, args...),
		Env: env, Dir: home, SysProcAttr: &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS},
	}
}

// cgroupsVariable lists the cgroups that the helper joins while it is still root.
const cgroupsVariable = "USERTEST_CGROUPS"

// Delegate has a Command start in cgroups that its user owns, as a service manager
// would. They lie beneath the caller's, who must be root.
func Delegate(t testing.TB, command *exec.Cmd) {
	t.Helper()
	tree, err := cgroup.Open()
	if err != nil {
		t.Fatalf("there are no cgroups to delegate: %v", err)
	}
	t.Cleanup(func() {
		if err := tree.Close(); err != nil {
			t.Error(err)
		}
	})
	var dirs []string
	for _, parent := range tree.Dirs() {
		dir := parent + "/user"
		err = errors.Join(err, os.Mkdir(dir, 0o755), os.Chown(dir, ID, ID), os.Chown(dir+"/cgroup.procs", ID, ID))
		if tree.Version() == 2 {
			err = errors.Join(err, os.Chown(dir+"/cgroup.subtree_control", ID, ID))
		}
		dirs = append(dirs, dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	command.Env = append(command.Env, cgroupsVariable+"="+strings.Join(dirs, "\n"))
}

func init() {
	if len(os.Args) > 2 && os.Args[0] == helperName {
		fmt.Fprintln(os.Stderr, helperName+":", become(strings.Split(os.Args[1], "\n"), os.Args[2:]))
		os.Exit(126)
	}
}

func become(needed, argv []string) error {
	for dir := range strings.Lines(os.Getenv(cgroupsVariable)) {
		if err := os.WriteFile(strings.TrimSpace(dir)+"/cgroup.procs", []byte("0"), 0); err != nil {
			return err
		}
	}
	if err := openWays("/", needed); err != nil {
		return err
	}
	err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(ID), syscall.Setuid(ID), os.Chdir(os.Getenv("HOME")))
	if err != nil {
		return err
	}
	return syscall.Exec(argv[0], argv, os.Environ())
}

// openWays covers each closed directory on the way from dir to the needed paths
// with an open one, which holds only the next steps.
func openWays(dir string, needed []string) error {
	var next []string
	for _, path := range needed {
		if rest, below := strings.CutPrefix(path, strings.TrimSuffix(dir, "/")+"/"); below {
			name, _, _ := strings.Cut(rest, "/")
			if step := filepath.Join(dir, name); !slices.Contains(next, step) {
				next = append(next, step)
			}
		}
	}
	if len(next) == 0 {
		return nil
	}
	info, err := os.Stat(dir)
	if err == nil && info.Mode()&0o001 == 0 {
		err = cover(dir, next)
	}
	for _, step := range next {
		if err == nil {
			err = openWays(step, needed)
		}
	}
	return err
}

func cover(dir string, keep []string) error {
	trees := map[string]int{}
	for _, path := range keep {
		tree, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		trees[path] = tree
	}
	failures := []error{unix.Mount("open", dir, "tmpfs", 0, "mode=0755")}
	for path, tree := range trees {
		var stat unix.Stat_t
		failures = append(failures, unix.Fstat(tree, &stat))
		if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			failures = append(failures, os.Mkdir(path, 0o755))
		} else {
			failures = append(failures, os.WriteFile(path, nil, 0o644))
		}
		failures = append(failures, unix.MoveMount(tree, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH))
	}
	return errors.Join(failures...)
}
