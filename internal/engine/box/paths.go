package box

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"glovebox/internal/fault"
	"glovebox/internal/jail"
)

// These methods take absolute paths, as the box's code would, and follow the links
// that stay within the work directory and /tmp. Any goroutine may call them.

// maxListedBytes bounds the paths in one listing.
const maxListedBytes = 4 << 20

// Item describes a file, a directory or a link.
type Item struct {
	// Status has the Path by which the item was asked for. For a link that leads somewhere, it is of what is there.
	jail.Status
	Target     string // of a link
	Attributes jail.Attributes
}

// atPath calls use with what a guest's path means.
func (b *Box) atPath(name string, followLast bool, use func(*jail.Disk, jail.Path) error) error {
	if !path.IsAbs(name) || len(name) >= unix.PathMax || strings.Contains(name, "\x00") {
		return fault.Invalid.Errorf("%.100q can't name a file", name)
	}
	return b.inJail(func(disk *jail.Disk) error {
		p, err := disk.Resolve(name, followLast)
		if err == nil {
			err = use(disk, p)
		}
		return b.explainPath(name, err)
	})
}

func (b *Box) explainPath(name string, err error) error {
	switch {
	case errors.Is(err, jail.ErrOutside):
		return fault.Invalid.Errorf("%.100q is out of reach: files can be used only in %s and /tmp", name, b.WorkDir())
	case errors.Is(err, fs.ErrNotExist):
		return fault.NotFound.Errorf("%.100q does not exist", name)
	}
	return explainFile(name, err)
}

// WorkDir is the name by which the box's code best knows the work directory.
func (b *Box) WorkDir() string {
	if b.options.Home {
		return jail.HomeDir
	}
	return jail.WorkDir
}

func (b *Box) describe(disk *jail.Disk, status jail.Status, name string) Item {
	item := Item{Status: status}
	if status.Mode&fs.ModeSymlink != 0 {
		item.Target, _ = disk.ReadLink(status.Path) // it has just been removed
		if p, err := disk.Resolve(string(status.Path), true); err == nil {
			if behind, err := disk.Stat(p); err == nil {
				item.Status, item.Target = behind, string(p)
			}
			if rest, inWork := p.WorkName(); inWork {
				item.Target = path.Join(b.WorkDir(), rest)
			}
		}
	}
	if item.Mode.IsRegular() {
		if file, err := disk.OpenPath(item.Path); err == nil {
			item.Attributes = jail.AttributesOf(file)
			file.Close()
		}
	}
	item.Path = jail.Path(name)
	return item
}

// Stat describes what is at name.
func (b *Box) Stat(name string) (item Item, err error) {
	err = b.atPath(name, false, func(disk *jail.Disk, p jail.Path) error {
		status, err := disk.Stat(p)
		if err == nil {
			item = b.describe(disk, status, path.Clean(name))
		} else if errors.Is(err, unix.ENOTDIR) {
			return fs.ErrNotExist
		}
		return err
	})
	return item, err
}

// List describes what is in a directory, down to depth levels.
func (b *Box) List(dir string, depth int) (items []Item, err error) {
	err = b.walk(dir, depth, func(disk *jail.Disk, name string, status jail.Status) int {
		item := b.describe(disk, status, path.Join(dir, name))
		items = append(items, item)
		return len(item.Path) + len(item.Target) + item.Attributes.Size()
	})
	return items, err
}

// Survey is a cheaper List, by the names below the directory. It describes links themselves.
func (b *Box) Survey(dir string, depth int) (found map[string]jail.Status, err error) {
	found = map[string]jail.Status{}
	err = b.walk(dir, depth, func(_ *jail.Disk, name string, status jail.Status) int {
		found[name] = status
		return len(status.Path)
	})
	return found, err
}

