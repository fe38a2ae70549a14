package console_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"glovebox/internal/testkit/browsertest"
	"glovebox/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m, browsertest.Close) }

// tab is the console in a browser.
type tab struct {
	*browsertest.Page
	t *testing.T
}

// open returns a tab that fails the test if it logs any error but a request's, or what a policy has stopped.
func open(t *testing.T, url string) tab {
	t.Helper()
	page := browsertest.Open(t, url)
	t.Cleanup(func() {
		expected := func(text string) bool {
			return strings.HasPrefix(text, "Failed to load resource") || strings.Contains(text, "Content Security Policy")
		}
		if logged := slices.DeleteFunc(page.Errors(), expected); len(logged) > 0 {
			t.Errorf("the page logged %q", logged)
		}
	})
	return tab{page, t}
}

func (c tab) upload(name, content string) {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		c.t.Fatal(err)
	}
	c.Do(chromedp.SetUploadFiles(chromedp.CSS("#file"), []string{path}))
}

// press clicks the button or link that is in a part of the page and begins with label.
func (c tab) press(within, label string) {
	c.t.Helper()
	found := fmt.Sprintf(`[...document.querySelectorAll("%s :is(button, a)")].find((e) => e.textContent.startsWith(%q))`, within, label)
	c.Wait(found)
	c.Eval(found+".click()", nil)
}

// texts returns the text of each element that matches a selector, with bars between them.
func (c tab) texts(selector string) (texts string) {
	c.t.Helper()
	c.Eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.textContent).join("|")`, selector), &texts)
	return texts
}

func (c tab) want(selector, want string) {
	c.t.Helper()
	if got := c.texts(selector); got != want {
		c.t.Errorf("%s has %q, want %q", selector, got, want)
	}
}

func (c tab) keys(keys string) {
	c.t.Helper()
	c.Do(chromedp.KeyEvent(keys))
}
