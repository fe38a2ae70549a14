package report

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"glovebox/internal/testkit/browsertest"
)

// examples has, for each, a text that it shows and the marks that it draws.
var examples = map[string]struct {
	text, marks string
	count       int
	then        func(*testing.T, *browsertest.Page, browsertest.Document)
}{
	"sales-overview.jsx":     {"$647,315", ".recharts-bar-rectangle", 10, sortsSearchesAndPages},
	"unstyled.jsx":           {"below target in 4 of 12 months", ".recharts-line-curve", 3, nil},
	"recharts-dashboard.jsx": {"$2.89M", ".recharts-pie-sector", 4, hasItsClassesInBothThemes},
	"regional-explorer.tsx":  {"297 orders", ".recharts-bar", 3, filtersAndSwitchesTabs},
	"stock-alerts.jsx":       {"3 products need reordering", "[role=progressbar]", 10, exportsItsOwnCSV},
	"traffic-heatmap.jsx":    {"1,120 visits", ".gb-heatmap tbody td", 168, nil},
	"async-loading.jsx":      {"From 1232 to 1752", ".recharts-area-curve", 1, nil},
	"inline-styles.jsx":      {"$607,837", ".recharts-bar-rectangle", 20, nil},
	"discount-analysis.tsx":  {"27-inch monitor has the worst", ".gb-dots circle", 297, describesTheDotUnderThePointer},
	"daily-sales-zh.jsx":     {"销售日报（297 笔订单）", ".gb-empty", 1, nil},
}

func TestExamples(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob(filepath.Join(examplesDir, "*sx"))
	if err != nil || len(paths) != len(examples) {
		t.Fatalf("found %d examples, want %d: %v", len(paths), len(examples), err)
	}
	for name, want := range examples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			page := open(t, create(t, Spec{Code: readFile(t, filepath.Join(examplesDir, name))}))
			frame := page.Report()
			frame.WaitText(want.text)
			frame.WaitCount(want.marks, want.count)
			page.Photograph(name)
			page.Resize(390, 800)
			frame.Wait(`innerWidth === 390 && document.documentElement.scrollWidth <= 390`)
			if want.then != nil {
				want.then(t, page, frame)
			}
			wantNoErrors(t, page)
		})
	}
}

func sortsSearchesAndPages(_ *testing.T, _ *browsertest.Page, frame browsertest.Document) {
	const firstRow = `document.querySelector(".gb-table tbody tr").innerText`
	frame.Wait(firstRow + `.includes("$11,286.00")`)
	frame.Click(".gb-table th button")
	frame.Wait(firstRow + `.startsWith("10001\tJan ")`)
	frame.Click(`[aria-label="Next page"]`)
	frame.Wait(firstRow + `.startsWith("10011")`)
	frame.WaitText("11–20 of 297")
	frame.Fill("input[type=search]", "10163")
	frame.WaitCount(".gb-table tbody tr", 1)
}

func describesTheDotUnderThePointer(_ *testing.T, _ *browsertest.Page, frame browsertest.Document) {
	frame.Wait(`document.querySelector(".gb-dots circle").dispatchEvent(new PointerEvent("pointerover", {bubbles: true}))`)
	frame.Wait(`document.querySelector(".gb-dot-tip")?.innerText.includes("Profit")`)
}

func hasItsClassesInBothThemes(_ *testing.T, page *browsertest.Page, frame browsertest.Document) {
	frame.Wait(`document.querySelector('[class="h-[320px]"]').offsetHeight === 320`)
	frame.Wait(`getComputedStyle(document.querySelector(".bg-emerald-100")).backgroundColor.startsWith("oklch")`)
	const card = `getComputedStyle(document.querySelector(".bg-white")).backgroundColor`
	frame.Wait(card + ` === "rgb(255, 255, 255)"`)
	page.Prefer("dark")
	frame.Wait(card + ` === "rgb(23, 27, 34)"`)
}

