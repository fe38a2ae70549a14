//go:build layers

package trust

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// An edit replaces text in a file of internal/, for one build. No file is changed.
type edit struct{ file, old, new string }

// The server would refuse most of these jails before a test could find them out.
var unverified = edit{"jail/spawn.go", "j.root.warden.guest); err != nil", "j.root.warden.guest); err != nil && false"}

func without(file, text string) edit { return edit{file, text, ""} }

// loosened multiplies a limit, so that the hogs, which stop by themselves, are still within one.
func loosened(file, text string) edit { return edit{file, text, "16 * " + text} }

// The test of each other layer that names /python must also notice from a shell, and from its warm python3.
var beforeTheShell = []string{"own session", "single use", "own stdin", "renewed seeds"}

// TestEachLayerHasATest takes out one layer at a time, and expects its test to fail.
func TestEachLayerHasATest(t *testing.T) {
	for _, c := range []struct {
		layer, test string
		edits       []edit
	}{
		{"private root", "TestGuestSeesNoHostFiles/python", []edit{{"jail/warden_root.go", `"/usr/share/zoneinfo", `, `"/usr/share/zoneinfo", "/sys", `}}},
		{"clean environment", "TestGuestSeesNoSecrets/python", []edit{{"jail/template.go", "\tcontrol, theirControl, err :=",
			"\tcommand.Env = append(command.Env, \"X=\"+os.Getenv(\"TRUSTTEST_SECRET\"))\n\tcontrol, theirControl, err :="}}},
		{"network namespace", "TestGuestReachesNoOtherSandbox/python", []edit{without("jail/warden_jail.go", " | unix.CLONE_NEWNET")}},
		{"IPC namespace", "TestGuestHasItsOwnNamespaces/python", []edit{without("jail/warden_jail.go", " | unix.CLONE_NEWIPC")}},
		{"PID namespace", "TestGuestReachesNoOtherSandbox/python", []edit{without("jail/warden_jail.go", "Cloneflags: unix.CLONE_NEWPID")}},
		{"own session", "TestGuestReachesNoOtherSandbox/python", []edit{without("jail/confine.go", "p.call(unix.SYS_SETSID)")}},
		{"read-only mounts", "TestGuestCanChangeNoRuntimeOrFrame/python", []edit{without("jail/warden_mount.go", "unix.MOUNT_ATTR_RDONLY | ")}},
		{"no capabilities", "TestGuestHasNoPrivileges/python", []edit{{"jail/confine.go", "p.call(unix.SYS_CAPSET,", "p.call(unix.SYS_CAPGET,"}}},
		{"closed descriptors", "TestGuestInheritsNoDescriptors/python", []edit{{"jail/confine.go", `p.begin("drop capabilities")`, "p.call(unix.SYS_DUP, 0)"}}},
		{"seccomp", "TestGuestCannotUseClosedCalls/python", []edit{{"jail/confine.go",
			"p.call(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, program)", "_ = program"}}},
		{"ioctl allow-list", "TestGuestHasOnlyCommonRequests", []edit{{"jail/seccomp/policy.go", "IOCTL], unknownRequest)", "IOCTL], allow)"}}},
		{"filter before capabilities", "TestGuestCannotReachAForkThatIsJoining", []edit{{"jail/confine.go", `p.begin("load the seccomp filter")`,
			"p.call(unix.SYS_CAPSET, p.data(unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}), p.data([2]unix.CapUserData{}))\n" +
				"if c.joins { p.call(unix.SYS_NANOSLEEP, p.data(unix.Timespec{Nsec: 2e8}), 0) }"},
			{"jail/confine.go", "p.call(unix.SYS_PRCTL, unix.PR_CAPBSET_DROP, capability)", "_ = capability"}}},
		{"one user namespace", "TestBoxHasOneLimitOnProcesses", []edit{without("jail/confine.go", "p.call(unix.SYS_SETNS, userFD, unix.CLONE_NEWUSER)"),
			{"jail/confine.go", "if !c.joins {\n\t\tp.begin(\"create a user", "{\n\t\tp.begin(\"create a user"}}},
		{"idle processes spared", "TestBoxProcessesLiveAndDieApart/cgroups_required", []edit{{"jail/jail.go", "KillLast  = 0", "KillLast = KillFirst"}}},
		{"strict filter", "TestStrictIsTheKernels", []edit{{"jail/confine.go", "Strict: c.strict", "Strict: false"}}},
		{"strict mounts", "TestStrictIsTheKernels", []edit{{"jail/warden_jail.go", "WorkDir, !o.Strict", "WorkDir, true"}}},
		{"single use", "TestGuestLeavesNothingForTheNext/python", []edit{{"engine/pool/pools.go",
			"\tlater := func() {", "\tif s != nil {\n\t\tps.pool(s.kind).putBack(entry[*Sandbox]{thing: s})\n\t\treturn\n\t}\n\tlater := func() {"}}},
		{"own stdin", "TestGuestLeavesNothingForTheNext/python", []edit{without("jail/confine.go",
			"p.call(unix.SYS_CLOSE, 0)\n\tp.call(unix.SYS_OPENAT, unix.AT_FDCWD, \"/dev/null\", unix.O_RDONLY)")}},
		{"renewed seeds", "TestGuestLeavesNothingForTheNext/python", []edit{without("guest/python/glovebox/template.py", "    randomness.renew()\n")}},
		{"renewed seeds in a shell", "TestGuestForksOfAShellShareNothing", []edit{without("guest/python/glovebox/shell/interpreter.py", "        randomness.renew()\n")}},
		{"a shell's own network namespace", "TestGuestReachesNoOtherShell", []edit{without("jail/warden_jail.go", " | unix.CLONE_NEWNET")}},
		{"no links followed", "TestCollectorTakesOnlyRegularFiles", []edit{{"jail/disk.go",
			"unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV", "0"}}},
		{"frames validated", "TestGuestCannotForgeFrames", []edit{{"engine/framecalls.go", "&frame); err != nil", "&frame); err != nil && false"}}},
		{"memory cgroup", "TestLimitsBind/^memory$", []edit{{"jail/cgroup/group.go", "FormatInt(bytes, 10)", "FormatInt(16*bytes, 10)"}}},
		{"pids cgroup", "TestLimitsBind/processes", []edit{loosened("jail/cgroup/group.go", "limits.Processes")}},
		{"cpu cgroup", "TestLimitsBind/^cpu$", []edit{loosened("jail/cgroup/group.go", "cpus*cpuPeriod")}},
		{"memory watchdog", "TestFallbackLimitsBind/^memory$", []edit{{"jail/watchdog.go", "used <= w.limit", "used <= 16*w.limit"}}},
		{"cpu watchdog", "TestFallbackLimitsBind/^cpu$", []edit{loosened("jail/watchdog.go", "w.jail.spec.CPUs")}},
		{"process rlimit", "TestFallbackLimitsBind/processes", []edit{loosened("jail/confine.go", "uint64(c.processes)")}},
		{"descriptor rlimit", "TestLimitsBind/descriptors", []edit{loosened("jail/confine.go", "uint64(c.openFiles)")}},
		{"disk quota", "TestLimitsBind/disk", []edit{loosened("jail/warden_jail.go", "o.DiskBytes")}},
		{"resting sessions", "TestLimitsBind/cpu_between_calls", []edit{{"jail/limiter.go", "restingCPUs = 0.01", "restingCPUs = 1"}}},
	} {
		t.Run(c.layer, func(t *testing.T) {
			name, inPython := strings.CutSuffix(c.test, "/python")
			name, _, _ = strings.Cut(name, "/")
			subtests := []string{""}
			if inPython && !slices.Contains(beforeTheShell, c.layer) {
				c.test, subtests = name+"/^(python|bash|warm)", []string{"/python", "/bash", "/warm"}
			}
			if c.layer == "closed descriptors" {
				subtests = subtests[:2] // a warm python3 has only its client's, which the test of bash covers
			}
			try := func(edits ...edit) string {
				output, _ := exec.Command("go", "test", "-v", "-vet=off", "-count=1", "-overlay", overlay(t, edits), "-run", "^"+c.test, ".").CombinedOutput()
				return string(output)
			}
			if output := try(unverified); !strings.Contains(output, "--- PASS: "+name) {
				t.Fatalf("%s fails with the layer in place:\n%s", c.test, output)
			}
			output := try(append(c.edits, unverified)...)
			for _, subtest := range subtests {
				if !strings.Contains(output, "--- FAIL: "+name+subtest) || strings.Contains(output, "can't build a jail") {
					t.Errorf("%s%s did not notice:\n%s", name, subtest, output)
				}
			}
		})
	}
}

func overlay(t *testing.T, edits []edit) string {
	dir := t.TempDir()
	replaced := map[string]string{}
	for _, e := range edits {
		original, err := filepath.Abs("../../internal/" + e.file)
		if err != nil {
			t.Fatal(err)
		}
		text, err := os.ReadFile(cmp.Or(replaced[original], original))
		if err != nil || strings.Count(string(text), e.old) != 1 {
			t.Fatalf("%s must have %q once: %v", e.file, e.old, err)
		}
		replaced[original] = filepath.Join(dir, strings.ReplaceAll(e.file, "/", "_"))
		if err := os.WriteFile(replaced[original], []byte(strings.Replace(string(text), e.old, e.new, 1)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(dir, "overlay.json")
	if err := os.WriteFile(path, toJSON(map[string]any{"Replace": replaced}), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}
