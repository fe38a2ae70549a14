package cgroup

import (
	"os"
	"path/filepath"
	"testing"
)

func TestLocate(t *testing.T) {
	const v2Mount = "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
	v1Mount := func(root, controllers string) string {
		return "31 25 0:27 " + root + " /cg/" + controllers + " rw - cgroup cgroup rw," + controllers + "\n"
	}
	const service = "/sys/fs/cgroup/system.slice/a.service"
	for name, c := range map[string]struct {
		membership, mounts string
		want               directories
	}{
		"v2": {"0::/system.slice/a.service\n", v2Mount, directories{true, service, service, service, service}},
		"v1 beside an empty v2, in a container": {
			"4:memory:/box/a\n3:cpu,cpuacct:/box\n2:pids:/box\n0::/\n",
			v2Mount + v1Mount("/box", "memory") + v1Mount("/box", "cpu,cpuacct") + v1Mount("/box", "pids"),
			directories{false, "/cg/memory/a", "/cg/pids", "/cg/cpu,cpuacct", "/cg/cpu,cpuacct"},
		},
		"v1 without pids":       {"4:memory:/\n3:cpu,cpuacct:/\n", v1Mount("/", "memory") + v1Mount("/", "cpu,cpuacct"), directories{}},
		"outside what is shown": {"4:memory:/other\n", v1Mount("/box", "memory"), directories{}},
		"nothing mounted":       {"0::/\n", "", directories{}},
	} {
		got, err := locate(c.membership, c.mounts)
		if got != c.want || (err != nil) != (c.want == directories{}) {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, c.want)
		}
	}
}

func TestAnAncestorsLimitBinds(t *testing.T) {
	dir := t.TempDir()
	for _, limit := range []string{"3000", "1000", "2000", "max"} {
		dir = filepath.Join(dir, "child")
		if err := os.Mkdir(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(dir+"/memory.max", []byte(limit+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got := tightestLimit(dir); got != 1000 {
		t.Errorf("the limit is %d", got)
	}
}
