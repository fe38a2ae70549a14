package e2b

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"glovebox/internal/engine"
)

// fields are those of one JSON object.
type fields = map[string]any

// resultFields are the names that a result has for MIME types. Any other goes in "extra".
var resultFields = map[string]string{
	"text/plain": "text", "text/html": "html", "text/markdown": "markdown", "text/latex": "latex",
	"image/svg+xml": "svg", "image/jpeg": "jpeg", "application/pdf": "pdf",
	"application/json": "json", "application/javascript": "javascript",
	engine.TableForm: "data", engine.ChartForm: "chart",
}

// cellOutput is the reply to a cell: one JSON object to a line.
type cellOutput struct {
	*stream
	ctx    context.Context
	images []engine.Output
}

func newCellOutput(ctx context.Context, w http.ResponseWriter) *cellOutput {
	return &cellOutput{stream: newStream(w, "application/json", []byte(`{"type":"keepalive"}`+"\n")), ctx: ctx}
}

// event needs no errors: the stream keeps the first, and the cell stops when its client has gone.
func (o *cellOutput) event(e engine.Event) {
	switch {
	case e.Stdout != "":
		o.text("stdout", e.Stdout)
	case e.Stderr != "":
		o.text("stderr", e.Stderr)
	case e.Image != nil:
		o.images = append(o.images, *e.Image)
	case e.Display != nil:
		_ = o.write(func(w io.Writer) error { return o.writeDisplay(w, e.Display) })
	}
}

func (o *cellOutput) text(kind, text string) {
	_ = o.line(fields{"type": kind, "text": text, "timestamp": time.Now().UnixNano()})
}

func (o *cellOutput) line(each ...fields) error {
	return o.write(func(w io.Writer) (err error) {
		for i := 0; i < len(each) && err == nil; i++ {
			err = writeObject(w, "{", each[i])
		}
		return err
	})
}

func (o *cellOutput) writeDisplay(w io.Writer, d *engine.Display) error {
	result, extra := fields{"type": "result", "is_main_result": d.IsResult}, fields{}
	for kind, form := range d.Forms {
		if field, known := resultFields[kind]; known {
			result[field] = form
		} else {
			extra[kind], result["extra"] = form, extra
		}
	}
	if d.Image == engine.NoImage {
		return writeObject(w, "{", result)
	}
	picture, err := o.images[d.Image].Open(o.ctx)
	if err != nil {
		return err
	}
	defer picture.Close()
	buffered := bufio.NewWriterSize(w, 64<<10) // which keeps the first error of all these writes
	_, _ = buffered.WriteString(`{"png":"`)
	encoder := base64.NewEncoder(base64.StdEncoding, buffered)
	if _, err := io.Copy(encoder, picture); err != nil {
		return err
	}
	_ = encoder.Close()
	if err := writeObject(buffered, `",`, result); err != nil {
		return err
	}
	return buffered.Flush()
}

// valueResult is the result of a language that gives JSON, and no display.
func valueResult(value json.RawMessage) fields {
	result := fields{"type": "result", "is_main_result": true, "text": string(value)}
	switch value[0] {
	case '"':
		result["text"] = value
	case '{', '[':
		result["json"] = value
	}
	return result
}

// writeObject writes a line, with opening in place of the first brace. It is all ASCII: the
// JavaScript SDK spoils a character that arrives in two pieces, and Python's ends a line at U+2028.
func writeObject(w io.Writer, opening string, object fields) error {
	text, err := json.Marshal(object)
	if err != nil {
		return err
	}
	line := append(make([]byte, 0, len(text)+len(opening)), opening...)
	for _, r := range string(text[1:]) {
		if r < utf8.RuneSelf {
			line = append(line, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	_, err = w.Write(append(line, '\n'))
	return err
}
