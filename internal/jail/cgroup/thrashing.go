package cgroup

const (
	// A group is at the brim when this little of its limit is left for files, its programs' code included.
	brimBytes    = 4 << 20
	brimFraction = 32
	// brimFaults is how many pages it may then wait for the disk to read.
	brimFaults = 256
)

// Thrashing reports whether the group has stalled at its memory limit. The kernel kills nothing
// while it can evict a page, even one that is read back at once, and that can last for minutes.
// One caller asks at intervals.
func (g *Group) Thrashing() bool {
	stat := func(key string) int64 { return g.number(g.dirs.memory+"/memory.stat", key) }
	brim, used := g.memoryLimit-min(brimBytes, g.memoryLimit/brimFraction), g.Memory()
	if used < brim || used-stat("active_file")-stat("inactive_file") < brim {
		g.atBrim = false
		return false
	}
	faults := stat("pgmajfault")
	if !g.atBrim {
		g.atBrim, g.faultsBeforeBrim = true, faults
	}
	if faults-g.faultsBeforeBrim <= brimFaults {
		return false
	}
	g.atBrim = false // a session's group outlives the guest that this ends
	return true
}
