package console_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/modeltest"
	"glovebox/internal/testkit/servertest"
)

const plot = `totals = load_dataframe("df_sales").groupby("region").revenue.sum().sort_values() / 1000
totals.plot.barh(figsize=(6, 1.8), title="Revenue by region", ylabel="", color="#4470ea")
totals.to_csv("totals.csv")`

const answer = `**West** leads, where spend<budget and margin>5%. <script>alert(1)</script> ![Remote](http://127.0.0.1:1/a.png)

3. Regions
   - North &amp; South
   - [East](javascript:alert(1))
4. Missing: <NA>

| Region | Share |
|---|--:|
| North | 41% |

![Revenue](chart-1)

[Download](totals.csv)`

const report = `import { KPI } from "@/components/charts";
export default function Sales() {
	return <><h1>Sales</h1><KPI label="Regions" value={new Set(load_dataframe("df_sales").map((row) => row.region)).size} /></>;
}`

const shop = `[datasources.shop]
files = [%q]
[roles.rep]
allow = ["shop.*"]
rows = [{ column = "shop.sales.region", op = "in", variable = "region" }]
`

// ask types a question and presses Enter.
func (c tab) ask(question string) {
	c.t.Helper()
	c.Wait(`document.activeElement.id === "question" && !document.querySelector("#send").hidden`)
	c.keys(question)
	c.Press("Enter")
}

// waitForTurns returns once the thread has that many turns, none of them under way.
func (c tab) waitForTurns(count int) {
	c.t.Helper()
	c.Wait(fmt.Sprintf(`document.querySelectorAll(".turn").length === %d && !document.querySelector(".turn.live, .turn .working")`, count))
}

func (c tab) wantAnswer() {
	c.t.Helper()
	c.Wait(`document.querySelector(".prose ol[start='3']") && document.querySelector(".prose img").naturalWidth > 300`)
	c.want(".turn:first-child .prose > p:first-child", "West leads, where spend<budget and margin>5%. <script>alert(1)</script> Remote")
	c.want(".prose ol ul li, .prose ol > li:last-child, .prose td.right", "North & South|East|Missing: <NA>|41%")
	c.want(".turn:first-child .prose a:not(.picture)", "Download")
	c.want(".turn:first-child .steps b", "Python")
	if name, content := c.Download(func() { c.press(".prose", "Download") }); name != "totals.csv" || !strings.Contains(content, "North") {
		c.t.Errorf("%s has %q", name, content)
	}
}

