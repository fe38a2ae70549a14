package manualtest

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func hasAnchor(text, anchor string) bool {
	for _, title := range heading.FindAllStringSubmatch(fence.ReplaceAllString(text, ""), -1) {
		if strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range Pages(t) {
		for _, found := range link.FindAllStringSubmatch(fence.ReplaceAllString(page.Text, ""), -1) {
			target, anchor := page.Path, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page.Path), found[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page.Name, err)
			} else if text, _ := os.ReadFile(target); anchor != "" && !hasAnchor(string(text), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page.Name, filepath.Base(target), anchor)
			}
		}
	}
}
