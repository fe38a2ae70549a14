package workspace_test

import (
	"net/http"
	"strings"
	"testing"

	"glovebox/internal/testkit/modeltest"
)

func TestFilesComeAndGoInMidChat(t *testing.T) {
	t.Parallel()
	c := newChat(t, nil)
	c.python("import os; kept = 7")
	c.upload("docs/Q1%20notes.md", "a, b\nc, d\n", "")
	first := c.upload("sales.csv", "amount\n1\n", "df_sales")
	c.call("show_table", nil, "df_sales", `"docs/Q1 notes.md", 10 bytes`)
	c.python("open('docs/Q1 notes.md').read()[:4], kept, load_dataframe('df_sales').amount.sum()", `["a, b",7,1]`)

	for name, frame := range map[string]string{"Sales.csv": "df_sales_2", "sales 2024.csv": "df_sales_2024"} {
		c.upload(strings.ReplaceAll(name, " ", "%20"), "amount\n20\n", frame)
	}
	c.upload("sales-2024.csv", "amount\n300\n", "df_sales_2024_2")
	if u := c.upload("old/sales.csv", "amount\n4000\n", "df_sales_3"); u.Frames[0].Description != "old/sales.csv" {
		t.Errorf("it is described as %q", u.Frames[0].Description)
	}
	c.upload("sales.csv", "amount\n5\n", "df_sales")
	c.Get(t, "/v1/frames/"+first.Frames[0].ID).Want(t, http.StatusNotFound)
	c.python("open('sales.csv').read(), load_dataframe('df_sales').amount.sum(), load_dataframe('df_sales_2').amount.sum()", `["amount\n5\n",5,20]`)

	c.python("open('out.txt', 'w').write('made'); open('gone.txt', 'w').close(); open('Sales.csv', 'w').write('edited')")
	c.python("os.remove('gone.txt'); open('Sales.csv').read()", "edited")
	c.Get(t, c.path()+"/files/out.txt").Want(t, http.StatusOK, "made")
	c.Get(t, c.path()+"/files/gone.txt").Want(t, http.StatusNotFound)
	c.remove(c.path() + "/files/sales.csv")
	c.remove(c.path() + "/files/out.txt")
	c.python("print(sorted(os.listdir())); load_dataframe('df_sales')", "['Sales.csv', 'docs', 'old', 'sales 2024.csv', 'sales-2024.csv']", "LookupError")

	// A new session starts with the files of the last.
	c.remove("/v1/sessions/" + c.get().SessionID)
	c.python("print(open('Sales.csv').read(), open('old/sales.csv').read()); kept", "edited amount\n4000", "NameError", "earlier session had ended")
	if text := c.python("1"); text != "Result: 1" {
		t.Errorf("the next call said %q", text)
	}
}

func TestTheModelIsToldWhatANewUploadOutdates(t *testing.T) {
	t.Parallel()
	c := newChat(t, nil)
	c.upload("sales.csv", "amount\n1\n", "df_sales")
	c.sql("select sum(amount) from sales", "total")
	c.python("sales = open('sales.csv').read()")
	c.upload("sales.csv", "amount\n5\n", "df_sales")
	const warning = "df_total was made before the file of df_sales was replaced"
	c.call("show_table", nil, warning)
	c.sql("select * from df_total", "", warning)
	c.python("sales", `replaced "sales.csv"`)
	c.sql("select sum(amount) from sales", "total")
	if text := c.python("load_dataframe('df_total').iloc[0, 0]"); text != "Result: 5" {
		t.Errorf("after a correction, it said %q", text)
	}
}

func TestALinkNeverMeansAnOlderVersion(t *testing.T) {
	t.Parallel()
	c := newChat(t, nil)
	c.analyze("Write", modeltest.Use(modeltest.Python("open('out.txt', 'w').write('old')")), modeltest.Say("[It](out.txt)"))
	c.python("open('out.txt', 'w').write('newer')")
	linked, _ := c.analyze("Link", modeltest.Say("[It](out.txt)"))
	c.Get(t, linked.Files[0].URL).Want(t, http.StatusOK, "newer")
	c.remove(c.path() + "/files/out.txt")
	if gone, _ := c.analyze("Again", modeltest.Say("[It](out.txt)")); gone.Answer != "It (out.txt)" {
		t.Errorf("a deleted file gave %q", gone.Answer)
	}
}

