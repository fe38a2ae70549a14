package agent

import "strings"

// TextDelta is the next piece of an answer that is being written.
type TextDelta struct {
	Text string `json:"text"`
	// Replace says that Text takes the place of all that came before it.
	Replace bool `json:"replace,omitempty"`
}

// draft tells a listener how the answer grows. Every state of it has been
// cleaned as the answer will be, so it is as safe to render.
type draft struct {
	notify func(TextDelta)
	shown  string
	// cleaned is the length of the text that shown was made from.
	cleaned int
}

// grow takes all that the model has written so far.
func (d *draft) grow(text string, clean func(string) string) {
	// Each cleaning reads the whole text, so a long one is cleaned less often.
	const growthBetweenCleanings = 100
	if added := len(text) - d.cleaned; added >= 0 && added <= d.cleaned/growthBetweenCleanings {
		return
	}
	d.cleaned = len(text)
	d.show(clean(withoutOpenLink(text)))
}

// withoutOpenLink holds back a link that is still being written, since its destination will change.
func withoutOpenLink(text string) string {
	start := strings.LastIndexAny(text, "[)\n")
	if start < 0 || text[start] != '[' {
		return strings.TrimSuffix(text, "!")
	}
	if _, rest, closed := strings.Cut(text[start:], "]"); closed && rest != "" && rest[0] != '(' {
		return text
	}
	return strings.TrimSuffix(text[:start], "!")
}

func (d *draft) show(text string) {
	if d.notify == nil || text == d.shown {
		return
	}
	added, continues := strings.CutPrefix(text, d.shown)
	d.shown = text
	d.notify(TextDelta{Text: added, Replace: !continues})
}

// withdraw takes back text that turned out not to be the answer.
func (d *draft) withdraw() {
	d.cleaned = 0
	d.show("")
}
