package ingest_test

import (
	_ "embed"
	"slices"
	"testing"
)

//go:embed testdata/workbooks.py
var workbooks string

func TestWorkbooks(t *testing.T) {
	files := made(t, workbooks)
	const merged = "Region:string,Shop:string,2023 in:integer,2023 out:integer,2024 in:integer,2024 out:integer\nNorth,a,1,2,3,4\nNorth,b,,6,7,8\n"
	runCases(t, map[string]fileCase{
		"clean":              twin(files["clean.xlsx"]),
		"messy":              twin(files["messy.xlsx"], "begin at row 4", "Row 8"),
		"merged":             {file: files["merged.xlsx"], want: merged, warns: warns("begin at row 2", "Rows 2 to 3")},
		"merged, header_row": {file: files["merged.xlsx"], options: "header_row=2", want: merged},
		"one group":          {file: files["one-group.xlsx"], want: "Region:string,Sales Q1:integer,Sales Q2:integer\nNorth,1,2\n", warns: warns("Rows 1 to 2")},
		"kinds of cell": {
			file: files["cells.xlsx"], warns: warns("the first in cell B2", `"#DIV/0!" in row 3`),
			want: "n:integer,twice:string,at:datetime,took:string,paid:boolean\n1,,2024-01-01T09:30:00,26:00:00,True\n,,2024-01-02T00:00:00,01:05:00,False\n",
		},
		"several sheets": {file: files["several.xlsx"], want: salesFrame + "\nk:string,v:integer\n目标,1\n", warns: warns(`hidden sheet "Lookup"`, `Sheet "About": It was left out`)},
		"sheet by name":  {file: files["several.xlsx"], options: "sheet=lookup", want: "k:string,v:integer\nLookup,1\n"},
		"sheet by place": {file: files["several.xlsx"], options: "sheet=1", want: salesFrame},
		"no such sheet":  {file: files["several.xlsx"], options: "sheet=Q2", refusal: `its sheets are "Q1 (final)", "Empty"`},
		"cut short":      {file: files["clean.xlsx"][:2000], refusal: "damaged"},
	})

	result, err := fileCase{file: files["several.xlsx"], name: `C:\Users\me\Book 2024.XLSX`}.upload(t)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(result.Names, []string{"df_book_2024_q1_final", "df_book_2024_目标"}) || result.Frames[1].Origin.Name != "Book 2024.XLSX, sheet 目标" {
		t.Errorf("got %+v", result)
	}
}
