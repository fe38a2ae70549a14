package httpkit

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"glovebox/internal/budget"
)

// smallReply is the most that waits in memory, unclaimed, for a slow client.
const smallReply = 64 << 10

// WriteJSON sends v as the whole reply.
func WriteJSON(w http.ResponseWriter, status int, v any) error {
	return writeJSON(w, status, jsonType, v)
}

func writeJSON(w http.ResponseWriter, status int, contentType string, v any) error {
	x := &exchange{ctx: context.Background()}
	if paced, ok := w.(*pacedWriter); ok {
		x = paced.exchange
	}
	body, err := x.encode("", v, "")
	if err != nil {
		return err
	}
	defer body.close()
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.FormatInt(body.size, 10))
	w.WriteHeader(status)
	if err := body.send(x.ctx, w); err != nil {
		return err
	}
	if status < http.StatusBadRequest {
		_ = http.NewResponseController(w).Flush() // ahead of the log line; a failure is the client's leaving
	}
	return nil
}

// Content is bytes that a reply carries in base64, without their being in memory.
type Content struct {
	Size int64
	Open func(context.Context) (io.ReadCloser, error)
}

// Base64 returns a stand-in for content. Put it in a string of a reply to ctx's
// request, and the client finds the content there.
func Base64(ctx context.Context, content Content) string {
	x := exchangeOf(ctx)
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.marker == "" {
		x.marker = rand.Text() // unguessable, so no text of a user's can pass for a stand-in
	}
	x.contents = append(x.contents, content)
	return fmt.Sprintf("%s%0*d", x.marker, standInDigits, len(x.contents)-1)
}

const standInDigits = 8

// A message is encoded JSON that is ready for a client, however slowly that reads.
type message struct {
	size    int64
	small   []byte        // the text, or else
	spool   *budget.Spool // the text without its stand-ins
	inserts []insert
}

// An insert is content, and where in the text it goes.
type insert struct {
	Content
	offset int64
}

// encode returns one line of JSON between prefix and suffix. Nothing in the message
// refers to v, so a large one lets the request give up its claim on memory.
func (x *exchange) encode(prefix string, v any, suffix string) (*message, error) {
	m := &message{}
	encoder := json.NewEncoder(writerFunc(func(text []byte) error { return x.fill(m, prefix, text, suffix) }))
	encoder.SetEscapeHTML(false) // so that a URL can be copied from a terminal
	if err := encoder.Encode(v); err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

// writerFunc is for json.Encoder, which writes a whole value at once.
type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(p) }

func (x *exchange) fill(m *message, prefix string, text []byte, suffix string) error {
	x.mu.Lock()
	marker, contents := []byte(x.marker), x.contents
	x.mu.Unlock()
	pieces := [][]byte{[]byte(prefix)}
	m.size = int64(len(prefix))
	for offset := m.size; len(contents) > 0; {
		before, after, found := bytes.Cut(text, marker)
		if !found {
			break
		}
		index, err := strconv.Atoi(string(after[:standInDigits]))
		if err != nil {
			return err
		}
		offset += int64(len(before))
		m.inserts = append(m.inserts, insert{contents[index], offset})
		m.size += int64(len(before) + base64.StdEncoding.EncodedLen(int(contents[index].Size)))
		pieces, text = append(pieces, before), after[standInDigits:]
	}
	pieces = append(pieces, text, []byte(suffix))
	m.size += int64(len(text) + len(suffix))

	if m.size > smallReply {
		var err error
		m.spool = x.budget.NewSpool()
		for _, piece := range pieces {
			if err == nil {
				_, err = m.spool.Write(piece)
			}
		}
		if err == nil {
			budget.Release(x.ctx)
			return nil
		}
		m.close() // the disk is full, so the reply stays in memory, and the claim with it
	}
	m.small = bytes.Join(pieces, nil)
	return nil
}

func (m *message) send(ctx context.Context, w io.Writer) error {
	if m.spool == nil && len(m.inserts) == 0 {
		_, err := w.Write(m.small)
		return err
	}
	text := io.NewSectionReader(bytes.NewReader(m.small), 0, int64(len(m.small)))
	if m.spool != nil {
		text = m.spool.Reader()
	}
	out, sent := bufio.NewWriterSize(w, writeChunk), int64(0)
	for _, insert := range m.inserts {
		if _, err := io.CopyN(out, text, insert.offset-sent); err != nil {
			return err
		}
		if err := insert.send(ctx, out); err != nil {
			return err
		}
		sent = insert.offset
	}
	if _, err := io.Copy(out, text); err != nil {
		return err
	}
	return out.Flush()
}

func (c Content) send(ctx context.Context, w io.Writer) error {
	content, err := c.Open(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	encoder := base64.NewEncoder(base64.StdEncoding, w)
	if _, err := io.CopyN(encoder, content, c.Size); err != nil {
		return err
	}
	return encoder.Close()
}

func (m *message) close() {
	if m.spool != nil {
		m.spool.Close()
		m.spool = nil
	}
}
