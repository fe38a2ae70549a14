package box

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"strings"

	"glovebox/internal/engine/pool"
	"glovebox/internal/jail"
)

// moveTo gives the box a new jail. If it had one, that has died with the warden, or
// its files leave no memory for an interpreter; the server's descriptor keeps its
// disk readable. On an error the box is as it was.
func (b *Box) moveTo(fresh *pool.Sandbox) error {
	b.moving.Lock()
	defer b.moving.Unlock()
	old := b.sandbox
	if old == nil {
		b.sandbox = fresh
		return nil
	}
	omitted, err := b.files.move(old.Group.Jail.Disk, fresh.Group.Jail.Disk)
	if err != nil {
		return pool.Unavailable(fmt.Errorf("moving the session's files to a new sandbox: %w", err))
	}
	for _, name := range omitted {
		b.warnings = append(b.warnings, fmt.Sprintf("%s was lost when the session moved to a new sandbox: "+
			"it could not be read, was nested too deeply, or was a sparse file larger than the work directory", strings.ToValidUTF8(name, "\ufffd")))
	}
	// One that can't be mounted has been deleted, and whoever asks for it is told so.
	maps.DeleteFunc(b.mounts, func(name, hostPath string) bool { return fresh.Group.Jail.Attach(name, hostPath) != nil })
	for flavour := range b.processes {
		b.lost[flavour] = true
	}
	clear(b.processes)
	b.disconnect()
	b.sandbox = fresh
	b.services.Pools.Discard(old)
	return nil
}

// move copies a work directory, and brings the ledger along. The copies count as
// given files, since it is the server that writes them.
func (l *ledger) move(from, to *jail.Disk) (omitted []string, err error) {
	before, _ := from.Files()
	room := from.Size()
	if err := to.Grant(room); err != nil {
		return nil, err
	}
	reader, writer := io.Pipe()
	archived := make(chan error)
	go func() {
		var err error
		omitted, err = from.Archive(writer)
		writer.CloseWithError(err)
		archived <- err
	}()
	err = to.Restore(reader)
	reader.CloseWithError(err)
	if err = cmp.Or(err, <-archived); err != nil {
		return nil, err
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	undelivered := map[string]bool{}
	for _, file := range before {
		undelivered[file.Name] = l.known[file.Name] != file
	}
	after, _ := to.Files()
	l.known, l.granted = map[string]jail.FileInfo{}, map[string]int64{}
	for _, file := range after {
		if !undelivered[file.Name] {
			l.known[file.Name] = file
		}
		l.granted[file.Name] = min(wholePages(file.Size), room) // hard links would add up to more
		room -= l.granted[file.Name]
	}
	return omitted, to.Grant(-room)
}