func TestAVersionThatIsNotDeliveredLeavesNoOlderOne(t *testing.T) {
	t.Parallel()
	c := newChat(t, nil)
	c.python("open('out.bin', 'w').write('old')")
	c.python("open('out.bin', 'w').truncate(2**40)", "out.bin")
	c.Get(t, c.path()+"/files/out.bin").Want(t, http.StatusNotFound)
}

func TestASessionThatGoesBackGetsTheLatestUpload(t *testing.T) {
	t.Parallel()
	c := newChat(t, nil)
	c.upload("a.txt", "old", "")
	c.python("open('a.txt').read()", "old")
	var checkpoint struct{ ID string }
	session := "/v1/sessions/" + c.get().SessionID
	c.Post(t, session+"/checkpoints", nil).Want(t, http.StatusCreated).Decode(t, &checkpoint)
	c.upload("a.txt", "new", "")
	c.python("open('a.txt').read()", "new")
	c.Post(t, session+"/rollback", fields{"checkpoint": checkpoint.ID}).Want(t, http.StatusOK)
	c.python("open('a.txt').read()", "new")
}

func TestUploadsThatAreDoubtfulOrBad(t *testing.T) {
	t.Parallel()
	const vague = "day\n03/04/2024\n"
	c := newChat(t, nil)
	c.send("vague.csv", vague).Want(t, http.StatusUnprocessableEntity, `"choices"`, `"option":"dayfirst"`)
	c.Get(t, "/v1/assets").Want(t, http.StatusOK, `"assets":[]`)
	c.upload("vague.csv?locale=en-GB", vague, "df_vague")
	c.send("vague.csv?locale=qq-QQ", vague).Want(t, http.StatusUnprocessableEntity, "unknown locale", `"option":"locale","value":"und"`)
	c.sql("select * from df_vague", "", "2024-04-03")
	c.upload("vague.csv?tables=false", vague, "")
	c.upload("export.TXT", "a\tb\n1\t2\n", "df_export")
	wantText(t, c.upload("broken.xlsx", "not a workbook", "").Warnings[0], "kept as a file")
	wantText(t, c.upload("broken.db", "SQLite format 3\x00 and no more", "").Warnings[0], "kept as a file")
	c.send("broken.xlsx?sheet=2", "not a workbook").Want(t, http.StatusUnprocessableEntity)

	c.upload("dir/a", "x", "")
	for _, name := range []string{"..%2Fa", "%2Fetc%2Fpasswd", "a%00", "a%0A", "%FF", "dir", "dir/a/b", "dir/", strings.Repeat("a", 256), "a?tables=maybe", "a?shet=1"} {
		c.send(name, "x").Want(t, http.StatusUnprocessableEntity)
	}
	big := strings.Repeat("x", 3<<20)
	c.upload("one.bin", big, "")
	c.send("two.bin", big).Want(t, http.StatusRequestEntityTooLarge, "limits.upload")
	if w := c.get(); len(w.Files) != 6 || namesOf(w.Frames) != "df_1 df_export" {
		t.Errorf("it has %+v", w)
	}
}

func TestASQLiteFileCanBeQueried(t *testing.T) {
	t.Parallel()
	c := newChat(t, nil)
	c.python(`import sqlite3
db = sqlite3.connect("made.db")
db.executescript('''
create table Customer (id integer primary key, name text);
create table "Order Lines" (customer integer references Customer, amount real, day date);
create table nothing_yet (a text);
create view broken as select * from missing;
insert into Customer values (1, 'Ada'), (2, 'Bo');
insert into "Order Lines" values (1, 1.5, '2024-03-04'), (1, 2, '2024-03-05'), (2, 9, null);
pragma journal_mode = wal''')
db.close()`)
	u := c.upload("shop.sqlite3", c.Get(t, c.path()+"/files/made.db").Want(t, http.StatusOK).Body, "df_Customer df_Order_Lines df_nothing_yet")
	wantText(t, strings.Join(u.Frames[1].Notes, ""), "refers to Customer.id")
	c.sql("select name, sum(amount), max(day) from df_order_lines join df_customer on id = customer group by 1 order by 1", "", "| Ada | 3.5 | 2024-03-05 |")
	c.sql(`select sum(amount) from "Order Lines" join customer on id = customer`, "", "| 12.5 |")
	c.python("sqlite3.connect('shop.sqlite3').execute('select count(*) from Customer').fetchone()", "[2]")
}
