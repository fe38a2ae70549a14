package cgroup

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"glovebox/internal/jail/kernfs"
)

// startedIn finds the process's cgroup once, since delegate may move it.
var startedIn = sync.OnceValues(func() (directories, error) {
	membership, err := kernfs.Read("/proc/self/cgroup")
	if err != nil {
		return directories{}, err
	}
	mounts, err := kernfs.Read("/proc/self/mountinfo")
	if err != nil {
		return directories{}, err
	}
	return locate(membership, mounts)
})

func locate(membership, mounts string) (directories, error) {
	find := func(controller string) string { return directoryOf(controller, membership, mounts) }
	if memory := find("memory"); memory != "" {
		v1 := directories{memory: memory, pids: find("pids"), cpu: find("cpu"), cpuUsage: find("cpuacct")}
		if slices.Contains(v1.distinct(), "") {
			return directories{}, errors.New("cgroup v1 lacks one of the pids, cpu and cpuacct controllers")
		}
		return v1, nil
	}
	if dir := find(""); dir != "" {
		return directories{true, dir, dir, dir, dir}, nil
	}
	return directories{}, errors.New("no mounted cgroup file system holds this process")
}

// directoryOf returns the process's directory in a v1 controller's hierarchy, or
// in the v2 hierarchy if controller is empty.
func directoryOf(controller, membership, mounts string) string {
	path, ok := pathIn(controller, membership)
	if !ok {
		return ""
	}
	for line := range strings.Lines(mounts) {
		before, after, _ := strings.Cut(line, " - ")
		mount, super := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(super) < 3 {
			continue
		}
		root, mountPoint, fsType, options := mount[3], mount[4], super[0], strings.Split(super[2], ",")
		if fsType == "cgroup2" && controller == "" || fsType == "cgroup" && slices.Contains(options, controller) {
			if below, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(below) {
				return filepath.Join(mountPoint, below)
			}
		}
	}
	return ""
}

func pathIn(controller, membership string) (string, bool) {
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) == 3 && slices.Contains(strings.Split(fields[1], ","), controller) {
			return fields[2], true
		}
	}
	return "", false
}

// MemoryLimit returns the limit that binds the cgroup that the process started in, or zero if none does.
func MemoryLimit() int64 {
	home, err := startedIn()
	if err != nil {
		return 0
	}
	if home.unified {
		return tightestLimit(home.memory)
	}
	return number(home.memory+"/memory.stat", "hierarchical_memory_limit")
}

// tightestLimit looks at a v2 cgroup and its ancestors, as a service's limit may be on its slice.
func tightestLimit(dir string) (tightest int64) {
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if limit := number(dir+"/memory.max", ""); limit > 0 && (tightest == 0 || limit < tightest) {
			tightest = limit
		}
	}
	return tightest
}