// walk fails once the bytes that visit says it has kept are too many.
func (b *Box) walk(dir string, depth int, visit func(disk *jail.Disk, name string, status jail.Status) (bytes int)) error {
	return b.atPath(dir, true, func(disk *jail.Disk, p jail.Path) error {
		room := maxListedBytes
		err := disk.Walk(p, depth, func(status jail.Status) {
			if room >= 0 {
				room -= visit(disk, string(status.Path[len(p)+1:]), status)
			}
		})
		if room < 0 {
			return fault.TooLarge.Errorf("the listing of %.100q takes more than %d MiB: ask for less depth", dir, maxListedBytes>>20)
		}
		return err
	})
}

// Read opens a regular file.
func (b *Box) Read(name string) (file *os.File, err error) {
	err = b.atPath(name, true, func(disk *jail.Disk, p jail.Path) error {
		if file, err = disk.OpenPath(p); err != nil {
			return err
		}
		return refuseSparse(disk, name, file)
	})
	return file, err
}

// Write is PutFile for a path. The file has these attributes, and no others.
func (b *Box) Write(ctx context.Context, name string, content io.Reader, attributes jail.Attributes) error {
	if attributes.Size() > jail.MaxAttributeBytes {
		return fault.TooLarge.Errorf("a file's attributes may take %d bytes, and these take %d", jail.MaxAttributeBytes, attributes.Size())
	}
	return b.atPath(name, true, func(disk *jail.Disk, p jail.Path) error {
		_, err := b.put(ctx, disk, ledgerName(p), content, func(source io.Reader) (jail.FileInfo, error) { return disk.WritePath(p, source) })
		if err == nil {
			err = disk.SetAttributes(p, attributes)
		}
		if errors.Is(err, unix.ENOTSUP) {
			return fault.Invalid.Errorf("%.100q was written without its attributes, which need Linux 6.6 or later", name)
		}
		return err
	})
}

// ledgerName is a name in the work directory, or else the whole path.
func ledgerName(p jail.Path) string {
	name, _ := p.WorkName()
	return name
}

// MakeDir makes a directory and its parents, and reports whether it was missing.
func (b *Box) MakeDir(name string) (made bool, err error) {
	err = b.atPath(name, true, func(disk *jail.Disk, p jail.Path) error {
		if status, err := disk.Stat(p); err == nil && status.Mode.IsDir() {
			return nil
		}
		made = true
		return disk.MkdirPath(p)
	})
	return made, err
}

// Move renames a file or a directory.
func (b *Box) Move(from, to string) error {
	var target jail.Path
	if err := b.atPath(to, false, func(_ *jail.Disk, p jail.Path) error { target = p; return nil }); err != nil {
		return err
	}
	return b.atPath(from, false, func(disk *jail.Disk, p jail.Path) error {
		if err := disk.Move(p, target); err != nil || p == target {
			return err
		}
		b.files.moveGrants(disk, target, "")
		b.files.moveGrants(disk, p, target)
		return nil
	})
}

// RemoveAll removes whatever is at name, if anything is.
func (b *Box) RemoveAll(name string) error {
	return b.atPath(name, false, func(disk *jail.Disk, p jail.Path) error {
		if err := disk.RemoveAll(p); err != nil {
			return err
		}
		b.files.moveGrants(disk, p, "")
		return nil
	})
}

// moveGrants has the room that was added for the files at from follow them. Without a to, it is taken back.
func (l *ledger) moveGrants(disk *jail.Disk, from, to jail.Path) {
	l.mu.Lock()
	defer l.mu.Unlock()
	old, freed := ledgerName(from), int64(0)
	for name, size := range l.granted {
		if !jail.Path(old).Holds(jail.Path(name)) {
			continue
		}
		if delete(l.granted, name); to == "" {
			freed += size
		} else {
			l.granted[ledgerName(to)+name[len(old):]] = size
		}
	}
	disk.Release(freed)
	maps.DeleteFunc(l.known, func(name string, _ jail.FileInfo) bool { return jail.Path(old).Holds(jail.Path(name)) })
}
