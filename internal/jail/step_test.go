package jail

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestRemedyNamesTheObstacle(t *testing.T) {
	for want, c := range map[string]struct {
		failure StepError
		host    map[string]string
	}{
		"user.max_user_namespaces":  {StepError{stepStartWarden, unix.ENOSPC}, map[string]string{"/proc/sys/user/max_user_namespaces": "0"}},
		"unprivileged_userns_clone": {StepError{stepStartWarden, unix.EPERM}, map[string]string{"/proc/sys/kernel/unprivileged_userns_clone": "0"}},
		"Docker's default profile":  {StepError{stepStartWarden, unix.EPERM}, map[string]string{"/proc/self/status": "Seccomp:\t2\n"}},
		"Docker's default AppArmor": {StepError{"make mounts private", unix.EACCES}, map[string]string{"/proc/self/attr/current": "docker-default (enforce)"}},
		"Ubuntu 24.04": {
			StepError{"create a mount namespace", unix.EPERM},
			map[string]string{"/proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1"},
		},
		"systempaths=unconfined": {StepError{stepMountProc, unix.EPERM}, nil},
		"Linux 5.15":             {StepError{"bind /usr/lib", unix.ENOSYS}, nil},
	} {
		if got := remedy(&c.failure, func(path string) string { return c.host[path] }); !strings.Contains(got, want) {
			t.Errorf("%s: %v: the remedy is %q, want one that names %q", c.failure.Step, c.failure.Err, got, want)
		}
	}
}

func TestTemplateFailureNamesTheStep(t *testing.T) {
	host, err := NewHost(CgroupsAuto)
	if err != nil {
		t.Fatal(err)
	}
	defer host.Close()
	for want, command := range map[string]Command{
		"bind /no/such/dir: no such file":      {Binds: []Bind{{"/no/such/dir", "/opt"}}, Argv: []string{"/bin/true"}},
		"start /no/such/program: no such file": {Argv: []string{"/no/such/program"}},
		"its last words":                       {Argv: []string{"/bin/sh", "-c", "echo its last words"}},
	} {
		_, err := host.StartTemplate(context.Background(), command)
		if _, named := errors.AsType[*StepError](err); !named || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a step that says %q", err, want)
		}
	}
}

func TestVerifyRefusesAnUnconfinedProcess(t *testing.T) {
	own, err := inspect("/proc/self")
	if err != nil {
		t.Fatal(err)
	}
	me := identity{os.Geteuid(), os.Getegid()}
	if err := own.verify(outside{namespaces: own.namespaces}, nil, me); err == nil || !strings.Contains(err.Error(), "namespace") {
		t.Errorf("in the template's namespaces: %v", err)
	}
	if err := own.verify(outside{}, &inside{}, me); err == nil || !strings.Contains(err.Error(), "not in the jail's") {
		t.Errorf("in other namespaces than the jail's first guest: %v", err)
	}
	if err := own.verify(outside{}, nil, me); err == nil {
		t.Error("a process with capabilities and no filter passed")
	}
}
