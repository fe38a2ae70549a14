package markdown

import (
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"
)

const chartURL = "http://127.0.0.1/content/chart.png?sig=1.a"

func ownCharts(destination string, _ bool) Target {
	return map[string]Target{"chart-1": {chartURL, true}, "c.xlsx": {URL: "http://h/c(1).xlsx"}, "Q1 sales.csv": {URL: "http://h/q"}}[destination]
}

func TestClean(t *testing.T) {
	for name, c := range map[string]struct{ source, want string }{
		"comparisons":        {"spend<budget and margin>5%", "spend&lt;budget and margin>5%"},
		"missing values":     {"| a |\n|---|\n| <NA> |\n\n<NA>\nis `<NA>` or <NA>", "| a |\n|---|\n| &lt;NA> |\n\n&lt;NA>\nis `<NA>` or &lt;NA>"},
		"inline tags":        {`Sales <b onclick="x()">rose</b>.`, `Sales &lt;b onclick="x()">rose&lt;/b>.`},
		"line break":         {"Use <br>\n\n| a<br>b <brand> |\n|-|", "Use &lt;br>\n\n| a b &lt;brand> |\n|-|"},
		"script":             {"<script>\nalert(1)\n</script>\n\nSales rose.", "&lt;script>\nalert(1)\n&lt;/script>\n\nSales rose."},
		"block with text":    {"<div>\n<p>Sales rose.</p><img src=x>\n</div>", "&lt;div>\n&lt;p>Sales rose.&lt;/p>&lt;img src=x>\n&lt;/div>"},
		"remote image":       {"Before ![x](https://example.com/a.png?d=(1) \"t\") after", "Before x after"},
		"image by reference": {"A![x][r]B\n\n[r]: //example.com/a", "AxB\n\n[r]: //example.com/a"},
		"own file":           {"[Get `it` <NA>](c.xlsx) ![b](c.xlsx)", "[Get `it` &lt;NA>](http://h/c%281%29.xlsx) [b](http://h/c%281%29.xlsx)"},
		"file with a space":  {"[a](Q1 sales.csv) [b](not ours)", "[a](http://h/q) [b](not ours)"},
		"no such file":       {"[Download](d.xlsx)", "Download (d.xlsx)"},
		"image in a link":    {"[a![x](//example.com/a)](https://example.com)", "[ax](https://example.com)"},
		"own chart":          {"![Monthly *sales*](chart-1)\nNext", "![Monthly *sales*](" + chartURL + ")\nNext"},
		"link that runs":     {"[see](JavaScript:alert(1)) <javascript:x>", "see &lt;javascript:x>"},
		"revealed tag":       {"a <<b>img src=x> b", "a <&lt;b>img src=x> b"},
		"split code span":    {"| a | b |\n|---|---|\n| `x | <img src=x>` |", "| a | b |\n|---|---|\n| `x | &lt;img src=x>` |"},
	} {
		if got := Clean(c.source, ownCharts); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCleanLeavesOrdinaryMarkdownAlone(t *testing.T) {
	const source = "# Sales\n\np < 0.05 and r > 0.8, see [docs](https://example.com) or `<b>`.\n\n" +
		"```html\n<img src=x> ![a](b)\n```\n\n| a | b |\n|--:|---|\n| 1 | 2 |"
	if got := Clean(source, ownCharts); got != source {
		t.Errorf("got %q", got)
	}
}

func TestCleanedTextRendersWithNoHTMLOrRemoteImage(t *testing.T) {
	piece := rapid.SampledFrom([]string{
		"![", "[", "]", "(", ")", "!", "<", ">", "`", "```", "\\", "\n", "\n\n", "\t", " ", "> ", "- ", "|", "\n|-|-|\n", "a",
		"//remote", "chart-1", "](//remote)", "\n[a]: //remote\n", "<b>", "<div>", "<img src=x", "<!--", "-->", "&lt;",
	})
	renderer := goldmark.New(goldmark.WithExtensions(extension.Table))
	rapid.Check(t, func(t *rapid.T) {
		cleaned := Clean(strings.Join(rapid.SliceOfN(piece, 4, 40).Draw(t, "pieces"), ""), ownCharts)
		var page strings.Builder
		if err := renderer.Convert([]byte(cleaned), &page); err != nil {
			t.Fatal(err)
		}
		rest := strings.ReplaceAll(page.String(), `<img src="`+chartURL, "")
		if strings.Contains(rest, "<img") || strings.Contains(rest, "raw HTML omitted") {
			t.Fatalf("%q renders as %s", cleaned, &page)
		}
	})
}
