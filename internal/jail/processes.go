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

// processTable is a jail's own /proc. The nil table has no processes.
type processTable struct{ dir *os.File }

func openProcessTable(path string) (*processTable, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return &processTable{os.NewFile(uintptr(fd), "proc")}, nil
}

func (t *processTable) close() {
	if t != nil {
		t.dir.Close()
	}
}

// each visits the directory of every process but PID 1, and counts them.
func (t *processTable) each(visit func(dir int)) (count int) {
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
			if kernfs.Number(name) <= 1 {
				continue
			}
			if dir, err := unix.Openat(proc, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err == nil {
				visit(dir)
				unix.Close(dir)
				count++
			}
		}
		return err
	})
	return count
}

// signalAll returns how many processes there were.
func (t *processTable) signalAll(signal unix.Signal) int {
	// A directory of /proc serves as a pidfd.
	return t.each(func(dir int) { _ = unix.PidfdSendSignal(dir, signal, nil, 0) })
}

// sample returns the CPU time of the living processes and of the children that
// they reaped, and their resident bytes, which count shared pages many times.
func (t *processTable) sample() (cpu time.Duration, resident int64) {
	// Fields of /proc/PID/stat, counted from the one after the command's name.
	const utime, cstime, rss = 11, 14, 21
	t.each(func(dir int) {
		stat, _ := kernfs.ReadAt(dir, "stat")
		fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
		if len(fields) <= rss {
			return
		}
		for _, ticks := range fields[utime : cstime+1] {
			cpu += time.Duration(kernfs.Number(ticks)) * clockTick
		}
		resident += kernfs.Number(fields[rss]) * int64(os.Getpagesize())
	})
	return cpu, resident
}

// footprint returns the processes' share of the memory that no file backs. It
// walks their page tables, so it costs far more than sample.
func (t *processTable) footprint() (bytes int64) {
	t.each(func(dir int) {
		fields := []string{"Pss_Anon", "Pss_Shmem", "SwapPss"}
		table, err := kernfs.ReadAt(dir, "smaps_rollup")
		if err != nil { // a process can close that file to others, but not this one
			fields = []string{"RssAnon", "RssShmem", "VmSwap"}
			table, _ = kernfs.ReadAt(dir, "status")
		}
		for _, field := range fields {
			bytes += kernfs.Number(kernfs.Field(table, field)) << 10
		}
	})
	return bytes
}
