package ingest_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/ingest"
	"glovebox/internal/store"
	"glovebox/internal/testkit/enginetest"
	"glovebox/internal/testkit/storetest"
)

// evaluate returns an expression's value as JSON, with the first frame loaded as df.
func evaluate(t *testing.T, result ingest.Result, expression string) string {
	execution := enginetest.Shared(t).Run(t, engine.Request{
		Code: "df = load_dataframe('it')\n" + expression, Frames: map[string]string{"it": result.Frames[0].ID},
	})
	if execution.Error != nil {
		t.Fatal(execution.Error.Traceback)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, execution.Result); err != nil {
		t.Fatal(err)
	}
	return compact.String()
}

func TestParquetAndArrowKeepTheirTypes(t *testing.T) {
	files := made(t, `
import pandas as pd, pyarrow as pa, pyarrow.parquet as pq
parts = [
    pa.table(pd.DataFrame({"kind": pd.Categorical([kind]), "zip": "10115"}, index=pd.Index([n], name="n")))
    for n, kind in enumerate("ab", 7)
]
whole = pa.concat_tables(parts)
with pq.ParquetWriter("groups.parquet", whole.schema) as parquet, pa.ipc.new_stream("stream.arrows", whole.schema) as stream:
    for part in parts:
        parquet.write_table(part)
        stream.write_table(part)
whole.to_pandas().to_feather("file.arrow")`)

	for name, file := range files {
		result, err := fileCase{file: file, name: name}.upload(t)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := render(t, result.Frames[0]), "n:integer,kind:category,zip:string\n7,a,10115\n8,b,10115\n"; got != want {
			t.Errorf("%s became:\n%s", name, got)
		}
		if got := evaluate(t, result, "df.index.name"); got != `"n"` {
			t.Errorf("the index of %s is %s", name, got)
		}
		if name == "file.arrow" {
			path, _ := enginetest.Shared(t).Store.FramePath(t.Context(), enginetest.Caller, result.Frames[0].ID)
			if stored, _ := os.ReadFile(path); string(stored) != file {
				t.Error("an Arrow file was not kept as it is")
			}
		}
		fileCase{file: file[:len(file)-30], name: name, refusal: "valid"}.check(t)
	}
}

func TestSparkTimestampsDoNotWrapRound(t *testing.T) {
	files := made(t, `
import datetime, pyarrow as pa, pyarrow.parquet as pq
table = pa.table({"until": [datetime.datetime(9999, 12, 31)]})
pq.write_table(table, "spark.parquet", use_deprecated_int96_timestamps=True, store_schema=False)`)
	fileCase{file: files["spark.parquet"], want: "until:datetime\n9999-12-31T00:00:00\n"}.check(t)
}

func TestRefusalsNameTheCause(t *testing.T) {
	fileCase{file: "", refusal: "can't import data.csv: it is empty"}.check(t)
	fileCase{file: "\x1f\x8b\x08\x00", refusal: "can't import data.csv: it is compressed"}.check(t)
	for _, option := range []string{"separator=ab", "decimal=x", "header_row=-1", "header_row=top", "dayfirst=maybe", "century=19", "totals=no", "locale=en GB"} {
		name, _, _ := strings.Cut(option, "=")
		fileCase{file: sales, options: option, refusal: name + " is"}.check(t)
	}
}

