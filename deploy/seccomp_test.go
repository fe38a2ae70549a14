package deploy

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"glovebox/internal/testkit"
)

// seccompProfile is in Docker's format, of which ours uses only what OCI's has too.
type seccompProfile struct {
	DefaultAction   string `json:"defaultAction"`
	DefaultErrnoRet int    `json:"defaultErrnoRet"`
	Syscalls        []struct {
		Action string           `json:"action"`
		Names  []string         `json:"names"`
		Args   []map[string]any `json:"args,omitempty"`
	} `json:"syscalls"`
}

// A call that a guest's policy opens and the container's profile doesn't would
// fail in containers alone.
func TestSeccompProfileKeepsUpWithTheJail(t *testing.T) {
	var profile seccompProfile
	check(t, json.Unmarshal(testkit.Must(os.ReadFile("container/seccomp.json")), &profile))
	var allowed []string
	for _, rule := range profile.Syscalls {
		allowed = append(allowed, rule.Names...)
	}

	seen := 0
	for _, file := range append(testkit.Must(filepath.Glob("../internal/jail/*.go")), testkit.Must(filepath.Glob("../internal/jail/seccomp/*.go"))...) {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		for _, match := range regexp.MustCompile(`unix\.SYS_(\w+)`).FindAllSubmatch(testkit.Must(os.ReadFile(file)), -1) {
			seen++
			if call := strings.ToLower(string(match[1])); !slices.Contains(allowed, call) {
				t.Errorf("%s uses %s: add it to container/seccomp.json", file, call)
			}
		}
	}
	if seen < 100 {
		t.Errorf("found only %d calls in the jail's source", seen)
	}
	for _, call := range []string{"bpf", "io_uring_setup", "keyctl", "perf_event_open", "ptrace", "userfaultfd"} {
		if profile.DefaultAction != "SCMP_ACT_ERRNO" || slices.Contains(allowed, call) {
			t.Errorf("the profile allows %s", call)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
