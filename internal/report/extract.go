package report

import (
	"regexp"
	"strings"
	"sync"
)

const (
	openTag  = "<code>"
	closeTag = "</code>"
	loadCall = "load_dataframe"
	// maxElements bounds the work, as each element may take a scan of the whole text.
	maxElements = 200
)

var (
	// codeStart matches a line that only code would begin with.
	codeStart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^[ \t]*(import\s*[{*'"]|import .*\bfrom\s*['"]|import \w+, \{|` +
			`export (default|const|function|async)\b|(async )?function\s*\w*\s*[(<]|(const|let|var) (\w+\s*[=:]|[{\[])|` +
			`class \w+ extends|interface \w+ \{|type \w+ =|['"]use \w+['"]|//|/\*)`)
	})
	fenceLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?m)^[ \t]*(```+|~~~+)([^`\n]*)$") })
)

// Extract returns the code in a model's answer: what is between <code> tags, in
// a Markdown fence, or both, or else the whole text. Tags and fences within the
// code itself are left alone.
func Extract(answer string) string {
	answer = strings.TrimPrefix(answer, "\ufeff")
	// Reasoning models draft code aloud before they answer.
	if thought, rest, found := strings.Cut(answer, "</think>"); found && strings.HasPrefix(strings.TrimSpace(thought), "<think>") {
		answer = rest
	}
	return unfenced(untagged(answer))
}

// preamble returns the text before the first line of code.
func preamble(text string) string {
	if match := codeStart().FindStringIndex(text); match != nil {
		return text[:match[0]]
	}
	return text
}

// untagged returns the <code> element that holds the report. Prose may have
// short ones of its own, and the report may have them nested in it.
func untagged(text string) string {
	prose := len(preamble(text))
	var blocks []string
	at := 0
	for range maxElements {
		start := strings.Index(text[at:], openTag)
		if start < 0 {
			break
		}
		start += at + len(openTag)
		if len(blocks) == 0 && start > prose && !beginsBlock(text, start) {
			break
		}
		end := closingTag(text, start)
		if block := strings.TrimSpace(text[start:end]); strings.Contains(block, "\n") || codeStart().MatchString(block) {
			blocks = append(blocks, block)
		}
		at = end
	}
	return likeliest(blocks, text)
}

// beginsBlock reports whether the tag that ends at start has its line to itself, unindented, as no tag in JSX has.
func beginsBlock(text string, start int) bool {
	rest, _, _ := strings.Cut(text[start:], "\n")
	return strings.HasSuffix(text[:start], "\n"+openTag) && strings.TrimSpace(rest) == ""
}

// closingTag returns where the element whose content begins at start ends. An answer that was cut short has no end tag.
func closingTag(text string, start int) int {
	// Tags on lines of their own pair up, whatever a string between them holds.
	if strings.HasPrefix(text[start:], "\n") {
		if block, _, found := strings.Cut(text[start:], "\n"+closeTag); found && !strings.Contains(block, "\n"+openTag) {
			return start + len(block)
		}
	}
	depth, last := 1, len(text)
	for at := start; at < len(text); at++ {
		switch rest := text[at:]; {
		case strings.HasPrefix(rest, openTag), strings.HasPrefix(rest, "<code "), strings.HasPrefix(rest, "<code\n"):
			depth++
		case strings.HasPrefix(rest, closeTag):
			if depth--; depth == 0 {
				return at
			}
			last = at
		}
	}
	return last
}

func unfenced(text string) string {
	fences := fenceLine().FindAllStringSubmatchIndex(text, -1)
	if len(fences) == 0 || fences[0][0] > len(preamble(text)) {
		return text
	}
	var blocks []string
	for i := 0; i < len(fences); i++ {
		marker, start, end := text[fences[i][2]:fences[i][3]], fences[i][1], len(text)
		for i++; i < len(fences); i++ {
			if strings.HasPrefix(text[fences[i][2]:fences[i][3]], marker) && strings.TrimSpace(text[fences[i][4]:fences[i][5]]) == "" {
				end = fences[i][0]
				break
			}
		}
		blocks = append(blocks, strings.TrimSpace(text[start:end]))
	}
	return likeliest(blocks, text)
}

// likeliest picks the block that looks most like a whole report; of equals, the
// last, since a model corrects itself as it goes.
func likeliest(blocks []string, fallback string) string {
	best := -1
	for _, block := range blocks {
		score := 0
		for _, sign := range []bool{strings.Contains(block, loadCall), strings.Contains(block, "</") || strings.Contains(block, "/>"), codeStart().MatchString(block)} {
			if sign {
				score++
			}
		}
		if score >= best {
			best, fallback = score, block
		}
	}
	return fallback
}
