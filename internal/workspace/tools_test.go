package workspace_test

import (
	"strings"
	"testing"
)

func TestACorrectionTakesItsName(t *testing.T) {
	t.Parallel()
	c := newChat(t, nil)
	c.upload("sales.csv", "n\n1\n", "df_sales")
	c.sql("select 2 as n", "yearly", "df_yearly")
	c.python("load_dataframe('df_yearly').n[0]", "Result: 2")
	c.sql("select n + 1 as n from df_yearly", "df_Yearly", "frame df_yearly:", "takes the place")
	c.python("df = load_dataframe('df_yearly'); print(df.n[0])\n_ = save_dataframe(df + 1, 'More', name='yearly')\n"+
		"print(load_dataframe('df_yearly').n[0], load_dataframe('yearly').n[0])", "3\n4 4", "frame df_yearly:")
	c.sql("select * from df_yearly", "", "frame df_1:", "| 4 |")

	// A file's own frame is never replaced.
	c.sql("select 5 as n", "sales", "df_sales is still the user's file. This result is df_sales_2")
	c.python("_ = save_dataframe(df, name='df_sales'); load_dataframe('df_sales').n[0]", "Result: 1", "This result is df_sales_2")
	c.call("sandbox", fields{"code": "save_dataframe([{n: 6}], 'Six', 'yearly')", "language": "js"}, "frame df_yearly:")
	if names := namesOf(c.get().Frames); names != "df_sales df_1 df_sales_2 df_yearly" {
		t.Errorf("the frames are %s", names)
	}
}

func TestOnlyACallThatWouldCostTheVariablesIsUndone(t *testing.T) {
	t.Parallel()
	c := newChat(t, nil)
	c.upload("a.txt", "uploaded", "")
	c.python("import os; kept = 1; 1 / 0", "ZeroDivisionError")
	for _, fatal := range []string{"os.abort()", "os._exit(0)", "hog = [bytearray(b'x') * 2**26 for _ in range(12)]"} {
		c.python("kept = 2; open('a.txt', 'w').write('spoilt'); open('half', 'w').close(); print('so far', flush=True)\n"+fatal, "so far", "was undone")
		if text := c.python("kept, open('a.txt').read(), os.listdir()"); text != `Result: [1,"uploaded",["a.txt"]]` {
			t.Errorf("after %s: %s", fatal, text)
		}
	}
	c.call("execute_bash", fields{"command": "echo made > b.txt; exit 1"}, "Wrote b.txt")
	if files := c.get().Files; len(files) != 2 || files[0].Source != "upload" || files[1].Source != "code" {
		t.Errorf("the files are %+v", files)
	}
}

func TestTrimmedOutputEndsAsTheRealOneDid(t *testing.T) {
	t.Parallel()
	c := newChat(t, nil)
	// The second is a little past limits.output, and the third far past it.
	for _, lines := range []string{"10_000", "2**22 // 11 + 20", "500_000"} {
		text := c.python("print('first\\n' + '1234567890\\n' * ("+lines+") + 'total: 42')", "first\n", "trimmed")
		if !strings.HasSuffix(text, "1234567890\ntotal: 42") {
			t.Errorf("%s lines end in %q", lines, text[len(text)-50:])
		}
		for line := range strings.Lines(text) {
			if line[0] >= '0' && line[0] <= '9' && line != "1234567890\n" {
				t.Errorf("%s lines have a part of one: %q", lines, line)
			}
		}
	}
}
