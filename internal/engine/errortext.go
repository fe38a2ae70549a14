package engine

import "strings"

// Text is the error as an interpreter would print it: the traceback, with the
// message and the hint where that lacks them.
func (e *GuestError) Text() string {
	text := strings.TrimRight(e.Traceback, "\n")
	if !strings.Contains(text, e.Name) {
		text = strings.TrimLeft(text+"\n"+e.Name+": "+e.Message, "\n")
	}
	if !strings.Contains(text, e.Hint) {
		text += "\n" + e.Hint
	}
	return text + "\n"
}
