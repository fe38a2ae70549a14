package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"glovebox/internal/fault"
)

// folders are the part of the host that a model may read.
type folders []folder

// A folder may be missing: a host's settings name ~/data before the user has made it.
type folder struct{ path string }

func newFolders(dirs []string, log *slog.Logger) (folders, error) {
	var all folders
	for _, dir := range dirs {
		path, err := filepath.Abs(dir)
		if err != nil {
			return nil, err
		}
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist):
			log.Warn("an allowed folder doesn't exist yet", "folder", path)
		case err != nil:
			return nil, fmt.Errorf("the allowed folder %s: %w", dir, errors.Unwrap(err))
		case !info.IsDir():
			return nil, fmt.Errorf("the allowed folder %s is not a folder", dir)
		}
		all = append(all, folder{path})
	}
	return all, nil
}

func (all folders) paths() []string {
	paths := make([]string, len(all))
	for i, f := range all {
		paths[i] = f.path
	}
	return paths
}

func (all folders) String() string { return strings.Join(all.paths(), ", ") }

// open returns a regular file or a folder. A relative path is tried in each
// folder. What lies outside gets one answer, whether it exists or not.
func (all folders) open(path string) (file *os.File, isFolder bool, err error) {
	outside := fault.Forbidden.Errorf("%.200q is outside the allowed folders, which are %s", path, all)
	err = outside
	for _, f := range all {
		name, ok := f.locate(path)
		if !ok {
			continue
		}
		file, err = f.open(name)
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
			err = fault.NotFound.Errorf("there is no file %.200q: call load_file without a path to see what there is", path)
		case errors.Is(err, fs.ErrPermission):
			return nil, false, fault.Forbidden.Errorf("Glovebox has no permission to read %.200q", path)
		case err != nil:
			return nil, false, outside
		default:
			if info, err := file.Stat(); err == nil && (info.IsDir() || info.Mode().IsRegular()) {
				return file, info.IsDir(), nil
			}
			file.Close()
			return nil, false, fault.Invalid.Errorf("%.200q is not a regular file", path)
		}
	}
	return nil, false, err
}

// ownName returns a relative name that no other file in the folders has: its path within its
// folder, unless an earlier folder has that too.
func (all folders) ownName(path string) string {
	for i, f := range all {
		if name, ok := f.locate(path); ok {
			other, _, err := all[:i].open(name)
			if err != nil {
				return name
			}
			other.Close()
		}
	}
	return strings.TrimPrefix(path, "/")
}

// locate only picks the folder. It is open that keeps a path inside it.
func (f folder) locate(path string) (name string, ok bool) {
	if !filepath.IsAbs(path) {
		return path, true
	}
	resolved, _ := filepath.EvalSymlinks(f.path) // a folder has two names if it is reached through a link
	for _, base := range []string{f.path, cmp.Or(resolved, f.path)} {
		if name, err := filepath.Rel(base, path); err == nil && filepath.IsLocal(name) {
			return name, true
		}
	}
	return "", false
}

func (f folder) open(name string) (*os.File, error) {
	root, err := os.OpenRoot(f.path)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0) // a FIFO would block
}

// list returns what is in a folder, but for hidden files.
func (all folders) list(path string) ([]string, error) {
	dir, _, err := all.open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	var names []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case strings.HasPrefix(name, "."):
		case entry.IsDir():
			names = append(names, name+"/")
		default:
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}
