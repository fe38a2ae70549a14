package api_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"glovebox/internal/testkit/browsertest"
	"glovebox/internal/testkit/modeltest"
	"glovebox/internal/testkit/servertest"
)

func uploadTakings(t *testing.T, page *browsertest.Page) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "takings.csv")
	if err := os.WriteFile(path, []byte(takingsCSV), 0o600); err != nil {
		t.Fatal(err)
	}
	page.Do(chromedp.SetUploadFiles(chromedp.CSS("#file"), []string{path}))
	page.WaitText("2 rows · 2 columns")
}

func TestConsoleWithAKeyAndNoNode(t *testing.T) {
	t.Parallel()
	const key = "a-key-that-is-long-enough-to-pass"
	s := servertest.Start(t, "", "GLOVEBOX_API_KEY="+key, "GLOVEBOX_NODE=/no/such/node")
	page := browsertest.Open(t, s.URL)
	page.WaitText("needs an API key")
	page.Fill("#key", "wrong")
	page.Click("#sign-in button")
	page.WaitCount("#key-problem .failure", 1)
	page.Fill("#key", key)
	page.Click("#sign-in button")
	page.WaitText("None yet")

	page.Click("#run .primary")
	page.WaitText("Total: 545")
	page.Wait(`document.querySelector("#output img").naturalWidth > 300 && document.querySelector("#run").ariaBusy === "false"`)

	uploadTakings(t, page)
	page.Photograph("console-run")
	page.Click("#frames button")
	page.Click("#run .primary")
	page.WaitText("Feb\t1500")

	page.Fill("#code", "print('<b>before</b>')\n1 / 0")
	page.Click("#run .primary")
	page.WaitText("ZeroDivisionError")
	page.WaitText("<b>before</b>")

	page.Fill("#code", "print('waiting', flush=True)\nimport time; time.sleep(600)")
	page.Click("#run .primary")
	page.Wait(`document.querySelector("#output").innerText.includes("waiting")`)
	page.Click("#run .stop")
	page.WaitText("Stopped.")

	page.Fill("#question", "How were sales?")
	page.Click("#generate")
	page.WaitText("GLOVEBOX_LLM_BASE_URL")

	refusal := func(text string) bool { return strings.Contains(text, "401") || strings.Contains(text, "503") }
	if logged := slices.DeleteFunc(page.Errors(), refusal); len(logged) > 0 {
		t.Errorf("the console has errors: %q", logged)
	}
}

const takingsAnalysis = `## Sales rose

February was **25%** higher.<script>alert(1)</script> ![](http://127.0.0.1:1/leak.png)

| Month | Sales |
|---|--:|
| Feb | 1,500 |

![Sales](chart-1)

- Only *two* months are in ` + "`df_takings`."

func TestConsoleAsksAModel(t *testing.T) {
	t.Parallel()
	model := modeltest.Start()
	defer model.Close()
	model.Script("What were the takings?", modeltest.Use(modeltest.SQL("select sum(sales) from df_takings")), modeltest.Say(takingsReport))
	model.Script("Did sales rise?",
		modeltest.Use(modeltest.Python(`load_dataframe("df_takings").plot.bar(x="month", figsize=(5, 2.5))`)), modeltest.Say(takingsAnalysis))
	s := servertest.Start(t, model.Config()+"[reports]\nrender_timeout = '3m'")

	page := browsertest.Open(t, s.URL)
	uploadTakings(t, page)
	page.Fill("#question", "What were the takings?")
	page.Click("#generate")
	report := page.Report()
	report.WaitText("2,700.5")
	report.Wait(`innerHeight === Math.ceil(document.body.getBoundingClientRect().height)`) // though it began out of sight
	page.Wait(`document.querySelector(".steps").textContent.includes("select sum(sales)") && !document.querySelector(".steps .running")`)
	page.Wait(`document.querySelector("#reports a").innerText.startsWith("Takings")`)
	page.Photograph("console-report")

	page.Click("#start-over")
	page.Fill("#question", "Did sales rise?")
	page.Click("#analyse")
	page.WaitText("February was 25% higher.<script>alert(1)</script>")
	page.Wait(`[...document.querySelectorAll("#answer article *")].map((element) => element.localName).join(" ") ===
		"h3 p strong div table tr th th tr td td p img ul li em code"`)
	page.Wait(`document.querySelector("#answer article img").naturalWidth > 0`)
	page.Photograph("console-analysis")

	model.Script("And last year?", modeltest.Say("Which year do you mean?"))
	page.Fill("#question", "And last year?")
	page.Click("#generate")
	page.Wait(`document.querySelector("#answer article")?.textContent === "Which year do you mean?"`)

	var past string
	page.Eval(`document.querySelector("#reports a").href`, &past)
	browsertest.Open(t, past).Report().WaitText("2,700.5")
	if logged := page.Errors(); len(logged) > 0 {
		t.Errorf("the console has errors: %q", logged)
	}
}