func TestEachTableHasItsNameAndItsNotes(t *testing.T) {
	files := made(t, `
import openpyxl
book = openpyxl.Workbook()
book.active.title = "Q1 (final)"
for row in [["k", "n"], ["a", 17], ["b", 25], ["Total", "=SUM(B2:B3)"], [], ["shop", "rent", "pay"], ["A", 5, 6], ["B", 7, "TBD"]]:
    book.active.append(row)
book.create_sheet("目标").append(["k", "v"])
book.save("book.xlsx")`)
	conversion, err := importer(t).Convert(t.Context(), enginetest.Caller.Owner, `C:\Users\me\Book 2024.XLSX`, strings.NewReader(files["book.xlsx"]), ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer conversion.Discard()
	var got []string
	for _, table := range conversion.Tables {
		got = append(got, table.Name)
	}
	stacked := conversion.Tables[1]
	got = slices.Concat(got, stacked.Frame.Notes,
		stacked.NotesUnderRole(func(string) bool { return true }), stacked.NotesUnderRole(func(column string) bool { return column != "pay" }))
	want := []string{
		"book_2024_q1_final", "book_2024_q1_final_2", "book_2024_目标",
		`Book 2024.XLSX, sheet Q1 (final), table 2: Column "pay" has placeholders, read as missing ("TBD" in row 8).`,
		`book_2024_q1_final_2: Column "pay" has placeholders, read as missing.`,
	}
	if !slices.Equal(got, want) || conversion.Tables[0].Frame.Rows != 2 {
		t.Errorf("got %q, and %+v", got, conversion.Tables[0].Frame)
	}
}

func TestATableThatIsSentTwiceIsStoredOnce(t *testing.T) {
	result, err := fileCase{file: "k,n\n" + strings.Repeat("a,1\n", 100_000) + "b,0.5\n"}.upload(t)
	if err != nil {
		t.Fatal(err)
	}
	if got := evaluate(t, result, "df.n.sum()"); got != "100000.5" || len(result.Frames) != 1 {
		t.Errorf("%d frames have the sum %s", len(result.Frames), got)
	}
}

func TestTheImportersLocaleIsADefault(t *testing.T) {
	british := importer(t)
	british.Locale = "en-GB"
	for locale, want := range map[string]string{"": "2024-04-03", "en-US": "2024-03-04"} {
		result, err := british.Import(t.Context(), enginetest.Caller.Owner, "a.csv", strings.NewReader("day\n03/04/2024\n"), ingest.Options{Locale: locale})
		if err != nil {
			t.Fatal(err)
		}
		if got := render(t, result.Frames[0]); !strings.Contains(got, want) {
			t.Errorf("with the locale %q, got %s", locale, got)
		}
	}
}

func TestFailedImportLeavesNothing(t *testing.T) {
	rig, dir := enginetest.New(t, func(o *engine.Options) { o.Limits.UploadBytes, o.Limits.Frames = 10_000, 2 }), t.TempDir()
	small, err := store.Open(store.Options{Dir: dir, Quota: store.Quota{TenantBytes: 3000}})
	if err != nil {
		t.Fatal(err)
	}
	defer small.Close()
	for file, want := range map[string]fault.Kind{
		strings.Repeat("a\n", 5001):                                       fault.TooLarge,
		`{"a":[{"x":1}],"b":[{"x":1}],"c":[{"x":1}]}`:                     fault.TooLarge,
		`{"a":[{"x":1}],"b":[{"x":"` + strings.Repeat("y", 4000) + `"}]}`: fault.StorageFull,
		"ARROW1\x00\x00 and then nothing":                                 fault.Invalid,
	} {
		_, err := ingest.New(rig.Engine, small).Import(t.Context(), enginetest.Caller.Owner, "data", strings.NewReader(file), ingest.Options{})
		frames := storetest.List(t.Context(), small.Frames, enginetest.Caller)
		staged, _ := filepath.Glob(filepath.Join(dir, "staging", "*", "staged-*"))
		if fault.KindOf(err) != want || len(frames)+len(staged) > 0 {
			t.Errorf("%.30q gave %v, and left %v and %v", file, err, frames, staged)
		}
	}
}

func TestConvertReadsAPrivateFileAndStoresNothing(t *testing.T) {
	path, owner := filepath.Join(t.TempDir(), "Sales.csv"), store.Owner{Key: "converter"}
	if err := os.WriteFile(path, []byte(sales), 0o600); err != nil {
		t.Fatal(err)
	}
	conversion, err := importer(t).ConvertFile(t.Context(), owner, path, ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer conversion.Discard()
	table := conversion.Tables[0]
	data, _ := os.ReadFile(table.Data.Name())
	frames := storetest.List(t.Context(), enginetest.Shared(t).Store.Frames, store.Caller{Owner: owner})
	if table.Name != "sales" || table.Frame.Rows != 3 || !bytes.HasSuffix(data, []byte("ARROW1")) || len(frames) > 0 {
		t.Errorf("got %+v, and stored %v", table, frames)
	}
	for _, bad := range []string{path + ".missing", filepath.Dir(path)} {
		if _, err := importer(t).ImportFile(t.Context(), owner, bad, ingest.Options{}); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%s gave %v", bad, err)
		}
	}
}
