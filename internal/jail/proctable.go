package jail

import (
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail/kernfs"
)

// clockTick is the unit of the times in /proc/PID/stat.
const clockTick = 10 * time.Millisecond

// Fields of /proc/PID/stat, counted from the one after the command's name.
const (
	statParent     = 1
	statSession    = 3
	statFirstTime  = 11 // user and system time: its own, then its reaped children's
	statLastTime   = 14
	statThreads    = 17
	statVirtual    = 20
	statResident   = 21
	statFieldCount = 22
)

// processTable is a jail's own /proc. The nil table has no processes.
type processTable struct{ dir *os.File }

// A selection says which processes are meant, by their numbers in the jail.
type selection func(pid int) bool

func everyone(int) bool { return true }

// each visits the directory of every selected process but PID 1, and counts them.
func (t *processTable) each(selected selection, visit func(pid, dir int)) (count int) {
	if t == nil {
		return 0
	}
	_ = withDescriptor(t.dir, func(proc int) error {
		fd, err := unix.Openat(proc, ".", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		listing := os.NewFile(uintptr(fd), "proc")
		defer listing.Close()
		names, err := listing.Readdirnames(-1)
		for _, name := range names {
			pid := int(kernfs.Number(name))
			if pid <= 1 || !selected(pid) {
				continue
			}
			if dir, err := unix.Openat(proc, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err == nil {
				visit(pid, dir)
				unix.Close(dir)
				count++
			}
		}
		return err
	})
	return count
}

// eachStat visits the fields of every process's stat file.
func (t *processTable) eachStat(visit func(pid int, field func(int) int64)) {
	t.each(everyone, func(pid, dir int) {
		stat, _ := kernfs.ReadAt(dir, "stat")
		if fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]); len(fields) >= statFieldCount {
			visit(pid, func(i int) int64 { return kernfs.Number(fields[i]) })
		}
	})
}

// family selects the processes that are now in the session of leader, and their
// descendants short of other leaders. A zombie is left out: it has nothing left to kill.
func (t *processTable) family(leader int, isLeader func(pid int) bool) selection {
	var found []int
	children := map[int][]int{}
	t.eachStat(func(pid int, field func(int) int64) {
		switch session := int(field(statSession)); {
		case field(statVirtual) == 0 && field(statThreads) == 1:
		case session == leader:
			found = append(found, pid)
		case !isLeader(session):
			parent := int(field(statParent))
			children[parent] = append(children[parent], pid)
		}
	})
	members := map[int]bool{}
	for ; len(found) > 0; found = found[1:] {
		members[found[0]] = true
		found = append(found, children[found[0]]...)
	}
	return func(pid int) bool { return members[pid] }
}

// signal returns how many processes there were.
func (t *processTable) signal(selected selection, signal unix.Signal) int {
	// A directory of /proc serves as a pidfd.
	return t.each(selected, func(_, dir int) { _ = unix.PidfdSendSignal(dir, signal, nil, 0) })
}

// sample returns the CPU time of the living processes and of the children that
// they reaped, and their resident bytes, which count shared pages many times.
func (t *processTable) sample() (cpu time.Duration, resident int64) {
	t.eachStat(func(_ int, field func(int) int64) {
		for i := statFirstTime; i <= statLastTime; i++ {
			cpu += time.Duration(field(i)) * clockTick
		}
		resident += field(statResident) * int64(os.Getpagesize())
	})
	return cpu, resident
}

// A footprint is one process's share of the memory that no file backs.
type footprint struct {
	pid   int
	bytes int64
	score int64 // its oom_score_adj
}

// footprints walks the processes' page tables, so it costs far more than sample.
func (t *processTable) footprints() (all []footprint) {
	t.each(everyone, func(pid, dir int) {
		fields := []string{"Pss_Anon", "Pss_Shmem", "SwapPss"}
		table, err := kernfs.ReadAt(dir, "smaps_rollup")
		if err != nil { // a process can close that file to others, but not this one
			fields = []string{"RssAnon", "RssShmem", "VmSwap"}
			table, _ = kernfs.ReadAt(dir, "status")
		}
		score, _ := kernfs.ReadAt(dir, "oom_score_adj")
		f := footprint{pid: pid, score: kernfs.Number(score)}
		for _, field := range fields {
			f.bytes += kernfs.Number(kernfs.Field(table, field)) << 10
		}
		all = append(all, f)
	})
	return all
}
