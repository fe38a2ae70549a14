package python

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/testkit/enginetest"
)

func TestRandomFramesSurvive(t *testing.T) {
	t.Parallel()
	examples{"seeded": {code: testdata(t, "frame_properties.py"), arguments: `{"seeds":120}`, result: "120"}}.run(t, engine.Sandbox{})
}

func TestSavingAndLoading(t *testing.T) {
	t.Parallel()
	inSession(t, engine.Sandbox{},
		example{code: dataImports + `
sales = pd.DataFrame({"day": pd.to_datetime(["2024-01-05", "2024-02-07"]), "year": [2023, 2024], "price": [Decimal("19.90"), Decimal("0.07")]})
pivot = sales.assign(month=sales.day.dt.to_period("M")).pivot_table(index="month", columns="year", values="price", aggfunc="count", margins=True)
pd.testing.assert_frame_equal(load_dataframe(save_dataframe(pivot, "with totals")), pivot)
stored = save_dataframe(sales, "sales")`},
		example{code: "[load_dataframe(stored).price, load_dataframe(stored, exact=True).price]", result: `[[19.9,0.07],["19.90","0.07"]]`},
		example{code: "mine = load_dataframe(stored); mine.loc[0, 'year'] = 1; load_dataframe(stored).year", result: "[2023,2024]"},
		example{code: "load_dataframe(save_dataframe(sales.groupby('year').size(), 'a series'))", result: `[{"year":2023,"value":1},{"year":2024,"value":1}]`},
		example{code: "save_dataframe(sales.assign(odd=[1, object()]), '')", failure: "TypeError", message: "column 'odd'", line: 1},
		example{code: "save_dataframe('text', '')", failure: "TypeError", message: "not from str"},
		example{code: "load_dataframe('df_nope')", failure: "LookupError", message: "this sandbox has df_", line: 1},
		example{code: `
from concurrent.futures import ThreadPoolExecutor
list(ThreadPoolExecutor(3).map(lambda n: load_dataframe(save_dataframe([{"n": n}], "")).n[0], range(3)))`, result: "[0,1,2]"},
	)
}

func TestExports(t *testing.T) {
	t.Parallel()
	rig := enginetest.Shared(t)
	x := rig.Run(t, example{code: dataImports + `save_dataframe(pd.DataFrame(
    {"100%": [Decimal("12345678901234567890.10"), None], "band": pd.cut([1, 7], [0, 5, 10]), "ratio": [np.inf, 0.5], "note": ['a,"b"', "好"]},
    pd.period_range("2024-01", periods=2, freq="M", name="month")), "Monthly")`}.asRequest())
	if x.Error != nil {
		t.Fatal(x.Error.Traceback)
	}
	const columns = "[{month period} {100% decimal} {band category} {ratio float} {note string}]"
	if got := fmt.Sprint(x.Frames[0].Columns); got != columns {
		t.Errorf("columns are %s, want %s", got, columns)
	}
	export := func(format string, rows int) []byte {
		var out bytes.Buffer
		if err := rig.Engine.ExportFrame(t.Context(), enginetest.Caller, x.Frames[0].ID, engine.Export{Format: format, MaxRows: rows}, &out); err != nil {
			t.Fatal(err)
		}
		return out.Bytes()
	}
	if got := export("json", 1); string(got) != `[{"month":"2024-01","100%":12345678901234567890.10,"band":"(0, 5]","ratio":null,"note":"a,\"b\""}]` {
		t.Errorf("json is %s", got)
	}
	if got := export("csv", 0); string(got) != "month,100%,band,ratio,note\r\n2024-01,12345678901234567890.10,\"(0, 5]\",inf,\"a,\"\"b\"\"\"\r\n2024-02,,\"(5, 10]\",0.5,好\r\n" {
		t.Errorf("csv is %q", got)
	}
	read := example{code: `
import pandas as pd
sent = pd.read_pickle("pickle")
[sent["description"]] + [[str(df.index.dtype), df.index.name, df.note.iloc[1]] for df in (sent["df"], pd.read_parquet("parquet"))]`,
		result: `["Monthly",["period[M]","month","好"],["period[M]","month","好"]]`}
	for _, format := range []string{"pickle", "parquet"} {
		read.request.Files = append(read.request.Files, engine.InputFile{Name: format, Content: export(format, 0)})
	}
	read.check(t, rig.Run(t, read.asRequest()))
}

// adopt offers the server a file as a frame, as a client's upload does.
func adopt(t *testing.T, content []byte) (store.Frame, error) {
	t.Helper()
	rig := enginetest.Shared(t)
	staged, err := rig.Store.Stage()
	if err != nil {
		t.Fatal(err)
	}
	defer staged.Discard()
	if _, err := staged.Write(content); err != nil {
		t.Fatal(err)
	}
	return rig.Engine.AdoptFrame(t.Context(), enginetest.Caller.Owner, staged, store.Frame{})
}

