package engine

import (
	"fmt"
	"strings"
)

// advise adds to a failure's hint what can be done about the limit that it met.
func (r *run) advise() {
	x, limits := r.execution, r.engine.limits
	var advice string
	switch {
	case x.Status == StatusOutOfMemory:
		advice = "Hold less at once: filter and aggregate in SQL (duckdb.sql reads CSV and Parquet files piece by piece), " +
			"or read fewer columns. "
		if r.request.MemoryMB < limits.MaxMemoryMB {
			advice += fmt.Sprintf("Or ask for more: memory_mb can be up to %d.", limits.MaxMemoryMB)
		} else {
			advice += "memory_mb is at this server's ceiling (limits.max_memory)."
		}
	case x.Error != nil && diskIsFull(x.Error.Message) || diskIsFull(x.Stderr[max(0, len(x.Stderr)-4096):]):
		advice = fmt.Sprintf("The work directory and /tmp together hold %d MiB and %d files (limits.work_dir). "+
			"Delete what is not needed, or write less: Parquet and gzip are compact.", limits.WorkDirMB, limits.WorkInodes)
	case x.Status == StatusError && r.language.Commands && strings.Contains(x.Stderr, "Read-only file system"):
		advice = "Only the work directory (/work, or /mnt/data) and /tmp can be written to, and only the first is delivered."
	default:
		return
	}
	if x.Error == nil { // a script went on after the command that failed
		r.warn("a file could not be written whole. %s", advice)
		return
	}
	x.Error.Hint = strings.TrimSpace(x.Error.Hint + " " + advice)
	x.Error.Traceback += "Hint: " + advice + "\n"
}

// diskIsFull knows the words of the C library, of Node and of SQLite.
func diskIsFull(text string) bool {
	text = strings.ToLower(text)
	return strings.Contains(text, "no space left on device") || strings.Contains(text, "disk is full")
}
