package console_test

import (
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"glovebox/internal/testkit/servertest"
)

const key = "a-key-that-is-long-enough-to-pass"

func TestWithAKeyAndNoNode(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", "GLOVEBOX_API_KEY="+key, "GLOVEBOX_NODE=/no/such/node")
	c := open(t, s.URL)
	for _, part := range []func(tab){signIn, showValues, showOutput, showDisplays, offerChoices, deleteOneFile, keepARefusedQuestion, signOut} {
		part(c)
	}
}

func signIn(c tab) {
	c.WaitText("needs an API key")
	for typed, problem := range map[string]string{"wrong": "doesn't know this key", "a–b": "can't hold the character –"} {
		c.Fill("#key", typed)
		c.press("#sign-in", "Connect")
		c.WaitText(problem)
	}
	c.Fill("#key", " “"+key+"”\u200b")
	c.press("#sign-in", "Connect")
	c.WaitCount("dialog[open]", 0)
}

func signOut(c tab) {
	c.press("nav", "Change key")
	c.press("#sign-in", "Sign out")
	c.Wait(`document.querySelector("#sign-in").open && !sessionStorage.length && !document.querySelector("#chats li")`)
}

func (c tab) run(code string) {
	c.t.Helper()
	c.Click("#show-code")
	c.Fill("#code", code)
	c.press("#run", "Run")
	c.WaitCount("#run[aria-busy=false]", 1)
}

func showValues(c tab) {
	for code, want := range map[string]string{
		"9007199254740993":                 "9007199254740993",
		"import math; math.factorial(200)": new(big.Int).MulRange(1, 200).String(),
		"float('nan')":                     "NaN or infinity",
		"None":                             "",
		"''":                               `""`,
		`{30: 1.0, 2: ['a"]', {}], '__proto__': -2**63 - 1}`: `{"30": 1.0, "2": ["a\"]", {}], "__proto__": -9223372036854775809}`,
		"[{'b': 1}, {2024: 2**53 + 1, 'b': None}]":           "b|2024|1||null|9007199254740993",
	} {
		c.run(code)
		c.want("#output :is(pre, th, td)", want)
	}
}

func showOutput(c tab) {
	c.run("import sys\nfor n in range(30): print(n, end='<b>', file=[sys.stdout, sys.stderr][n % 2])")
	if got := c.texts("#output span"); strings.Count(got, "<b>|") != 29 || !strings.HasSuffix(got, "27<b>|28<b>|29<b>") {
		c.t.Errorf("the output is %q", got)
	}
	c.run(`print("\x1b[1m10%\r\x1b[0m100%\r\ndone", end="")`)
	c.want("#output pre", "100%\ndone")

	c.run("import pandas as pd\npd.DataFrame({'sales': [1]})['Sales']")
	parts := strings.Split(c.texts("#output .error > *"), "|")
	if len(parts) != 3 || !strings.Contains(parts[1], "sales") || !strings.HasPrefix(parts[2], "Traceback") || strings.Contains(parts[2], "Hint") {
		c.t.Errorf("the error is %q", parts)
	}
	c.Photograph("console-error")

	c.run("from PIL import Image\nImage.new('RGB', (200, 1500)).show()")
	c.Wait(`document.querySelector("#output img").height === 1500`)

	c.Fill("#code", "print('waiting')\nimport time; time.sleep(600)")
	c.press("#run", "Run")
	c.Wait(`document.querySelector("#output").innerText.includes("waiting")`)
	c.press("#run", "Stop")
	c.WaitText("Stopped.")
}

func showDisplays(c tab) {
	var requests atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer elsewhere.Close()
	c.run(strings.ReplaceAll(`import pandas as pd
from IPython.display import HTML, JSON
print("before")
display(HTML('''<p style="color: red">Shown</p><script>document.body.append("ran")</script>
  <img src="@" onerror="document.body.append('ran')"><meta http-equiv="refresh" content="0; @">'''))
print("after")
display(JSON({"n": 2**53 + 1}))
pd.DataFrame({"share": [0.5, None]})`, "@", elsewhere.URL))
	c.want("#output > :is(pre, iframe)", "before\n||after\n|{\"n\": 9007199254740993}|")
	c.Frame(`document.querySelector("td") && document.body.innerText.includes("NaN")`)
	shown := c.Frame(`document.querySelector("p")?.innerText === "Shown" && document.querySelector("img").complete`)
	shown.Wait(`origin === "null" && getComputedStyle(document.querySelector("p")).color === "rgb(255, 0, 0)"`)
	shown.Wait(`innerHeight === Math.ceil(document.body.getBoundingClientRect().height)`)
	if text := shown.Text(); strings.Contains(text, "ran") || requests.Load() > 0 {
		c.t.Errorf("the display says %q, after %d requests", text, requests.Load())
	}
	c.Photograph("console-displays")
	c.Click("#show-chat")
}

func offerChoices(c tab) {
	c.upload("visits #1.csv", "day,id\n03/04/2024,9007199254740993\n05/06/2024,2\n")
	c.WaitText("is 4 March 2024") // by the browser's locale
	c.press(".upload", "Read it another way")
	c.WaitText("could be more than one date. Which is right?")
	c.upload("notes.txt", "") // another upload leaves the question standing
	c.WaitCount("#files li", 2)
	c.Photograph("console-choices")
	c.press(".choices", "3 April 2024")
	c.WaitCount(".added", 2)
	c.press("#frames", "df_visits")
	c.WaitCount("dialog td", 4)
	c.want("dialog td", "2024-04-03|9007199254740993|2024-06-05|2")
	c.Photograph("console-table")
	c.press("dialog", "Close")

	c.Eval(`Object.defineProperty(navigator, "language", { value: "qq-QQ" })`, nil)
	c.upload("odd.csv", "a,b\n1,2\n")
	c.WaitText("Added as df_odd")

	c.upload("notes.txt", "second")
	c.press(".choices", "Keep both")
	c.WaitCount("#files li", 4)
	c.run("open('notes (2).txt').read() + open('notes.txt').read()")
	c.want("#output pre", "second")
	c.Click("#show-chat")
}

func deleteOneFile(c tab) {
	cross := chromedp.CSS("#files [title='Delete notes.txt']")
	c.Do(chromedp.Click(cross), chromedp.DoubleClick(cross)) // the latter is only the second half of one
	c.want("dialog[open] h2", "Delete “notes.txt”?")
	c.press("dialog", "Delete")
	c.WaitCount("dialog[open]", 0)
	c.want("#files span", "visits #1.csv|odd.csv|notes (2).txt")
}

func keepARefusedQuestion(c tab) {
	c.Fill("#question", "How were sales?")
	c.press("#ask", "Send")
	c.WaitText("GLOVEBOX_LLM_BASE_URL")
	c.Wait(`document.querySelector("#question").value === "How were sales?"`)
}