func TestOtherWritersFilesAreLoadedOrRefused(t *testing.T) {
	t.Parallel()
	rig := enginetest.Shared(t)
	x := rig.Run(t, example{code: testdata(t, "arrow_files.py")}.asRequest())
	refusals := map[string]string{
		"truncated": "not a valid Arrow", "offsets": "not a valid Arrow", "metadata": "not a valid Arrow",
		"extension": "arrow.py_extension_type", "nested-extension": "arrow.py_extension_type", "r": "R's metadata",
	}
	loads := map[string]example{
		"plain":   {code: "df.dtypes.astype(str).tolist() + [df.id[0], df.day[0].year, df.kind]", result: `["Int64","datetime64[ms]","category",9007199254740993,2024,["a",null]]`},
		"periods": {code: "df.month[0].month", result: "1"},
		"pandas":  {code: "[df.columns.tolist(), df.columns.names[1], df.index[0].right, df.iloc[0, 0]]", result: `[[["n",2024]],"year",5,1]`},
	}
	if len(x.Files) != len(refusals)+len(loads) {
		t.Fatal(len(x.Files), x.Error)
	}
	for _, file := range x.Files {
		frame, err := adopt(t, enginetest.Content(file))
		if want, refused := refusals[file.Name]; refused || err != nil {
			if !refused || fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", file.Name, err, want)
			}
			continue
		}
		load := loads[file.Name]
		load.code, load.request.Frames = "df = load_dataframe('df')\n"+load.code, map[string]string{"df": frame.ID}
		load.check(t, rig.Run(t, load.asRequest()))
	}
}

func TestFramesFromRecords(t *testing.T) {
	t.Parallel()
	rig := enginetest.Shared(t)
	convert := func(rows string) (frame []byte, err error) {
		path := filepath.Join(t.TempDir(), "rows")
		if err := os.WriteFile(path, []byte(rows), 0o644); err != nil {
			t.Fatal(err)
		}
		var out bytes.Buffer
		err = rig.Engine.RunTask(t.Context(), enginetest.Caller.Owner, engine.Task{
			Name: "frame_from_json", Inputs: map[string]string{"rows": path},
			Output: func(string) (io.Writer, error) { return &out, nil },
		}, new(json.RawMessage))
		return out.Bytes(), err
	}
	if _, err := convert(`[1]`); fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), "row objects") {
		t.Errorf("a list of numbers gave %v", err)
	}
	for rows, want := range map[string]string{
		`[]`: `[]`,
		`[{"id":9007199254740993,"x":1,"tags":["a"]},{"x":2.5,"ok":true,"code":"007"}]`: `[
			{"id":9007199254740993,"x":1.0,"tags":["a"],"ok":null,"code":null},
			{"id":null,"x":2.5,"tags":null,"ok":true,"code":"007"}]`,
	} {
		content, err := convert(rows)
		if err != nil {
			t.Fatal(err)
		}
		frame, err := adopt(t, content)
		if err != nil {
			t.Fatal(err)
		}
		var got bytes.Buffer
		err = rig.Engine.ExportFrame(t.Context(), enginetest.Caller, frame.ID, engine.Export{Format: "json"}, &got)
		if err != nil || !sameJSON(got.Bytes(), []byte(want)) {
			t.Errorf("%s came back as %s, %v", rows, &got, err)
		}
	}
}

func TestNotesPassFromLoadedFramesToSavedOnes(t *testing.T) {
	t.Parallel()
	rig, frames := enginetest.Shared(t), map[string]string{}
	plain := rig.Run(t, engine.Request{Code: "save_dataframe([{'n': 1}])"}).Frames[0]
	for _, name := range []string{"used", "unused"} {
		staged, err := rig.Store.Stage()
		if err == nil {
			err = rig.Engine.ExportFrame(t.Context(), enginetest.Caller, plain.ID, engine.Export{Format: "arrow"}, staged)
		}
		if err != nil {
			t.Fatal(err)
		}
		frame, err := rig.Engine.AdoptFrame(t.Context(), enginetest.Caller.Owner, staged, store.Frame{Notes: []string{name}})
		if err != nil {
			t.Fatal(err)
		}
		frames[name] = frame.ID
	}
	x := rig.Run(t, engine.Request{Code: "save_dataframe(load_dataframe(save_dataframe(load_dataframe('used'))))", Frames: frames})
	if got := fmt.Sprint(plain.Notes, x.Frames[0].Notes, x.Frames[1].Notes); got != "[] [used] [used]" {
		t.Errorf("the notes are %s", got)
	}
}

func TestIntegerLabelsSurvive(t *testing.T) {
	t.Parallel()
	examples{"each kind": {code: testdata(t, "labels.py"), arguments: "{}", result: "[]"}}.run(t, engine.Sandbox{})
}

func TestGapsLoadAsReadCSVHasThem(t *testing.T) {
	t.Parallel()
	const types = "' '.join(map(str, load_dataframe(stored, exact=%s).dtypes))"
	inSession(t, engine.Sandbox{},
		example{code: `
import pyarrow as pa
stored = save_dataframe(pa.table({"whole": [1, 2], "gaps": [1, None], "large": [2**53 + 1, None], "flag": [True, None]}))`},
		example{code: fmt.Sprintf(types, "False"), result: `"int64 float64 Int64 object"`},
		example{code: fmt.Sprintf(types, "True"), result: `"int64 Int64 Int64 boolean"`},
	)
}
