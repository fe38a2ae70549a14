package ingest_test

import (
	"strings"
	"testing"
)

const (
	sales = "date,region,code,units,price\n2024-01-15,North,007,12,1234.5\n2024-02-03,Far South,012,1500,19.99\n2024-03-28,East,120,3,-5.25\n"
	// salesFrame is what sales and each of its twins must become.
	salesFrame = "date:date,region:string,code:string,units:integer,price:float\n" +
		"2024-01-15,North,007,12,1234.5\n2024-02-03,Far South,012,1500,19.99\n2024-03-28,East,120,3,-5.25\n"
)

func salesWith(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(sales) }

func twin(file string, warnings ...string) fileCase {
	return fileCase{file: file, want: salesFrame, warns: warnings}
}

func TestMessyTextFilesEqualTheirCleanTwin(t *testing.T) {
	header, _, _ := strings.Cut(sales, "\n")
	runCases(t, map[string]fileCase{
		"clean":                twin(sales),
		"tabs, CRLF and BOM":   twin("\ufeff" + salesWith(",", "\t", "\n", "\r\n")),
		"pipes and CR":         twin(salesWith(",", "|", "\n", "\r")),
		"German":               twin(salesWith(",1500,", ";1.500;", "1234.5", "1.234,50 €", ".", ",", ",", ";", "2024-01-15", "15.01.2024", "2024-02-03", "03.02.2024")),
		"accountant":           twin(salesWith("1500", `"1,500"`, "1234.5", `"$1,234.50"`, "19.99", " $ 19.99 ", "-5.25", "($5.25)")),
		"padding":              twin(salesWith(",North", `, "North" `, ",", " , ", "Far ", "Far\u00a0")),
		"empty rows":           twin("\n\n" + salesWith("\n", "\n\n  \n,,,,\n")),
		"empty outer columns":  twin("," + salesWith("\n", ",\n,")),
		"from DOS, for Excel":  twin(salesWith("007", `="007"`, "012", `"=""012"""`) + "\x1a"),
		"sep line":             twin("sep=;\n" + salesWith(",", ";")),
		"title":                twin("Sales, by region\n\n"+sales, "begin at row 3"),
		"padded title":         twin("Sales,,,,\nYear:,2024,,,\n,,,,\n"+sales, "begin at row 4"),
		"comments":             twin("# made by a tool, version 2, on Monday\n"+sales, "begin at row 2"),
		"code fence":           twin("```csv\n"+sales+"```\n", "begin at row 2", "note below"),
		"Markdown":             twin("| "+salesWith("price\n", "price |\n|---|---|---|--:|--:|\n| ", "-5.25\n", "-5.25 |", "\n", " |\n| ", ",", " | "), "row of units"),
		"units row":            twin(salesWith("price\n", "price\n,,-,-,EUR\n"), "Row 2"),
		"repeated header":      twin(salesWith("19.99\n", "19.99\n"+header+"\n"), "Row 4 repeats the header"),
		"total and footnote":   twin(sales+"Total,,,\"1,515\",1249.24\n\nSource: our books\n", "Row 7 was left out as a note", "Row 5 (\"Total, 1,515, 1249.24\") is a totals row"),
		"note with commas":     twin(sales+"\nNote: in dollars, net, rounded, unaudited, and so on, as usual\n", "Row 6 was left out as a note"),
		"notes with a heading": twin(sales+"\nMy report\nCopyright 2024\nAcme\n", "Row 6 (and 2 more)"),
		"second table":         twin(sales+"\nshop,city,rent,staff,area\nA,Rome,5,6,7\n", "Set header_row to 6"),
		"psql":                 twin(salesWith("price\n", "price\n-----+----+---+---+---\n", ",", " | ")+"(3 rows)\n", "note below"),
		"mysql":                twin("+--+--+\n| " + salesWith("price\n", "price |\n+--+--+\n| ", "-5.25\n", "-5.25 |\n+--+--+\n", "\n", " |\n| ", ",", " | ")),
		"Hive":                 twin(salesWith(",", "\x01")),
		"carets":               twin(salesWith(",", "^")),
		"text named .xls":      {file: salesWith(",", "\t"), name: "export.xls", want: salesFrame},
		"header_row":           {file: "a,b,c,d,e\n1,2,3,4,5\n" + sales, options: "header_row=3", want: salesFrame},
		"separator":            {file: salesWith(",", "¦"), options: "separator=¦", want: salesFrame},
	})
}

