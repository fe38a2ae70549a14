package binarytest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail/kernfs"
)

// Role is a process's part in a server.
type Role string

// The roles. A jail's PID 1 counts as a guest.
const (
	Warden   Role = "warden"
	Template Role = "template"
	Guest    Role = "guest"
)

// Process is one that a server started, or the server.
type Process struct {
	PID     int
	Role    Role
	Command string
	started string // tells it from a later process with its number
}

// Fields of /proc/PID/stat, counted from the one after the command's name.
const stateField, parentField, startField = 0, 1, 19

func (p Process) read(file string) string {
	text, _ := kernfs.Read(fmt.Sprintf("/proc/%d/%s", p.PID, file)) // one that has ended reads as empty
	return text
}

func (p Process) stat(field int) string {
	text := p.read("stat")
	if fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:]); field < len(fields) {
		return fields[field]
	}
	return ""
}

// Alive reports whether the process is still running.
func (p Process) Alive() bool { return p.stat(startField) == p.started && p.stat(stateField) != "Z" }

// Kill kills the process, and never another that has taken its number.
func (p Process) Kill() {
	if fd, err := unix.PidfdOpen(p.PID, 0); err == nil {
		defer unix.Close(fd)
		if p.Alive() {
			_ = unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0) // it may have ended since
		}
	}
}

// Memory adds up fields of the process's smaps_rollup, in bytes.
func (p Process) Memory(fields ...string) (bytes int64) {
	table := p.read("smaps_rollup")
	for _, field := range fields {
		bytes += kernfs.Number(kernfs.Field(table, field)) << 10
	}
	return bytes
}

// PeakMemory returns the most bytes that the process has had resident.
func (p Process) PeakMemory() int64 {
	return kernfs.Number(kernfs.Field(p.read("status"), "VmHWM")) << 10
}

// CPU returns the time that the process's living threads have run for.
func (p Process) CPU() (used time.Duration) {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.PID))
	for _, thread := range threads {
		used += time.Duration(kernfs.Number(p.read("task/" + thread.Name() + "/schedstat")))
	}
	return used
}

// Descriptors counts the open descriptors.
func (p Process) Descriptors() int {
	entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.PID))
	return len(entries)
}

// Mounts counts the mounts in the process's namespace.
func (p Process) Mounts() int { return strings.Count(p.read("mountinfo"), "\n") }

func (p Process) depth() int { return len(strings.Fields(kernfs.Field(p.read("status"), "NSpid"))) }

// Descendants returns the wardens that are children of server, and all below them.
func Descendants(server int) (all []Process) {
	children := map[string][]Process{}
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		p := Process{PID: int(kernfs.Number(filepath.Base(dir)))}
		parent := p.stat(parentField)
		children[parent] = append(children[parent], p)
	}
	serverDepth := Process{PID: server}.depth()
	var walk func(parent int)
	walk = func(parent int) {
		for _, p := range children[strconv.Itoa(parent)] {
			p.Role, p.Command, p.started = Guest, p.read("cmdline"), p.stat(startField)
			switch {
			case p.started == "" || parent == server && !strings.HasPrefix(p.Command, "glovebox-warden"):
				continue
			case parent == server:
				p.Role = Warden
			case p.depth() == serverDepth+1:
				p.Role = Template
			}
			all = append(all, p)
			walk(p.PID)
		}
	}
	walk(server)
	return all
}

// CgroupTrees returns the directories that the wardens among processes were told are their cgroups.
func CgroupTrees(processes []Process) (dirs []string) {
	for _, p := range processes {
		if p.Role == Warden {
			dirs = append(dirs, strings.Split(strings.TrimSuffix(p.Command, "\x00"), "\x00")[1:]...)
		}
	}
	return dirs
}

// Cgroups counts the cgroups in trees.
func Cgroups(trees []string) (count int) {
	for _, tree := range trees {
		groups, _ := filepath.Glob(tree + "/*/cgroup.procs")
		count += len(groups)
	}
	return count
}
