package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// layers lists the packages from the top. Each stands for those beneath its
// directory too, and may import only what comes after it.
var layers = []string{
	"examples",
	"cmd",
	"internal/config",
	"internal/server",
	"internal/front",
	"internal/httpkit",
	"internal/workspace",
	"internal/agent",
	"internal/report",
	"internal/datasource",
	"internal/ingest",
	"internal/engine",
	"internal/egress",
	"internal/store",
	"internal/guest",
	"internal/toolchain",
	"internal/jail",
	"internal/budget",
	"internal/fault",
}

// Leaves import nothing of ours, so anything may import them.
var leaves = []string{"client", "web"}

var repository = os.DirFS("../..")

func under(pkg, dir string) bool { return pkg == dir || strings.HasPrefix(pkg, dir+"/") }

func indexIn(dirs []string, pkg string) int {
	return slices.IndexFunc(dirs, func(dir string) bool { return under(pkg, dir) })
}

// supportsTests reports whether pkg is there for tests and developers alone.
func supportsTests(pkg string) bool {
	return indexIn([]string{"internal/testkit", "test", "tools", "deploy"}, pkg) >= 0
}

// objection says why from may not import to, or is empty.
func objection(from, to string) string {
	switch {
	case supportsTests(from):
		return ""
	case supportsTests(to):
		return "that package is for tests"
	case indexIn(leaves, from) >= 0 && indexIn(leaves, from) != indexIn(leaves, to):
		return "it must stand alone"
	case indexIn(leaves, to) >= 0:
		return ""
	case indexIn(layers, from) < 0 || indexIn(layers, to) < 0:
		return "both need a place in the list of layers"
	case indexIn(layers, to) < indexIn(layers, from):
		return "that is a layer above it"
	case path.Dir(from) == "internal/front" && path.Dir(to) == "internal/front":
		return "front doors share code through httpkit"
	}
	return ""
}

func TestObjection(t *testing.T) {
	for _, c := range []struct {
		from, to string
		allowed  bool
	}{
		{"internal/engine", "internal/jail", true},
		{"internal/jail", "internal/jail/cgroup", true},
		{"internal/report", "web", true},
		{"internal/testkit/servertest", "internal/config", true},
		{"internal/jail", "internal/engine", false},
		{"internal/front/api", "internal/front/dify", false},
		{"client", "internal/fault", false},
		{"cmd/glovebox", "internal/testkit/devtool", false},
		{"internal/unheard", "internal/fault", false},
	} {
		if got := objection(c.from, c.to); (got == "") != c.allowed {
			t.Errorf("%s importing %s: objection %q, want allowed = %v", c.from, c.to, got, c.allowed)
		}
	}
}

func TestImportsPointDown(t *testing.T) {
	checked := 0
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{".git", "node_modules", "testdata"}, entry.Name()) {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		source, err := fs.ReadFile(repository, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if to, ours := strings.CutPrefix(imported, "glovebox/"); ours {
				checked++
				if why := objection(path.Dir(name), to); why != "" {
					t.Errorf("%s imports %s, but %s", name, to, why)
				}
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}