func TestHeaders(t *testing.T) {
	runCases(t, map[string]fileCase{
		"none":                {file: "a,1\nb,2\n", want: "column_1:string,column_2:integer\na,1\nb,2\n", warns: warns("set header_row to 1")},
		"none, by option":     {file: "a,b\nc,d\n", options: "header_row=0", want: "column_1:string,column_2:string\na,b\nc,d\n"},
		"alone":               {file: "a,b\n", want: "a:string,b:string\n"},
		"years":               {file: "region,2023,2024\nN,5,6\nS,7,8\n", want: "region:string,2023:integer,2024:integer\nN,5,6\nS,7,8\n"},
		"dates":               {file: "region,2024-01-31\nN,5\nS,7\n", want: "region:string,2024-01-31:integer\nN,5\nS,7\n"},
		"pandas index":        {file: ",n\n0,5\n1,7\n", want: "column_1:integer,n:integer\n0,5\n1,7\n"},
		"repeated names":      {file: "n,n,n_2\n1,2,3\n", want: "n:integer,n_3:integer,n_2:integer\n1,2,3\n", warns: warns(`named "n_3"`)},
		"over sparse rows":    {file: "a,b,c,d\n1,,,\n2,,,\n", want: "a:integer,b:string,c:string,d:string\n1,,,\n2,,,\n"},
		"below details":       {file: "Report,Sales\nMade,2024-01-01\n\nregion,n\nN,5\nS,6\n", want: "region:string,n:integer\nN,5\nS,6\n", warns: warns("begin at row 4")},
		"title over text":     {file: "Staff\nname,city\nAl,Rome\n", want: "name:string,city:string\nAl,Rome\n", warns: warns("begin at row 2")},
		"details over text":   {file: "Printed:,Monday\nname,city\nAl,Rome\n", want: "name:string,city:string\nAl,Rome\n", warns: warns("begin at row 2")},
		"a first row of gaps": {file: "land,n\nUSD,-\nEUR,5\n", want: "land:string,n:integer\nUSD,\nEUR,5\n"},
		"none, over codes":    {file: "007,Rome\n012,Oslo\n", want: "column_1:string,column_2:string\n007,Rome\n012,Oslo\n", warns: warns("looks like data")},
		"none, some codes":    {file: "007,5\n120,6\n121,8\n", want: "column_1:string,column_2:integer\n007,5\n120,6\n121,8\n", warns: warns("looks like data")},
		"none, with a gap":    {file: "a,,x\nb,1,y\nc,3,z\n", want: "a:string,column_2:integer,x:string\nb,1,y\nc,3,z\n", warns: warns("could be data")},
		"none, with a year":   {file: "a,2000\nb,350\nc,75\n", want: "a:string,2000:integer\nb,350\nc,75\n", warns: warns("could be data")},
		"a word after a gap":  {file: "k,n\na,5\nb,6\n\nc,many\nd,7\n", want: "k:string,n:string\na,5\nb,6\nc,many\nd,7\n", warns: warns("is not one")},
		"pandas groups": {
			file: ",,n,n\n,,sum,max\nr,p,,\nN,a,1,7\nN,b,2,8\nS,a,4,9\n", warns: warns("Rows 1 to 3"),
			want: "r:string,p:string,n sum:integer,n max:integer\nN,a,1,7\nN,b,2,8\nS,a,4,9\n",
		},
		"header_row beyond": {file: sales, options: "header_row=9", refusal: "header_row is 9"},
		"groups": {
			file: "Region,Q1,,Q2,\n,in,out,in,out\nN,1,2,3,4\nS,5,6,7,8\n", warns: warns("Rows 1 to 2"),
			want: "Region:string,Q1 in:integer,Q1 out:integer,Q2 in:integer,Q2 out:integer\nN,1,2,3,4\nS,5,6,7,8\n",
		},
	})
}

