package report

import (
	"bytes"
	"fmt"
	"image/png"
	"os/exec"
	"strings"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/browsertest"
	"glovebox/internal/testkit/devtool"
	"glovebox/internal/testkit/enginetest"
)

func TestWhatAReaderGets(t *testing.T) {
	t.Parallel()
	report := create(t, Spec{Code: readFile(t, "testdata/reader.jsx"), TimeZone: "America/New_York"})
	url := "file://" + save(t, report)

	t.Run("only what is used", func(t *testing.T) { holdsOnlyWhatIsUsed(t, report) })
	t.Run("exported", func(t *testing.T) {
		t.Parallel()
		isExportedWhole(t, report)
	})
	// Each reader is in another zone, and has other things to do.
	for zone, reading := range map[string][]func(*testing.T, *browsertest.Page, browsertest.Document){
		"UTC":                 {seesRightFigures, usesATable},
		"America/Los_Angeles": {usesControls, printsEverything},
		"Asia/Tokyo":          {readsInTheDarkOnAPhone},
	} {
		t.Run(zone, func(t *testing.T) {
			t.Parallel()
			page := browsertest.Open(t, url, browsertest.InZone(zone))
			page.Wait(fmt.Sprintf("new Intl.DateTimeFormat().resolvedOptions().timeZone === %q", zone))
			frame := page.Report()
			frame.WaitText("January 300, by the clock 700, last at 31/01/2024, 22:00:00")
			frame.Wait(`/Feb 1, 2024\sJan 31, 2024, 10:00\sPM/.test(document.querySelector(".days").innerText)`)
			for _, step := range reading {
				step(t, page, frame)
			}
			wantNoErrors(t, page)
		})
	}
}

func holdsOnlyWhatIsUsed(t *testing.T, report store.Report) {
	html := string(htmlOf(t, report))
	for text, want := range map[string]bool{
		"Xylo": true, "3 rows of id, team · from code · 20": true, "Time zone: America/New_York": true,
		"91273": false, "Quist": false, "save_dataframe": false,
	} {
		if strings.Contains(html, text) != want {
			t.Errorf("whether the file has %q should be %v", text, want)
		}
	}
	if notice := Notice(report); !strings.Contains(notice, "df_staff has 3 rows of id, team") {
		t.Errorf("the notice is %q", notice)
	}
	if warnings := strings.Join(report.Warnings, "\n"); !strings.Contains(warnings, `BarChart "המוצרים הקטנים": Smallest 2 of 10`) {
		t.Errorf("the warnings are:\n%s", warnings)
	}
}

func seesRightFigures(_ *testing.T, page *browsertest.Page, frame browsertest.Document) {
	page.Photograph("reader")
	frame.Wait(`[...document.querySelectorAll(".legible .recharts-cartesian-axis-tick-value")].map((tick) => tick.textContent).join() === "101,102,103"`)
	frame.Wait(`[...document.querySelectorAll(".rtl .gb-value")].map((label) => label.textContent).join() === "14.2K,19K"`)
	// The mean of all orders, and of those in the three other regions.
	frame.Wait(`document.querySelector(".gb-pie").innerText.replace(/\s+/g, " ") === "2,180 Mean Europe 2,641 Other (3) 1,963"`)
	// From right to left, a label still ends before its bar begins.
	frame.Wait(`[...document.querySelectorAll(".rtl .recharts-yAxis-tick-labels text")].filter((label) =>
		label.getBoundingClientRect().right <= document.querySelector(".rtl .recharts-bar-rectangle").getBoundingClientRect().left).length === 2`)
	frame.Wait(`getComputedStyle(document.querySelector(".rtl td")).paddingLeft === "12px"`)
}

func usesATable(t *testing.T, page *browsertest.Page, frame browsertest.Document) {
	column := func(n int) string {
		return fmt.Sprintf(`[...document.querySelectorAll(".margins td:nth-child(%d)")].map((cell) => Number(cell.innerText.replace(/\D/g, "")))`, n)
	}
	for _, n := range []int{3, 4} {
		frame.Click(fmt.Sprintf(".margins th:nth-child(%d) button", n))
		frame.Wait(column(n) + `.every((value, at, all) => at === 0 || all[at - 1] <= value) && new Set(` + column(n) + `).size > 3`)
	}
	for _, query := range []string{"Jan 5,", "1,710", "$1,080"} {
		frame.Fill(".margins input", "no such row")
		frame.WaitCount(".margins tbody tr", 0)
		frame.Fill(".margins input", query)
		frame.Wait(`document.querySelector(".margins tbody")?.innerText.includes("1,710")`)
	}
	name, content := page.Download(func() { frame.Click(`.margins [aria-label="Download CSV"]`) })
	if want := "\ufeffDate,Revenue,Cost,Margin\r\n2024-01-05,1710,\"$1,080\",37%\r\n"; name != "बिक्री रिपोर्ट.csv" || content != want {
		t.Errorf("got %s: %q", name, content)
	}
}

