package agent

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Trim keeps about limit bytes of text, and says what it left out. It keeps
// both ends, because totals and exceptions come last.
func Trim(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := firstPart(text, limit*2/3), lastPart(text, limit/3)
	left := utf8.RuneCountInString(text[len(head) : len(text)-len(tail)])
	return fmt.Sprintf("%s\n[… trimmed: %d characters are left out here …]\n%s", head, left, tail)
}

// trimOutput is Trim for what code printed, of which end is the last if text stops short.
func trimOutput(text, end string, limit int) string {
	if end == "" {
		return Trim(text, limit)
	}
	if len(end) < limit/3 { // so little was left out that end has it all
		return Trim(text+end, limit)
	}
	return firstPart(text, limit*2/3) + "\n[… trimmed: much is left out here …]\n" + lastPart(end, limit/3)
}

// firstPart and lastPart keep whole lines where they can, since half of a number looks like another number.
func firstPart(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	if at := strings.LastIndexByte(text[:limit+1], '\n'); at >= limit/2 {
		return text[:at]
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

func lastPart(text string, limit int) string {
	start := max(0, len(text)-limit)
	if at := strings.IndexByte(text[start:], '\n'); at >= 0 && start+at+1 < len(text) && at < limit/2 {
		return text[start+at+1:]
	}
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return text[start:]
}

// OneLine collapses white space and cuts text at limit characters.
func OneLine(text string, limit int) string {
	text = strings.Join(strings.Fields(text), " ")
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return fmt.Sprintf("%.*s…", limit, text)
}

// paragraphs joins the parts that aren't empty.
func paragraphs(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.TrimRight(part, " \n"); part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "\n\n")
}

func count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
