package toolchain

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"glovebox/internal/fault"
	"glovebox/internal/jail"
)

// interpreter is a host's Python or Node, with any shim seen through.
type interpreter struct {
	Executable string
	Version    string
	// Files are the directories of its own that it reads as it runs.
	Files []string
	// Libraries are the shared objects that it loads from outside the system's
	// directories, and LibraryPath is where the loader must be told to look.
	Libraries   []string
	LibraryPath []string
	// Stamp tells when the executable has been replaced.
	Stamp string
}

// hostProgram says how to find one kind of interpreter.
type hostProgram struct {
	title   string
	names   []string // best first
	oldest  string
	setting string
	probe   []string // arguments that make it print an interpreter as JSON
}

var hostPython = hostProgram{
	title:   "Python",
	names:   []string{"python3", "python3.14", "python3.13", "python3.12", "python3.11", "python"},
	oldest:  "3.11",
	setting: "GLOVEBOX_PYTHON",
	probe:   []string{"-I", "-S", "-c", describeScript},
}

var hostNode = hostProgram{
	title:   "Node",
	names:   []string{"node", "nodejs"},
	oldest:  "20",
	setting: "GLOVEBOX_NODE",
	probe:   []string{"-p", "JSON.stringify({executable: process.execPath, version: process.versions.node})"},
}

// locate finds the interpreter that the operator chose, or else the first fit
// one on PATH. The answer is remembered: shims are slow, and their choice
// changes with the current directory, which would mean another install.
func (t *Toolchain) locate(ctx context.Context, p hostProgram, chosen string) (interpreter, error) {
	if found, ok := t.recall(p, chosen); ok {
		return found, nil
	}
	var rejected strings.Builder
	for _, candidate := range p.candidates(chosen) {
		found, err := p.describe(ctx, candidate)
		if ctx.Err() != nil {
			return interpreter{}, ctx.Err()
		}
		if err != nil {
			fmt.Fprintf(&rejected, "\n  %s: %v", candidate, err)
			continue
		}
		if record, err := json.Marshal(found); err == nil && t.options.CacheDir != "" {
			_ = replaceFile(t.recordPath(p, chosen), record) // a read-only cache only means asking again
		}
		return found, nil
	}
	where := "on PATH"
	if chosen != "" {
		where = "at " + chosen
	}
	return interpreter{}, fault.Unavailable.Errorf("found no %s %s or newer %s: install one, or name one in %s%s",
		p.title, p.oldest, where, p.setting, rejected.String())
}

// recall returns what locate last found, if that is still there unchanged.
func (t *Toolchain) recall(p hostProgram, chosen string) (interpreter, bool) {
	var found interpreter
	record, err := os.ReadFile(t.recordPath(p, chosen))
	if err != nil || json.Unmarshal(record, &found) != nil {
		return interpreter{}, false
	}
	gone := slices.ContainsFunc(found.Libraries, func(path string) bool { return !exists(path) })
	return found, !gone && found.Stamp != "" && found.Stamp == stamp(found.Executable)
}

func (t *Toolchain) recordPath(p hostProgram, chosen string) string {
	if strings.Contains(chosen, "/") {
		chosen, _ = filepath.Abs(chosen)
	}
	return t.path("hosts", p.names[0]+"-"+digest(chosen)+".json")
}

// stamp counts whole seconds, which is all that a container image keeps.
func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().Unix())
}

func (p hostProgram) candidates(chosen string) []string {
	if strings.Contains(chosen, "/") {
		return []string{chosen}
	}
	names := p.names
	if chosen != "" {
		names = []string{chosen}
	}
	var found []string
	for _, name := range names {
		for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
			if path := filepath.Join(dir, name); filepath.IsAbs(path) && exists(path) {
				found = append(found, path)
			}
		}
	}
	return found
}

func (p hostProgram) describe(ctx context.Context, path string) (interpreter, error) {
	found, err := p.ask(ctx, path)
	if err == nil && found.Executable != path {
		// Reached through a link, it may have named its files by the link's path.
		found, err = p.ask(ctx, found.Executable)
	}
	if err != nil {
		return found, err
	}
	if older(found.Version, p.oldest) {
		return found, fmt.Errorf("version %s is too old", found.Version)
	}
	found.Stamp = stamp(found.Executable)
	found.Libraries, found.LibraryPath = sharedLibraries(found.Executable, found.Files)
	return found, nil
}

func (p hostProgram) ask(ctx context.Context, path string) (found interpreter, err error) {
	out, err := command{argv: append([]string{path}, p.probe...), env: []string{"NODE_OPTIONS="}}.run(ctx)
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		return found, fmt.Errorf("it does not run as %s %s (%s)", p.title, p.oldest, reason)
	}
	if json.Unmarshal(out, &found) != nil {
		return found, fmt.Errorf("it is not %s", p.title)
	}
	found.Executable, err = filepath.EvalSymlinks(found.Executable)
	return found, err
}

// binds shows the interpreter's own files at their paths on the host, and
// nothing that lies beside them.
func (i interpreter) binds() []jail.Bind {
	var binds []jail.Bind
	for _, path := range slices.Concat([]string{i.Executable}, i.Files, i.Libraries) {
		covered := slices.ContainsFunc(binds, func(b jail.Bind) bool { return within(path, b.Guest) })
		if covered || inEveryJail(path) {
			continue
		}
		if target, err := filepath.EvalSymlinks(path); err == nil {
			binds = append(binds, jail.Bind{Host: target, Guest: path})
		}
	}
	return binds
}

func (i interpreter) env() []string {
	if len(i.LibraryPath) == 0 {
		return nil
	}
	return []string{"LD_LIBRARY_PATH=" + strings.Join(i.LibraryPath, ":")}
}

// inEveryJail reports whether path is among the system's programs and libraries.
func inEveryJail(path string) bool {
	path = strings.TrimPrefix(path, "/usr")
	return within(path, "/bin") || within(path, "/sbin") || within(path, "/lib") || within(path, "/lib64")
}

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, dir+"/")
}

// older compares dotted version numbers.
func older(version, than string) bool {
	numbers := func(version string) (parts []int) {
		for part := range strings.SplitSeq(version, ".") {
			n, _ := strconv.Atoi(part)
			parts = append(parts, n)
		}
		return parts
	}
	return slices.Compare(numbers(version), numbers(than)) < 0
}
