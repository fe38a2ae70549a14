package ingest_test

import (
	"fmt"
	"strings"
	"testing"
)

// column is a case of one column, whose cells and values are given between bars.
func column(cells, kind, values string, warnings ...string) fileCase {
	c := fileCase{file: "id\tv\n", want: "id:string,v:" + kind + "\n", warns: warnings}
	for cell := range strings.SplitSeq(cells, "|") {
		c.file += "r\t" + cell + "\n"
	}
	for value := range strings.SplitSeq(values, "|") {
		if strings.Contains(value, ",") {
			value = `"` + value + `"`
		}
		c.want += "r," + value + "\n"
	}
	return c
}

func stays(cells string, warnings ...string) fileCase {
	return column(cells, "string", cells, warnings...)
}

func (c fileCase) with(options string) fileCase {
	c.options = options
	return c
}

func TestNumbers(t *testing.T) {
	runCases(t, map[string]fileCase{
		"groupings":        column("1,234,567.5|1'234|12,34,567|1 234|.5", "float", "1234567.5|1234.0|1234567.0|1234.0|0.5"),
		"decimal commas":   column("1\u202f234,5|1.234|0,125|1,5E+03", "float", "1234.5|1234.0|0.125|1500.0"),
		"signs":            column("(5)|7-|\u22123|+4|１２|-$6|$-8", "integer", "-5|-7|-3|4|12|-6|-8"),
		"currency code":    column("kr. 1.200,50|12 kr.", "float", "1200.5|12.0"),
		"percentages":      column("1.1%|(20 %)", "float", "0.011|-0.2", "5% is 0.05"),
		"missing":          column("1|n/a||-|NULL|#DIV/0!", "integer", "1|||||", `errors (1, such as "#DIV/0!" in row 7)`),
		"64 bits":          column("9223372036854775807|-9007199254740993", "integer", "9223372036854775807|-9007199254740993"),
		"booleans":         column("TRUE|false||True", "boolean", "True|False||True"),
		"beyond 64 bits":   stays("9,223,372,036,854,775,808|1", "doesn't fit in 64 bits"),
		"long fraction":    column("0.12345678901234567890123", "float", "0.12345678901234568"),
		"codes":            stays("120|007|33"),
		"phones":           stays("+4915112345678|+14155550100"),
		"like currencies":  stays("CAD123|CAD-124"),
		"part numbers":     stays("12E3|40E1"),
		"addresses":        stays("10.0.0.1|1.2.3"),
		"NA among text":    stays("NA|DE|None"),
		"one stray word":   stays("1|2|about 3", `"about 3" in row 4 is not one`),
		"two currencies":   stays("$5|€6", "mixes units or currencies"),
		"units":            stays("5 kg|6 kg", "have units"),
		"both marks":       stays("1,5|2.5", "opposite conventions"),
		"near twins":       stays("North|north", "differ only in case"),
		"ambiguous":        column("1,234|12", "integer", "1234|12", "Set decimal"),
		"settled":          column("1,234|12", "float", "1.234|12.0").with("decimal=,"),
		"against option":   stays("1.5|2", "doesn't fit decimal=,").with("decimal=,"),
		"dashes for zero":  column("$ -|$5|12,- $|-   $", "float", "0.0|5.0|12.0|0.0"),
		"yen of Shift-JIS": column(`\1,200,000|\300`, "integer", "1200000|300"),
		"debits":           stays("12.00DR|5.00CR", "have units"),
		"beyond a float":   column("9007199254740993|1.5", "float", "9007199254740992.0|1.5", "may round"),
		"one slip":         column(strings.Repeat("1,250|", 101)+"1,5", "float", strings.Repeat("1.25|", 101)+"1.5", `Only a few values show it, such as "1,5"`),
		"NULL among text":  column(`NULL|Null Island|\N`, "string", "|Null Island|", `"NULL" in row 2, read as missing`),
		"lists":            {file: "a,b\n2.5,\"1,2\"\n", want: "a:float,b:float\n2.5,1.2\n", warns: warns("If it holds lists")},
		"plain CSV":        {file: "a,b\nx,1.234\n", want: "a:string,b:float\nx,1.234\n"},
		"plain dollars":    {file: "a,b\nx,\"$1,200\"\n", want: "a:string,b:integer\nx,1200\n"},
		"ambiguous euros":  {file: "a,b\nx,1.200 €\n", want: "a:string,b:float\nx,1.2\n", warns: warns("Set decimal")},
		"ambiguous German": {file: "a;b\nx;1.234\n", want: "a:string,b:integer\nx,1234\n", warns: warns("Set decimal")},
	})
}