func usesControls(_ *testing.T, page *browsertest.Page, frame browsertest.Document) {
	frame.Fill("[name=q]", "tea")
	frame.Click("#ask")
	frame.WaitText("Asked for tea.")
	frame.Fill("[name=q]", "milk")
	frame.Eval(`document.querySelector("[name=q]").focus()`, nil)
	page.Press("Enter")
	frame.WaitText("Asked for milk.")

	frame.Click("#copy")
	frame.WaitText("Copied")
	frame.Eval(`document.querySelector("#pasted").focus()`, nil)
	page.Press("Paste")
	frame.Wait(`document.querySelector("#pasted").value === "North,1"`)

	page.Eval(`postMessage({type: "glovebox:configure", locale: "de-DE"}, "*")`, nil)
	frame.WaitText("1.234.567")
	frame.WaitText("Asked for milk.")
}

func printsEverything(_ *testing.T, page *browsertest.Page, frame browsertest.Document) {
	frame.Eval(`window.print = () => {
		const overflows = [...document.querySelectorAll("table")].some((table) => table.getBoundingClientRect().right > 700);
		window.printed = { text: document.body.innerText, overflows };
		dispatchEvent(new Event("afterprint"));
	}`, nil)
	page.Click("#print")
	frame.Wait(`["All orders", "10297", "297 rows of order_id"].every((text) => printed.text.includes(text)) && !printed.overflows`)
	frame.Wait(`innerWidth > 1000 && !document.body.innerText.includes("10297")`)
}

func readsInTheDarkOnAPhone(_ *testing.T, page *browsertest.Page, frame browsertest.Document) {
	page.Prefer("dark")
	page.Resize(390, 800)
	const isPale = `((color) => {
		const pen = Object.assign(document.createElement("canvas").getContext("2d"), { fillStyle: color });
		pen.fillRect(0, 0, 1, 1);
		const [red, green, blue, alpha] = pen.getImageData(0, 0, 1, 1).data;
		return alpha > 0 && red * 0.3 + green * 0.6 + blue * 0.1 > 140;
	})`
	frame.Wait(`[...document.querySelectorAll(".legible p")].map((line) => ` + isPale + `(getComputedStyle(line).color)).join() === "false,true,true,false,true,true"`)
	frame.Wait(`[...document.querySelectorAll(".legible p")].map((line) => ` + isPale + `(getComputedStyle(line).backgroundColor)).join() === "true,false,false,true,false,false"`)
	frame.Wait(`[".above", ".within"].map((label) => ` + isPale + `(getComputedStyle(document.querySelector(label + " tspan")).fill)).join() === "true,false"`)
	frame.Wait(`[...document.querySelectorAll(".tiles .gb-kpi-value")].every((value) => value.offsetHeight < 30 && value.scrollWidth <= value.clientWidth)`)
	frame.WaitCount(".gb-heatmap thead span", 14)
}

func isExportedWhole(t *testing.T, report store.Report) {
	b, _ := setUp(t)
	export := func(format string) []byte {
		content, err := b.Export(t.Context(), enginetest.Caller, report.ID, testkit.Must(FormatNamed(format)))
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	reader := exec.CommandContext(t.Context(), devtool.Path(t, "pdftotext"), "-layout", "-", "-")
	reader.Stdin = bytes.NewReader(export("pdf"))
	text := strings.Join(strings.Fields(string(testkit.Must(reader.Output()))), " ")
	// The second table is behind a closed tab, and this is the last of its 297 rows, in all ten columns.
	for _, want := range []string{"January 300, by the clock 700", "$4,938,268", "All orders", "10297 Dec 28, 2024 Europe Online Lighting Floor lamp 9 0.05 1,026.00 486.00", "3 rows of id, team"} {
		if !strings.Contains(text, want) {
			t.Errorf("the PDF lacks %q: %.3000s … %s", want, text, text[max(0, len(text)-1000):])
		}
	}
	if headings := strings.Count(text, "Discount"); headings < 5 {
		t.Errorf("the long table has its headings on %d pages", headings)
	}
	if size, err := png.DecodeConfig(bytes.NewReader(export("png"))); err != nil || size.Width != 1200 || size.Height < 2000 {
		t.Errorf("the picture is %+v: %v", size, err)
	}
}

func TestWithoutChromiumTheErrorSaysWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for _, configured := range []string{"", "/bin/sh"} {
		if _, err := FindChromium(configured); fault.KindOf(err) != fault.Unavailable || !strings.Contains(err.Error(), "install") {
			t.Errorf("%q: got %v", configured, err)
		}
	}
}

func TestTheFooterHasCodeOnlyIfAsked(t *testing.T) {
	frame := loadedFrame{Names: []string{"df_pay"}, kept: table{Columns: []store.Column{{Name: "team"}}}, Frame: store.Frame{
		Rows: 1200, Columns: []store.Column{{Name: "team"}, {Name: "salary"}},
		Origin: store.Origin{Kind: "sql", Name: "hr", Text: "select * -- token"},
		Notes:  []string{"Row 9 was left out.", `Column "salary" was kept as text ("91273?").`, `Column "team" was trimmed.`},
	}}
	const where = `from SQL on hr 0001-01-01 00:00 UTC `
	const notes = ` [Row 9 was left out. Column "team" was trimmed.]`
	for want, spec := range map[string]Spec{where + notes: {}, where + "select * -- token" + notes: {ShowCode: true}, "   []": {HideProvenance: true}} {
		d := draft{spec: spec, frames: []loadedFrame{frame}}
		if got := fmt.Sprint(d.sources()); got != "[{df_pay 1,200 rows of team "+want+"}]" {
			t.Errorf("%+v: got %s", spec, got)
		}
	}
}
