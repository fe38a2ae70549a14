package report

import (
	"strings"
	"testing"
)

const plainReport = `function R() {
  const rows = load_dataframe("df_a");
  return <p>{rows.length}</p>;
}`

var withMarkup = strings.Replace(plainReport, "<p>{rows.length}</p>", "<p>See <code>x</code> and <code className=\"a\">y</code>{`\n```\n`}</p>", 1)

var extractions = []struct{ name, answer, want string }{
	{"bare", plainReport, plainReport},
	{"bare, keeping its line numbers", "\n\n" + plainReport, "\n\n" + plainReport},
	{"bare, with tags and a fence of its own", withMarkup, withMarkup},
	{"tags", "<code>\n" + plainReport + "\n</code>", plainReport},
	{"tags on one line", "Here: <code>const R = () => <p/>;</code>", "const R = () => <p/>;"},
	{"tags around tags", "<code>\n" + withMarkup + "\n</code>", withMarkup},
	{"tags in the prose too", "I sum <code>sales</code>:\n<code>" + plainReport + "</code>\nSee <code>load_dataframe</code>.", plainReport},
	{"tags around a stray end tag", "<code>\n" + plainReport + " // </code>\n</code>", plainReport + " // </code>"},
	{"tags that were cut short", "<code>\n" + plainReport, plainReport},
	{"tags after a query", "```js\nconst a = 1\n```\n<code>\n" + plainReport + "\n</code>", plainReport},
	{"a fence", "Sure!\n```jsx\n" + plainReport + "\n```\nEnjoy.", plainReport},
	{"a fence with Windows line ends", "```tsx\r\n" + plainReport + "\r\n```\r\n", plainReport},
	{"a longer fence around a fence", "````\n" + withMarkup + "\n````", withMarkup},
	{"a fence that was cut short", "```jsx\n" + plainReport, plainReport},
	{"a fence among others", "```sql\nselect 1\n```\n```jsx\n" + plainReport + "\n```\n```sh\nnpm i\n```", plainReport},
	{"a fence in tags", "<code>\n```jsx\n" + plainReport + "\n```\n</code>", plainReport},
	{"tags in a fence", "```html\n<code>\n" + plainReport + "\n</code>\n```", plainReport},
	{"a draft in thought", "<think>\n<code>\n" + withMarkup + "\n</code>\n</think>\n```\n" + plainReport + "\n```", plainReport},
	{"a byte order mark", "\ufeff" + plainReport, plainReport},
}

func TestExtract(t *testing.T) {
	for _, c := range extractions {
		if got := Extract(c.answer); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func FuzzExtract(f *testing.F) {
	for _, c := range extractions {
		f.Add(c.answer)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := Extract(text); !strings.Contains(text, got) {
			t.Errorf("%q is no part of %q", got, text)
		}
		// Whatever a report says, it comes back whole, both bare and from a fence longer than any in it.
		code := "const text = " + strings.ReplaceAll(text, "\n", " ") + ";\n" + plainReport
		for _, answer := range []string{code, "Here it is.\n```jsx\n" + code + "\n```"} {
			if got := Extract(answer); got != code {
				t.Errorf("got %q from %q", got, answer)
			}
		}
	})
}
