package sdk_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/devtool"
	"glovebox/internal/testkit/manualtest"
	"glovebox/internal/testkit/servertest"
)

// app is a project that has installed the client's tarball. It is built as
// `npm pack` builds it, but in a copy, and from the running server's document.
var app = installation{name: "typescript", install: func(t *testing.T, dir string) {
	source := t.TempDir()
	run(t, "typescript", nil, "cp", "-r", "package.json", "tsconfig.json", "src", source)
	stopIf(t, os.Symlink(nodeModules(t, "typescript"), filepath.Join(source, "node_modules")))
	stopIf(t, os.WriteFile(filepath.Join(source, "openapi.json"), openAPI(t), 0o600))
	run(t, source, nil, "npm", "run", "build")
	run(t, source, nil, "npm", "pkg", "delete", "scripts.prepack")
	run(t, source, nil, "npm", "pack")

	stopIf(t, os.WriteFile(filepath.Join(dir, "package.json"), []byte(`{"type": "module"}`), 0o600))
	run(t, dir, nil, "npm", "install", "--offline", "--no-audit", testkit.Must(filepath.Glob(source + "/*.tgz"))[0])
}}

func openAPI(t *testing.T) []byte {
	return servertest.Shared(t).Get(t, "/openapi.json").Want(t, http.StatusOK).Body
}

// nodeModules returns the packages of the lock file in dir.
func nodeModules(t *testing.T, dir string) string {
	read := func(name string) []byte { return testkit.Must(os.ReadFile(filepath.Join(dir, name))) }
	installed, err := devtool.Toolchain().NPM(t.Context(), filepath.Base(dir), read("package.json"), read("package-lock.json"))
	stopIf(t, err)
	return filepath.Join(installed, "node_modules")
}

// runTypeScript checks a program's types against the installed client, and runs it.
// It can also import the packages in modules.
func runTypeScript(t *testing.T, program, modules string, env []string, args ...string) (output, dir string) {
	dir = testkit.Must(os.MkdirTemp(app.dir(t), "program-"))
	if modules != "" {
		stopIf(t, os.Symlink(modules, filepath.Join(dir, "node_modules")))
	}
	stopIf(t, os.WriteFile(filepath.Join(dir, "main.ts"), []byte(program), 0o600))
	types := filepath.Join(testkit.Must(devtool.NodeModules(t.Context())), "@types")
	run(t, dir, nil, devtool.Path(t, "tsc"), "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022",
		"--typeRoots", types, "--types", "node", "main.ts")
	return run(t, dir, append(reach(t), env...), append([]string{"node", "main.js"}, args...)...), dir
}

func TestTypeScript(t *testing.T) {
	t.Parallel()
	scriptAgents("TypeScript")
	dir := app.dir(t)
	stopIf(t, os.CopyFS(filepath.Join(dir, "test"), os.DirFS("typescript/test")))
	run(t, dir, reach(t), "node", "--test", "--test-reporter", "spec")
}

func TestTheManualsTypeScript(t *testing.T) {
	t.Parallel()
	output, _ := runTypeScript(t, strings.Join(manualtest.Read(t, "clients").Blocks("ts"), ""), "", nil)
	if !strings.Contains(output, "Oslo 4\nLima 4\n") || !strings.Contains(output, "/content/") {
		t.Errorf("it printed %q", output)
	}
}
