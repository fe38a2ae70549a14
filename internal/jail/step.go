package jail

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail/kernfs"
)

// A step is one named part of building a jail.
type step struct {
	name string
	do   func() error
}

func perform(steps ...step) error {
	for _, s := range steps {
		if err := s.do(); err != nil {
			return &StepError{s.name, err}
		}
	}
	return nil
}

// StepError says which step of building a jail failed, and what to do about it.
type StepError struct {
	Step string
	Err  error
}

func (e *StepError) Unwrap() error { return e.Err }

func (e *StepError) Error() string {
	text := fmt.Sprintf("can't build a jail: %s: %v", e.Step, e.Err)
	if remedy := e.Remedy(); remedy != "" {
		text += ". " + remedy
	}
	return text
}

// Remedy names the likely obstacle on this host and how to clear it, if it is a known one.
func (e *StepError) Remedy() string {
	return remedy(e, func(path string) string {
		text, _ := kernfs.Read(path)
		return strings.TrimSpace(text)
	})
}

// The steps whose failure points at a particular obstacle.
const (
	stepStartWarden = "create a user namespace"
	stepMountProc   = "mount /proc"
)

func remedy(e *StepError, read func(path string) string) string {
	denied := errors.Is(e.Err, os.ErrPermission)
	status := read("/proc/self/status")
	switch {
	case e.Step == stepStartWarden && read("/proc/sys/user/max_user_namespaces") == "0":
		return "User namespaces are turned off: set the sysctl user.max_user_namespaces to 65536 or more"
	case errors.Is(e.Err, unix.ENOSPC) && strings.Contains(e.Step, "namespace"):
		return "The host allows no more namespaces: raise the sysctls user.max_*_namespaces"
	case errors.Is(e.Err, unix.EMFILE):
		return "The server is out of descriptors: raise its limit (ulimit -n, or LimitNOFILE under systemd)"
	case errors.Is(e.Err, unix.ENOSYS):
		return "Glovebox needs Linux 5.15 or newer, and a container runtime that passes its mount calls on"
	case !denied:
		return ""
	case e.Step == stepMountProc:
		return "Parts of /proc are masked, as in a container by default: run it with --security-opt systempaths=unconfined, " +
			"or with procMount: Unmasked on Kubernetes (docs/deployment.md)"
	case e.Step == stepStartWarden && read("/proc/sys/kernel/unprivileged_userns_clone") == "0":
		return "User namespaces are reserved for root: set the sysctl kernel.unprivileged_userns_clone to 1"
	case e.Step == stepStartWarden && kernfs.Field(status, "Seccomp") == "2":
		return "A seccomp filter, such as Docker's default profile, forbids namespaces: use the profile in deploy/ (docs/deployment.md)"
	case strings.HasPrefix(read("/proc/self/attr/current"), "docker-default"):
		return "Docker's default AppArmor profile forbids mounts: use the profile in deploy/ (docs/deployment.md)"
	case read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "AppArmor denies capabilities in user namespaces, as on Ubuntu 24.04 and later: " +
			"install the AppArmor profile in deploy/ for this binary (docs/deployment.md)"
	case e.Step == stepStartWarden:
		return "Run Glovebox outside any chroot, as an ordinary user or as a root that has CAP_SETUID and CAP_SETGID"
	case strings.HasPrefix(e.Step, "start "):
		return "Guests run as an unprivileged user: make the program and its libraries readable and executable by all"
	}
	return ""
}
