package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The README's commands, with this binary for the one that they would build.
func TestTheReadmeReachesAChartAndAReport(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../../examples")); err != nil {
		t.Fatal(err)
	}
	var script strings.Builder
	for _, example := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(readme, -1) {
		script.Write(example[1])
	}
	bash := exec.CommandContext(t.Context(), "bash", "-e", "-c", strings.NewReplacer(
		"go run ./cmd/glovebox", "glovebox", "make test\n", "", "go install ./cmd/glovebox\n", "",
		"glovebox serve\n", "", "http://127.0.0.1:9385", serve(t).URL,
	).Replace(script.String()))
	bash.Dir, bash.Env = dir, append(cleanEnvironment(), "no_proxy=*")
	output, err := bash.CombinedOutput()
	if err != nil || !regexp.MustCompile(`(?s)Total .*"result":27.*"images":\[\{`).Match(output) {
		t.Fatalf("%v:\n%s", err, output)
	}
	for _, made := range []string{"out/*.png", "sales.html"} {
		if files, _ := filepath.Glob(filepath.Join(dir, made)); len(files) != 1 {
			t.Errorf("%s: found %v", made, files)
		}
	}
}
