package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const nobody = 65534

// asNobody is the command `as-nobody PATH... -- ARGUMENT...`, with which a root
// test runs glovebox as an ordinary user. That user must read root's runtimes,
// or each test run would install them twice. So in a mount namespace of its own,
// each directory that hides one of the paths is replaced by one that doesn't.
func asNobody() {
	if err := becomeNobody(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "as-nobody:", err)
		os.Exit(1)
	}
}

func becomeNobody(arguments []string) error {
	split := slices.Index(arguments, "--")
	binary, err := exec.LookPath("glovebox")
	if err != nil {
		return err
	}
	runtime.LockOSThread() // the namespace is this thread's, until exec makes it the process's
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := reveal("/", append(slices.Clone(arguments[:split]), binary)); err != nil {
		return err
	}
	for _, err := range []error{os.Chdir("/"), syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody)} {
		if err != nil {
			return err
		}
	}
	return syscall.Exec(binary, append([]string{"glovebox"}, arguments[split+1:]...), os.Environ())
}

// reveal lets anyone pass through dir to the paths, which are relative to it.
func reveal(dir string, paths []string) error {
	below := map[string][]string{}
	for _, path := range paths {
		if name, rest, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/"); name != "" {
			below[name] = append(below[name], rest)
		}
	}
	info, err := os.Stat(dir)
	if err != nil || len(below) == 0 {
		return err
	}
	closed := info.Mode()&0o001 == 0
	original, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer original.Close()
	if closed {
		if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "mode=755"); err != nil {
			return err
		}
	}
	for name, rest := range below {
		child := filepath.Join(dir, name)
		if closed {
			if err := os.Mkdir(child, 0o755); err != nil {
				return err
			}
			if err := unix.Mount(fmt.Sprintf("/proc/self/fd/%d/%s", original.Fd(), name), child, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
				return err
			}
		}
		if err := reveal(child, rest); err != nil {
			return err
		}
	}
	return nil
}
