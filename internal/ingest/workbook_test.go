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
		"merged":             {file: files["merged.xlsx"], want: merged, warns: warns("begin at row 2", "Rows 2 to 3", "top row only")},
		"merged, header_row": {file: files["merged.xlsx"], options: "header_row=2", want: merged, warns: warns("top row only")},
		"one group":          {file: files["one-group.xlsx"], want: "Region:string,Sales Q1:integer,Sales Q2:integer\nNorth,1,2\n", warns: warns("Rows 1 to 2")},
		"three levels":       {file: files["levels.xlsx"], want: "Region:string,2023 H1 in:integer,2023 H1 out:integer,2023 H2 in:integer,2023 H2 out:integer\nN,1,2,3,4\n", warns: warns("Rows 1 to 3")},
		"merged numbers":     {file: files["merged-numbers.xlsx"], want: "Fee:integer,Year:integer,Shop:string\n100,2023,a\n,2023,b\n", warns: warns(`"Fee" has numbers merged`)},
		"merged across":      {file: files["across.xlsx"], want: "Name:string,City:string\nAl,Rome\n"},
		"merged over text":   {file: files["over-text.xlsx"], want: "Name:string,Name_2:string,City:string\nAl,Li,Rome\n", warns: warns("Name_2")},
		"codes, hidden row":  {file: files["codes.xlsx"], want: "a:string,b:string,c:string\n01234,01234-5678,INV-0007\n", warns: warns("hidden or filtered out")},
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
