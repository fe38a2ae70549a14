package process

import (
	"slices"
	"strings"
	"unicode/utf8"

	"glovebox/internal/budget"
)

// Capture collects one job's stdout or stderr as valid UTF-8.
type Capture struct {
	text      *budget.Spool
	room      int
	emit      func(string)
	partial   []byte // a character that the next write may complete
	truncated bool
	end       []byte       // the last of what was left out
	raw       func([]byte) // takes the place of all the rest
}

// endBytes is enough for a total or an exception, which come last.
const endBytes = 4 << 10

// NewCapture keeps up to limit bytes in text. If emit is not nil, it is given
// each piece as it comes, and holds the process up for as long as it blocks.
func NewCapture(text *budget.Spool, limit int, emit func(string)) *Capture {
	return &Capture{text: text, room: limit, emit: emit}
}

// NewRawCapture keeps nothing, and has no limit. It gives emit each piece just as it
// comes, which is good only until emit returns.
func NewRawCapture(emit func([]byte)) *Capture { return &Capture{raw: emit} }

func (c *Capture) write(data []byte) {
	if c.raw != nil {
		c.raw(data)
		return
	}
	if c.truncated {
		c.keepEnd(data)
		return
	}
	if len(c.partial) > 0 {
		data = append(c.partial, data...)
	}
	whole := len(data)
	for i := len(data) - 1; i >= max(0, len(data)-utf8.UTFMax+1); i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				whole = i
			}
			break
		}
	}
	c.add(data[:whole])
	c.partial = append([]byte(nil), data[whole:]...)
}

func (c *Capture) add(data []byte) {
	if !utf8.Valid(data) {
		data = []byte(string([]rune(string(data)))) // a replacement character for each bad byte
	}
	if len(data) > c.room {
		cut := c.room
		for !utf8.RuneStart(data[cut]) {
			cut--
		}
		c.keepEnd(data[cut:])
		data, c.truncated = data[:cut], true
	}
	c.room -= len(data)
	if _, err := c.text.Write(data); err != nil {
		c.truncated = true
	}
	if c.emit != nil && len(data) > 0 {
		c.emit(string(data))
	}
}

func (c *Capture) keepEnd(data []byte) {
	c.end = append(c.end, data[max(0, len(data)-endBytes):]...)
	c.end = slices.Delete(c.end, 0, max(0, len(c.end)-endBytes))
}

// End returns the last of the output that was left out.
func (c *Capture) End() string { return strings.ToValidUTF8(string(c.end), "") }

// Finish is called once the job has ended. It reports whether any output was left out.
func (c *Capture) Finish() (truncated bool) {
	if !c.truncated {
		c.add(c.partial)
	}
	c.partial = nil
	return c.truncated
}
