package engine

import "strings"

// Text is the error as an interpreter would print it: the traceback, and
// whatever of the message that lacks.
func (e *GuestError) Text() string {
	text := strings.TrimRight(e.Traceback, "\n")
	if text == "" || !strings.Contains(text, e.Message) {
		text = strings.TrimLeft(text+"\n"+e.Name+": "+e.Message, "\n")
	}
	if !strings.Contains(text, e.Hint) {
		text += "\n" + e.Hint
	}
	return text + "\n"
}
