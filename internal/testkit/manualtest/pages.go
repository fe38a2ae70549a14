// Package manualtest reads the README and the pages in docs/, for the tests
// that keep them true.
package manualtest

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Page is one page of the manual.
type Page struct {
	Name     string // the file's, without .md
	Path     string
	Text     string
	Examples []Example
}

// Example is a fenced block.
type Example struct{ Language, Text string }

var fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// Root returns the top of the repository.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("the test runs outside the repository: %v", err)
	return ""
}

// Read returns the page of that name.
func Read(t testing.TB, name string) Page {
	t.Helper()
	path := filepath.Join(Root(t), "docs", name+".md")
	if name == "README" {
		path = filepath.Join(Root(t), "README.md")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return parse(name, path, string(text))
}

func parse(name, path, text string) Page {
	page := Page{Name: name, Path: path, Text: text}
	for _, block := range fence.FindAllStringSubmatch(text, -1) {
		page.Examples = append(page.Examples, Example{block[1], block[2]})
	}
	return page
}

// Section returns the part of a page under a heading of the second level.
func (p Page) Section(title string) Page {
	_, text, _ := strings.Cut(p.Text, "\n## "+title+"\n")
	text, _, _ = strings.Cut(text, "\n## ")
	return parse(p.Name, p.Path, text)
}

// Pages returns them all.
func Pages(t testing.TB) []Page {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(Root(t), "docs"))
	if err != nil {
		t.Fatal(err)
	}
	pages := []Page{Read(t, "README")}
	for _, entry := range entries {
		if name, isPage := strings.CutSuffix(entry.Name(), ".md"); isPage {
			pages = append(pages, Read(t, name))
		}
	}
	return pages
}

// Blocks returns the text of each example in a language.
func (p Page) Blocks(language string) (texts []string) {
	for _, example := range p.Examples {
		if example.Language == language {
			texts = append(texts, example.Text)
		}
	}
	return texts
}