func filtersAndSwitchesTabs(_ *testing.T, _ *browsertest.Page, frame browsertest.Document) {
	frame.Fill("select", "Latin America")
	frame.Wait(`/\b2\d orders/.test(document.body.innerText)`)
	frame.Click("[role=tab][aria-selected=false]")
	frame.WaitCount(".recharts-line", 4)
}

func exportsItsOwnCSV(t *testing.T, page *browsertest.Page, frame browsertest.Document) {
	name, content := page.Download(func() { frame.Click("button") })
	if name != "reorder.csv" || !strings.Contains(content, "sku,product\r\nSKU-417,Ergonomic chair") {
		t.Errorf("got %s: %q", name, content)
	}
}

func TestAReportWithNoExportShowsItsHeadingBarsAndTotal(t *testing.T) {
	t.Parallel()
	report := create(t, Spec{ShowCode: true, Code: `Here is the report.
<code>
import { BarChart } from '@/components/charts';
import { Trophy } from 'lucide-react';
function Takings() {
  const rows = await load_dataframe('df_abc123');
  return (
    <section className="takings">
      <h2>Takings by <code>month</code></h2>
      <BarChart title="First quarter" data={rows} xField="month" yField="sales" />
      <p><Trophy /> In all: {rows.reduce((total, { sales }) => total + sales, 0)}</p>
    </section>
  );
}
</code>`})
	if report.Title != "Takings by month" || len(report.Frames) != 1 || report.Frames[0].Name != "df_abc123" {
		t.Errorf("got the title %q and the frames %v", report.Title, report.Frames)
	}
	html := htmlOf(t, report)
	if len(html) >= 1_000_000 || !bytes.Contains(html, []byte(`"trophy"`)) || bytes.Contains(html, []byte(`"trending-up"`)) {
		t.Errorf("the file, of %d bytes, should be under 1 MB and have only its own icon", len(html))
	}
	page := open(t, report)
	frame := page.Report()
	frame.WaitText("In all: 3600")
	frame.WaitText("Takings by month")
	frame.Wait(`[...document.querySelectorAll(".recharts-bar-rectangle")]
		.map((bar, _, [first]) => Math.round((bar.getBBox().height / first.getBBox().height) * 12)).join() === "12,15,9"`)
	page.WaitText("3 rows of month, sales · from code")
	page.Click("summary")
	page.WaitText("save_dataframe(")
	wantNoErrors(t, page)
}

func TestTheGuidesExampleWorks(t *testing.T) {
	t.Parallel()
	code := strings.NewReplacer("df_example", "df_abc123", "amount", "sales", `"category"`, `"month"`).Replace(Guide())
	if report := create(t, Spec{Code: code}); report.Title != "Amount by category" {
		t.Errorf("got the title %q", report.Title)
	}
}

const bigReport = `import { BarChart, DataTable, KPI, LineChart, ScatterChart } from "@/components/charts";
export default function Big() {
	const rows = load_dataframe("df_big");
	return <>
		<KPI label="Total" value={rows.reduce((sum, row) => sum + row.value, 0)} />
		<LineChart data={rows} xField="at" yField="value" />
		<BarChart data={rows} xField="group" yField="value" />
		<ScatterChart data={rows} xField="at" yField="value" />
		<DataTable data={rows} />
	</>;
}`

func TestALargeFrameMakesASmallPage(t *testing.T) {
	t.Parallel()
	page := open(t, create(t, Spec{Code: bigReport}))
	frame := page.Report()
	for _, text := range []string{"4,954,979", "Highs and lows of 100,000 points", "A sample of", "1–10 of 100,000"} {
		frame.WaitText(text)
	}
	frame.Wait(`document.querySelector(".gb-panel").textContent.includes("5K")`) // the one peak
	frame.Click(".gb-table th:last-child button")
	frame.Click(".gb-table [aria-sort=ascending] button")
	frame.WaitText("item 54321")
	if elements := frame.Count("*"); elements > 5000 {
		t.Errorf("the page has %d elements", elements)
	}
	wantNoErrors(t, page)
}
