package ingest_test

import (
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/ingest"
	"glovebox/internal/store"
	"glovebox/internal/testkit/devtool"
	"glovebox/internal/testkit/enginetest"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

const sales = "date,region,units\n2024-01-15,North,12\n2024-02-03,South,1500\n2024-03-28,East,3\n"

// The importer's rules are tested without a sandbox, which is far quicker.
func TestRules(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), devtool.Path(t, "python"), "-B", "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", "python/tests")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// fileCase is a file, and what must become of it.
type fileCase struct {
	file    string
	name    string // data.csv, unless set
	options string // as a query string

	// want is the frame as CSV, with each column's type after its name.
	want string
	// refusal is a part of the error, for a file that can't be read.
	refusal string
}

func (c fileCase) check(t *testing.T) {
	result, err := c.upload(t)
	if c.refusal != "" {
		if fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), c.refusal) {
			t.Fatalf("got %v, want a refusal with %q", err, c.refusal)
		}
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	var frames []string
	for _, frame := range result.Frames {
		frames = append(frames, render(t, frame))
	}
	if got := strings.Join(frames, "\n"); got != c.want {
		t.Errorf("got:\n%.2000s\nwant:\n%.2000s", got, c.want)
	}
}

func (c fileCase) upload(t *testing.T) (ingest.Result, error) {
	query, err := url.ParseQuery(c.options)
	if err != nil {
		t.Fatal(err)
	}
	options, err := ingest.ParseOptions(query.Get)
	if err != nil {
		return ingest.Result{}, err
	}
	if c.name == "" {
		c.name = "data.csv"
	}
	return importer(t).Import(t.Context(), enginetest.Caller.Owner, c.name, strings.NewReader(c.file), options)
}

func importer(t *testing.T) *ingest.Importer {
	rig := enginetest.Shared(t)
	return ingest.New(rig.Engine, rig.Store)
}

func render(t *testing.T, frame store.Frame) string {
	var csv strings.Builder
	if err := enginetest.Shared(t).Engine.ExportFrame(t.Context(), enginetest.Caller, frame.ID, engine.Export{Format: "csv"}, &csv); err != nil {
		t.Fatal(err)
	}
	var header []string
	for _, column := range frame.Columns {
		header = append(header, column.Name+":"+column.Type)
	}
	_, rows, _ := strings.Cut(strings.ReplaceAll(csv.String(), "\r\n", "\n"), "\n")
	return strings.Join(header, ",") + "\n" + rows
}

// made runs code in a sandbox, and returns the files that it wrote.
func made(t *testing.T, code string) map[string]string {
	execution := enginetest.Shared(t).Run(t, engine.Request{Code: code, Transient: true})
	if execution.Error != nil {
		t.Fatal(execution.Error.Traceback)
	}
	files := map[string]string{}
	for _, file := range execution.Files {
		files[file.Name] = string(enginetest.Content(file))
	}
	return files
}
