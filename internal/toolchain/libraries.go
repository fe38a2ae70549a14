package toolchain

import (
	"bytes"
	"debug/elf"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// sharedLibraries follows what an executable, and the extension modules in
// dirs, ask of the dynamic loader. It returns the libraries that a jail lacks,
// as conda's, pyenv's and Homebrew's are, and the directories among theirs
// that the loader would not search unless told.
func sharedLibraries(executable string, dirs []string) (libraries, searchPath []string) {
	if inEveryJail(executable) {
		return nil, nil
	}
	queue := []string{executable}
	for _, dir := range dirs {
		modules, _ := filepath.Glob(filepath.Join(dir, "*.so"))
		queue = append(queue, modules...)
	}
	// The host's loader knows these from its environment or its cache; a jail has neither.
	unlisted := append(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), filepath.Join(executable, "../../lib"))
	inherited := readLinkage(executable).searchPath

	for ; len(queue) > 0; queue = queue[1:] {
		object := readLinkage(queue[0])
		for _, name := range object.needs {
			path := findLibrary(name, slices.Concat(object.searchPath, inherited))
			if path == "" {
				path = findLibrary(name, unlisted)
				if dir := filepath.Dir(path); path != "" && !inEveryJail(dir) && !slices.Contains(searchPath, dir) {
					searchPath = append(searchPath, dir)
				}
			}
			if path != "" && !inEveryJail(path) && !slices.Contains(libraries, path) {
				libraries = append(libraries, path)
				queue = append(queue, path)
			}
		}
	}
	return libraries, searchPath
}

func findLibrary(name string, dirs []string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	for _, dir := range dirs {
		if path := filepath.Join(dir, name); filepath.IsAbs(path) && exists(path) {
			return path
		}
	}
	return ""
}

// linkage is what one ELF file asks of the loader, with $ORIGIN filled in.
type linkage struct {
	needs      []string
	searchPath []string
}

// readLinkage finds nothing in a file that is not dynamically linked.
func readLinkage(path string) linkage {
	file, err := elf.Open(path)
	if err != nil {
		return linkage{}
	}
	defer file.Close()
	origin := strings.NewReplacer("$ORIGIN", filepath.Dir(path), "${ORIGIN}", filepath.Dir(path))
	values := func(tag elf.DynTag) (all []string) {
		entries, _ := file.DynString(tag)
		for _, entry := range entries {
			all = append(all, filepath.SplitList(origin.Replace(entry))...)
		}
		return all
	}
	found := linkage{needs: values(elf.DT_NEEDED), searchPath: append(values(elf.DT_RPATH), values(elf.DT_RUNPATH)...)}
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			loader, _ := io.ReadAll(segment.Open())
			found.needs = append(found.needs, string(bytes.TrimRight(loader, "\x00")))
		}
	}
	return found
}
