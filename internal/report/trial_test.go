package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/enginetest"
)

type verdict struct {
	Diagnostics     Diagnostics
	Warnings, Names []string
	Columns         [][]string
}

// verifyAll puts reports through the verifier under Node itself. They are our own, so they need no sandbox.
func verifyAll(t *testing.T, sources map[string]string) map[string]verdict {
	t.Helper()
	b, ids := setUp(t)
	d := &draft{Builder: b, caller: enginetest.Caller, spec: Spec{Frames: ids}, dataDir: t.TempDir()}
	for name := range strings.FieldsSeq("df_orders df_monthly df_stock df_traffic df_abc123 df_staff") {
		d.inspection.References = append(d.inspection.References, reference{Name: name})
	}
	_, err := d.findFrames(t.Context())
	if err := errors.Join(err, d.exportFrames(t.Context())); err != nil {
		t.Fatal(err)
	}
	frames, reports := map[string]string{}, map[string]any{}
	for _, frame := range d.frames {
		frames[frame.Names[0]] = filepath.Join(d.dataDir, frame.Slot)
	}
	for name, source := range sources {
		compiled := testkit.Must(b.compiler.compile(t.Context(), transformation{Code: source}))
		reports[name] = map[string]string{"code": compiled.Code, "sourceMap": compiled.SourceMap}
	}
	request := map[string]any{"kit": testkit.Must(b.loadKit(t.Context())).dir, "frames": frames, "reports": reports}
	var verdicts map[string]verdict
	runNode(t, "testdata/verify.cjs", request, &verdicts)
	if len(verdicts) != len(sources) {
		t.Fatalf("got %d verdicts on %d reports", len(verdicts), len(sources))
	}
	return verdicts
}

func runNode(t *testing.T, script string, request, reply any) {
	t.Helper()
	var stderr bytes.Buffer
	node := exec.CommandContext(t.Context(), "node", script)
	node.Stdin, node.Stderr = bytes.NewReader(testkit.Must(json.Marshal(request))), &stderr
	output, err := node.Output()
	if err != nil || json.Unmarshal(output, reply) != nil {
		t.Fatalf("%s: %v\n%.2000s\n%.2000s", script, err, output, &stderr)
	}
}

func readReports(t *testing.T, path string) map[string]string {
	t.Helper()
	sources := map[string]string{}
	for _, file := range txtar.Parse([]byte(readFile(t, path))).Files {
		sources[file.Name] = string(file.Data)
	}
	return sources
}

func TestSoundReportsPass(t *testing.T) {
	t.Parallel()
	sources := readReports(t, "testdata/sound.txtar")
	for name, got := range verifyAll(t, sources) {
		if len(got.Diagnostics) > 0 {
			t.Errorf("%s was refused:\n%v", name, got.Diagnostics)
			continue
		}
		warnings := strings.Join(got.Warnings, "\n")
		if strings.Contains(warnings, "every column") && !strings.Contains(sources[name], "every column") {
			t.Errorf("%s: a column that it needs was missed", name)
		}
		for line := range strings.Lines(sources[name]) {
			line = strings.TrimSpace(line)
			if want, ok := strings.CutPrefix(line, "// warns "); ok && !strings.Contains(warnings, want) {
				t.Errorf("%s: the warnings lack %q:\n%s", name, want, warnings)
			}
			if held, ok := strings.CutPrefix(line, "// holds "); ok {
				frame, want, _ := strings.Cut(held, ": ")
				if columns := strings.Join(got.Columns[slices.Index(got.Names, frame)], ", "); columns != want {
					t.Errorf("%s holds %s of %s, want %s", name, columns, frame, want)
				}
			}
		}
	}
}

func TestFaultyReportsAreRefused(t *testing.T) {
	t.Parallel()
	sources, marks := readReports(t, "testdata/faulty.txtar"), map[string]map[int]string{}
	for name, marked := range sources {
		sources[name], marks[name] = takeMarks(marked)
	}
	for name, got := range verifyAll(t, sources) {
		t.Run(name, func(t *testing.T) { wantMarked(t, got.Diagnostics, marks[name]) })
	}
}

// takeMarks removes each "//! kind: text" from a source, and returns them by line.
func takeMarks(marked string) (string, map[int]string) {
	lines, marks := strings.Split(marked, "\n"), map[int]string{}
	for i, line := range lines {
		if code, mark, found := strings.Cut(line, " //! "); found {
			lines[i], marks[i+1] = code, mark
		}
	}
	return strings.Join(lines, "\n"), marks
}

func wantMarked(t *testing.T, got Diagnostics, marks map[int]string) {
	t.Helper()
	for line, mark := range marks {
		kind, text, _ := strings.Cut(mark, ": ")
		if !slices.ContainsFunc(got, func(d Diagnostic) bool {
			return d.Line == line && d.Kind == kind && strings.Contains(d.Message+d.Suggestion, text)
		}) {
			t.Errorf("line %d lacks %q", line, mark)
		}
	}
	if t.Failed() || len(got) != len(marks) {
		t.Errorf("got %d diagnostics, want %d:\n%v", len(got), len(marks), got)
	}
}
