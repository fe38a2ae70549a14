package datasource

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// terms cuts text into what search matches on: words without case, accents or
// plural endings, split at underscores and camel case. Scripts that are written
// without spaces give their characters, singly and in pairs.
func terms(text string) []string {
	var found []string
	var word []rune
	endWord := func() {
		if len(word) > 0 {
			found, word = append(found, singular(strings.ToLower(string(word)))), word[:0]
		}
	}
	runes := []rune(withoutAccents(text))
	for i, r := range runes {
		switch {
		case isUnspaced(r):
			endWord()
			found = append(found, string(r))
			if i > 0 && isUnspaced(runes[i-1]) {
				found = append(found, string(runes[i-1:i+1]))
			}
		case unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark):
			if len(word) > 0 && startsWord(runes, i) {
				endWord()
			}
			word = append(word, r)
		default:
			endWord()
		}
	}
	endWord()
	return found
}

// fillerWords are rare in a catalogue, so they would count for much.
const fillerWords = " a an and are by did do for from how in is of on or per the to was were what which with "

// queryTerms returns the distinct terms of a query, which may be a whole question.
func queryTerms(query string) []string {
	all := terms(query)
	wanted := slices.DeleteFunc(slices.Clone(all), func(term string) bool { return strings.Contains(fillerWords, " "+term+" ") })
	if len(wanted) == 0 {
		wanted = all
	}
	return slices.Compact(slices.Sorted(slices.Values(wanted[:min(len(wanted), maxQueryTerms)])))
}

func withoutAccents(text string) string {
	const firstAccent, lastAccent = '\u0300', '\u036f'
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if r >= firstAccent && r <= lastAccent {
			return -1
		}
		return r
	}, norm.NFKD.String(text)))
}

func isUnspaced(r rune) bool {
	return r == 'ー' || r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
}

// startsWord finds the seams in unitPrice, HTTPStatus and sales2024.
func startsWord(runes []rune, i int) bool {
	previous, r := runes[i-1], runes[i]
	if unicode.IsDigit(previous) != unicode.IsDigit(r) {
		return true
	}
	return unicode.IsUpper(r) && (unicode.IsLower(previous) || i+1 < len(runes) && unicode.IsLower(runes[i+1]))
}

func singular(word string) string {
	if len(word) < 4 || strings.HasSuffix(word, "ss") {
		return word
	}
	for _, ending := range [][2]string{{"ies", "y"}, {"sses", "ss"}, {"ches", "ch"}, {"xes", "x"}, {"s", ""}} {
		if stem, ok := strings.CutSuffix(word, ending[0]); ok {
			return stem + ending[1]
		}
	}
	return word
}