func TestAThreadOutlivesItsTabAndItsServer(t *testing.T) {
	t.Parallel()
	model := modeltest.Start()
	defer model.Close()
	model.Script("Who leads?", modeltest.Use(modeltest.Python(plot)), modeltest.Say(answer))
	model.Script("Report on it", modeltest.Say("Which year do you mean?"))
	model.Script("2025", modeltest.Say(report))
	model.Script("Slowly", func(w http.ResponseWriter, r *http.Request) {
		modeltest.Events(`{"choices": [{"delta": {"content": "So **far**"}}]}`)(w, r)
		modeltest.Hang(w, r)
	})
	again := model.Script("Still?", modeltest.Use(modeltest.Python("print('first:', totals.idxmax())")), modeltest.Say("As before."))
	regions := model.Script("Mine?", modeltest.Use(modeltest.SQL("select string_agg(distinct region, '+' order by region) from sales")), modeltest.Say("Two."))
	sales := testkit.Must(filepath.Abs("../../../examples/sales.csv"))
	settings := fmt.Sprintf("data_dir = %q\n%s[reports]\nrender_timeout = '3m'\n"+shop, t.TempDir(), model.Config(), sales)
	s := servertest.Start(t, settings)

	c := open(t, s.URL)
	c.Photograph("console-welcome")
	c.upload("sales.csv", string(testkit.Must(os.ReadFile(sales))))
	c.ask("Who leads?") // it waits for the upload
	c.waitForTurns(1)
	c.wantAnswer()
	c.Photograph("console-answer")

	c.Click("[value=report]")
	c.Eval(`document.querySelector("#question").focus()`, nil)
	c.ask("Report on it")
	c.WaitText("Which year do you mean?")
	c.ask("2025")
	c.waitForTurns(3)
	c.Report().WaitText("Regions")
	c.Photograph("console-report")

	// A question goes on while the reader is in another chat, and other tabs see it.
	c.Click("[value=analysis]")
	c.Eval(`document.querySelector("#question").focus()`, nil)
	c.ask("Slowly")
	c.Wait(`document.querySelector(".live strong")?.textContent === "far"`)
	c.Photograph("console-live")
	c.press("nav", "+ New chat")
	c.waitForTurns(0)
	other := open(t, s.URL)
	other.press("#chats", "Who leads?")
	other.WaitCount(".turn .working", 1)
	c.press("#chats", "Who leads?")
	c.WaitText("So far")
	c.press("#ask", "Stop")
	c.waitForTurns(4)
	other.WaitText("Ask again")

	if err := s.Shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}
	c.ask("Still?")
	c.Wait(`document.querySelector("#notices").innerText.includes("can't be reached")`)
	servertest.Start(t, fmt.Sprintf("%s[[listen]]\naddress = %q", settings, strings.TrimPrefix(s.URL, "http://")))
	c.ask("") // the question is still in its box
	c.waitForTurns(5)
	if told := again.Requests()[1].Text(); !strings.Contains(told, "first: West") {
		t.Errorf("after the restart, the model was told %s", told)
	}

	c = open(t, s.URL)
	c.press("#chats", "Who leads?")
	c.waitForTurns(5)
	c.Report().WaitText("Regions")
	c.Wait(`(({ scrollTop, clientHeight, scrollHeight }) => scrollHeight - scrollTop - clientHeight < 2)(document.querySelector("#scroller"))`)
	c.want(".question", "Who leads?|Report on it|2025|Slowly|Still?")
	c.wantAnswer()
	c.want("#files span", "sales.csv|totals.csv")
	useTheKeyboard(c)

	c.Click("#reports .remove")
	c.press("dialog", "Delete")
	c.WaitText("This report has been deleted.")
	c.WaitCount("iframe, #reports li, dialog[open]", 0)
	c.Click("#chats .remove")
	c.press("dialog", "Delete")
	c.WaitCount(".turn, #chats li, #files li", 0)
	s.Get(t, "/v1/assets").Want(t, http.StatusOK, `"assets":[]`)

	c.Fill("#datasource", "shop")
	c.Fill("#role", "rep")
	c.Fill("#variables", "region=East, region = South")
	c.Photograph("console-role")
	c.ask("Mine?")
	c.waitForTurns(1)
	if told := regions.Requests()[1].Text(); !strings.Contains(told, "East+South") || strings.Contains(told, "West") {
		t.Errorf("under a role, the model was told %s", told)
	}
	c.want("#source", "shop · as rep · region=East,South")
}

func useTheKeyboard(c tab) {
	c.keys(strings.Repeat(kb.Tab, 3))
	c.Wait(`document.activeElement.id === "send" && parseFloat(getComputedStyle(document.activeElement).outlineOffset) > 0`)
	c.Photograph("console-focus")

	c.Eval(`document.querySelector("#title").focus(); document.activeElement.select()`, nil)
	c.keys("Regions" + kb.Enter)
	c.Wait(`document.querySelector("#chats span").textContent === "Regions"`)

	c.Resize(360, 700)
	c.Wait(`[document.documentElement, document.querySelector("#scroller")].every((e) => e.scrollWidth === 360)`)
	c.Eval(`document.querySelector("#show-library").focus()`, nil)
	c.keys(kb.Enter + kb.Tab)
	c.Wait(`document.activeElement.textContent.startsWith("sales.csv")`)
	c.Photograph("console-drawer")
	c.Resize(360, 700)
	c.keys(kb.Escape)
	c.Wait(`document.activeElement.id === "show-library"`)
	c.Resize(1280, 900)
}
