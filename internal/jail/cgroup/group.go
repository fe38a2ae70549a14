package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail/kernfs"
)

// cpuPeriod is the kernel's default period for CPU quotas, in microseconds.
const cpuPeriod = 100_000

// Limits are what a group may use.
type Limits struct {
	MemoryBytes int64
	CPUs        float64
	Processes   int
}

// Group is one sandbox's cgroup.
type Group struct {
	counters
	dirs        directories
	memoryLimit atomic.Int64
}

func (g *Group) create(limits Limits) error {
	for _, dir := range g.dirs.distinct() {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	if g.dirs.unified {
		if err := writeIfPresent(g.dirs.memory+"/memory.swap.max", "0"); err != nil {
			return err
		}
	}
	return errors.Join(
		g.SetMemory(limits.MemoryBytes),
		g.SetCPUs(limits.CPUs),
		kernfs.Write(g.dirs.pids+"/pids.max", strconv.Itoa(limits.Processes)),
	)
}

// Entrances opens the files to which a single-threaded process writes "0" to join.
func (g *Group) Entrances() ([]*os.File, error) {
	// Moving one thread spares v1 a global lock that takes milliseconds to acquire.
	name := g.choose("/tasks", "/cgroup.procs")
	var files []*os.File
	for _, dir := range g.dirs.distinct() {
		fd, err := unix.Open(dir+name, unix.O_WRONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			for _, file := range files {
				file.Close()
			}
			return nil, &fs.PathError{Op: "open", Path: dir + name, Err: err}
		}
		files = append(files, os.NewFile(uintptr(fd), name))
	}
	return files, nil
}

// Holds reports whether a process with this /proc/PID/cgroup is in the group.
func (g *Group) Holds(membership string) bool {
	name := "/" + filepath.Base(filepath.Dir(g.dirs.memory)) + "/" + filepath.Base(g.dirs.memory) + "\n"
	return strings.Count(membership, name) == len(g.dirs.distinct())
}

// SetMemory limits memory and swap together. It fails under v1 if the group
// already holds more.
func (g *Group) SetMemory(bytes int64) error {
	old := g.memoryLimit.Load()
	if bytes == old {
		return nil
	}
	value := strconv.FormatInt(bytes, 10)
	memory := func() error {
		return kernfs.Write(g.dirs.memory+g.choose("/memory.limit_in_bytes", "/memory.max"), value)
	}
	withSwap := func() error {
		if g.dirs.unified {
			return nil
		}
		return writeIfPresent(g.dirs.memory+"/memory.memsw.limit_in_bytes", value)
	}
	// The limit with swap may never be below the one without.
	first, second := memory, withSwap
	if old != 0 && bytes > old {
		first, second = withSwap, memory
	}
	if err := first(); err != nil {
		return err
	}
	g.memoryLimit.Store(bytes)
	return second()
}

// SetCPUs limits the group to that many cores' worth of time.
func (g *Group) SetCPUs(cpus float64) error {
	const smallestQuota = 1000
	quota := strconv.Itoa(max(int(cpus*cpuPeriod), smallestQuota))
	err := kernfs.Write(g.dirs.cpu+g.choose("/cpu.cfs_quota_us", "/cpu.max"), quota)
	if !g.dirs.unified && errors.Is(err, unix.EINVAL) {
		// v1 refuses a quota above an ancestor's, which then binds in its place.
		return kernfs.Write(g.dirs.cpu+"/cpu.cfs_quota_us", "-1")
	}
	return err
}

// SetWeight sets the group's share against its siblings. The default is 100.
func (g *Group) SetWeight(weight int) error {
	if g.dirs.unified {
		return kernfs.Write(g.dirs.cpu+"/cpu.weight", strconv.Itoa(weight))
	}
	return kernfs.Write(g.dirs.cpu+"/cpu.shares", strconv.Itoa(weight*1024/100))
}

// CPU returns the time used so far.
func (g *Group) CPU() time.Duration {
	if g.dirs.unified {
		return time.Duration(g.number(g.dirs.cpu+"/cpu.stat", "usage_usec")) * time.Microsecond
	}
	return time.Duration(g.number(g.dirs.cpuUsage+"/cpuacct.usage", ""))
}

// Memory returns the bytes in use.
func (g *Group) Memory() int64 {
	return g.number(g.dirs.memory+g.choose("/memory.usage_in_bytes", "/memory.current"), "")
}

// PeakMemory returns the most bytes that were ever in use.
func (g *Group) PeakMemory() int64 {
	if peak := g.number(g.dirs.memory+g.choose("/memory.max_usage_in_bytes", "/memory.peak"), ""); peak > 0 {
		return peak
	}
	return g.Memory() // memory.peak came with Linux 5.19
}

// OOMKills counts the processes that the kernel has killed for memory.
func (g *Group) OOMKills() int64 {
	return g.number(g.dirs.memory+g.choose("/memory.oom_control", "/memory.events"), "oom_kill")
}

// MajorFaults returns the major page faults so far, if the group is so near its limit
// that hardly any room is left for files, its programs' code included.
func (g *Group) MajorFaults() (faults int64, nearlyFull bool) {
	stat := func(key string) int64 { return g.number(g.dirs.memory+"/memory.stat", key) }
	limit := g.memoryLimit.Load()
	full, used := limit-min(4<<20, limit/32), g.Memory()
	if !g.dirs.unified { // v2 groups have no swap
		used = max(used, g.number(g.dirs.memory+"/memory.memsw.usage_in_bytes", ""))
	}
	if used < full || used-stat("active_file")-stat("inactive_file") < full {
		return 0, false
	}
	return stat("pgmajfault"), true
}

// Remove removes the group, whose processes must have been killed.
func (g *Group) Remove() error {
	defer g.CloseCounters() // last, when none can be opened again
	return Remove(g.dirs.distinct())
}

func (g *Group) choose(v1, v2 string) string {
	if g.dirs.unified {
		return v2
	}
	return v1
}

// writeIfPresent is for features that a kernel may have been built or booted without.
func writeIfPresent(file, value string) error {
	if err := kernfs.Write(file, value); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