func TestFieldsAndQuotes(t *testing.T) {
	runCases(t, map[string]fileCase{
		"quoted":                 {file: "a,b\n\"x,\n\"\"y\"\"\",5\" nail\n", want: "a:string,b:string\n\"x,\n\"\"y\"\"\",\"5\"\" nail\"\n"},
		"backslashes":            {file: "a,n\n\"say \\\"hi\\\", twice\",1\n", want: "a:string,n:integer\n\"say \"\"hi\"\", twice\",1\n"},
		"unclosed quote":         {file: "a,n\n\"x,1\ny,2\nz,3\n", want: "a:string,n:integer\n\"\"\"x\",1\ny,2\nz,3\n", warns: warns("Row 2 has a quote")},
		"quotes that pair up":    {file: "a\tn\n\"x\t1\ny\"\t2\n", want: "a:string,n:integer\n\"x\t1\ny\",2\n", warns: warns("looks like several rows")},
		"quoted lines":           {file: "\"a,n\"\n\"x,1\"\n", want: "a,n:string\n\"x,1\"\n", warns: warns("read as one column")},
		"short row":              {file: "a,b,c\n1,2,3\n4,5\n", want: "a:integer,b:integer,c:integer\n1,2,3\n4,5,\n", warns: warns("Row 3 has fewer fields")},
		"long row":               {file: "a,b\n1,2\n3,4,5\n6,7\n", refusal: "row 3 has 3 fields, but the header has 2"},
		"bare decimal commas":    {file: "item,price\ntea,1,50\njam,2,75\n", refusal: "row 2 has 3 fields"},
		"one column, with comma": {file: "price\n1,5\n2,25\n", want: "price:float\n1.5\n2.25\n"},
		"one column of prose":    {file: "note\nfine\nlate, again\nok\n", want: "note:string\nfine\n\"late, again\"\nok\n"},
		"lists in a field":       {file: "id,tags\n1,a;b;c\n2,d;e;f\n", want: "id:integer,tags:string\n1,a;b;c\n2,d;e;f\n"},
		"spaces":                 {file: "x   y\n1   2.5\n10  3\n", want: "x:integer,y:float\n1,2.5\n10,3.0\n", warns: warns("Spaces")},
	})
}

func TestTotals(t *testing.T) {
	const frame = "item:string,n:integer\n"
	kept := func(rows string, warnings ...string) fileCase {
		return fileCase{file: "item,n\n" + rows, want: frame + rows, warns: warnings}
	}
	runCases(t, map[string]fileCase{
		"in Chinese":      {file: "item,n\na,1\nb,5\n合计,6\n", want: frame + "a,1\nb,5\n", warns: warns("totals row")},
		"that is wrong":   kept("a,1\nb,5\nTotal,7\n", "Row 4 looks like a totals row"),
		"with no label":   kept("a,1\nb,5\n,6\n", "adds up the rows above"),
		"and subtotals":   kept("a,1\nb,5\nNorth total,6\nc,2\nSubtotal,2\nGrand total,8\n", "Row 4 (and 2 more)"),
		"that is rounded": kept("a,101\nb,202\nc,303\n,607\n", "adds up the rows above"),
		"at the top":      kept("All shops,21\na,5\nb,6\nc,10\n", "adds up the rows below"),
		"named by group":  kept("a,5\nb,6\nTotal for North,11\nc,1\nd,2\nSouth Ergebnis,3\ne,4\n", "Row 4 (and 1 more)"),
		"an average":      kept("a,5\nb,9\nAverage,7\n", "looks like a summary"),
		"a balance":       kept("a,5\nb,9\nClosing balance,114\n", "looks like a summary"),
		"a film":          kept("Alien,1\nHeat,5\nTotal Recall,9\n"),
		"a sum by chance": kept("a,1\nb,2\nc,3\n"),
	})
}