func TestColumnsNamedLikeCodesKeepTheirSpelling(t *testing.T) {
	named := func(name, kind, rows string, warnings ...string) fileCase {
		return fileCase{file: "k," + name + "\n" + rows, want: "k:string," + name + ":" + kind + "\n" + rows, warns: warnings}
	}
	runCases(t, map[string]fileCase{
		"version":          named("version", "string", "a,3.9\nb,3.10\n"),
		"phone":            named("Phone", "string", "a,612 345 678\n"),
		"sort code":        named("sort code", "string", "a,20-11-05\n"),
		"rounded by Excel": named("ean", "string", "a,4.00638E+12\n", "a spreadsheet has rounded"),
		"plain":            named("orderId", "integer", "a,15\n"),
		"from pandas":      named("user_id", "float", "a,15.0\nb,\n"),
		"an amount":        named("sales by zip", "float", "a,1.5\n"),
		"a word":           named("paid", "float", "a,1.5\n"),
	})
}

func TestDates(t *testing.T) {
	const day = "2024-03-04"
	runCases(t, map[string]fileCase{
		"spellings": column("2024/3/4|4 Mar 2024|March 4th, 2024|04-MAR-2024|Mon, 4 Mar 2024|4. März 2024|4 de marzo de 2024|2024年3月4日",
			"date", strings.Repeat(day+"|", 7)+day),
		"month first":    column("3/4/2024|3/13/2024", "date", day+"|2024-03-13"),
		"ambiguous":      column("03/04/2024", "date", day, "Set dayfirst"),
		"settled":        column("04/03/2024", "date", day).with("dayfirst=true"),
		"same both ways": column("01/01/2024", "date", "2024-01-01"),
		"short years":    column("13/03/24|13/03/99", "date", "2024-03-13|1999-03-13", "two-digit years"),
		"times":          column("3/13/2024 12:05 AM|3/13/2024 1:05:09 pm|2024-03-04T10:00:00.25", "datetime", "2024-03-13T00:05:00|2024-03-13T13:05:09|2024-03-04T10:00:00.250000"),
		"databases": column("04-MAR-2024 01.30.00.000000000 PM|Mar  4 2024  1:30PM|Mon Mar  4 13:30:00 2024|4/Mar/2024:13:30:00|2024-03-04 1:30 p.m.",
			"datetime", strings.Repeat(day+"T13:30:00|", 4)+day+"T13:30:00"),
		"from browsers": column("2024/03/04 1:30:00 PM GMT+1|Mon Mar 04 2024 13:30:00 GMT+0100 (Central European Standard Time)",
			"datetime", day+"T13:30:00+01:00|"+day+"T13:30:00+01:00"),
		"half swapped":   column("2024-03-01|2024-05-01|13/01/2024", "date", "2024-03-01|2024-05-01|2024-01-13", "may have swapped"),
		"since 1970":     {file: "date,n\n1705276800000,1\n", want: "date:integer,n:integer\n1705276800000,1\n", warns: warns("milliseconds")},
		"one zone":       column("2024-03-04T00:30:00+05:30", "datetime", "2024-03-04T00:30:00+05:30"),
		"two zones":      column("2024-03-04T10:00:00Z|2024-03-04 10:00 -0200", "datetime", "2024-03-04T10:00:00+00:00|2024-03-04T12:00:00+00:00"),
		"some zoned":     stays("2024-03-04T10:00:00Z|2024-03-04 10:00", "has none"),
		"both orders":    stays("13/03/2024|03/13/2024", "opposite conventions"),
		"against option": stays("13/03/2024", "doesn't fit dayfirst=false").with("dayfirst=false"),
		"no such day":    stays("2023-02-28|2023-02-29", `"2023-02-29" in row 3`),
		"versions":       stays("1.2.10|1.3.11"),
		"by a neighbour": {file: "a,b\n04/03/2024,31/03/2024\n", want: "a:date,b:date\n2024-03-04,2024-03-31\n"},
		"serial":         {file: "date,n\n45355,1\n", want: "date:integer,n:integer\n45355,1\n", warns: warns("serial date")},
		"compact":        {file: "order_date,n\n20240304,1\n", want: "order_date:date,n:integer\n2024-03-04,1\n"},
	})
}

// The values that decide are in the last row, several chunks in, past quoted line breaks.
func TestTypesComeFromTheWholeColumn(t *testing.T) {
	var file strings.Builder
	file.WriteString("code,amount,day,note\n")
	const rows = 70_000
	for i := range rows {
		fmt.Fprintf(&file, "%d,1,01/02/2024,\"a line,\nanother %s\"\n", i, strings.Repeat("x", 90))
	}
	file.WriteString("007,0.5,13/02/2024,end\nTotal,70000.5,,\n")
	result, err := fileCase{file: file.String()}.upload(t)
	if err != nil {
		t.Fatal(err)
	}
	wantWarnings(t, result, fmt.Sprintf("Row %d ", rows+3))
	got := evaluate(t, result, `[len(df), df.code.iloc[-2:].tolist(), df.amount.sum(), df.day.dt.month.unique(), df.note.nunique()]`)
	if want := `[70001,["69999","007"],70000.5,[2],2]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
