package httpkit

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

const (
	// slowestRate, in bytes a second, is the least that a client must keep up.
	slowestRate = 1 << 10
	// writeChunk is the most that is written under one deadline.
	writeChunk = 64 << 10
	// lingerLimit is how long a refused body is still read.
	lingerLimit = 10 * time.Second
	// serverDiscards is how much of an unread body net/http takes care of.
	serverDiscards = 256 << 10
)

// pacedBody ends a request whose client stalls or trickles. Waiting spends its
// patience and bytes restore it, so time that the handler takes doesn't count.
type pacedBody struct {
	io.ReadCloser
	control         *http.ResponseController
	limit, patience time.Duration
	err             error
}

func (b *pacedBody) Read(p []byte) (int, error) {
	// After the body, the server reads on to notice a hang-up. A deadline would look like one.
	if b.err != nil {
		return 0, b.err
	}
	start := time.Now()
	_ = b.control.SetReadDeadline(start.Add(b.patience)) // a closed connection fails the read too
	n, err := b.ReadCloser.Read(p)
	b.patience = min(b.limit, b.patience-time.Since(start)+time.Duration(n)*time.Second/slowestRate)
	switch {
	case err == nil:
	case errors.Is(err, io.EOF):
		_ = b.control.SetReadDeadline(time.Time{})
		b.err = io.EOF
	case errors.Is(err, os.ErrDeadlineExceeded):
		b.err = Refuse(http.StatusRequestTimeout, "the body arrived too slowly: the limit on stalling is %s", b.limit)
	default:
		b.err = Refuse(http.StatusBadRequest, "the body was cut short: %s", err)
	}
	return n, b.err
}

// pacedWriter gives each write a deadline, and remembers the status.
type pacedWriter struct {
	http.ResponseWriter
	control  *http.ResponseController
	limit    time.Duration
	status   int
	exchange *exchange
	// largeBody is the request's body, if it may be more than serverDiscards.
	largeBody io.Reader
}

// pace puts deadlines on both directions of a request. It replaces r.Body.
func pace(w http.ResponseWriter, r *http.Request, limit time.Duration) *pacedWriter {
	control := http.NewResponseController(w)
	paced := &pacedWriter{ResponseWriter: w, control: control, limit: limit, exchange: exchangeOf(r.Context())}
	if r.ContentLength < 0 || r.ContentLength >= serverDiscards {
		paced.largeBody = r.Body
	}
	if r.ContentLength != 0 {
		// This one also bounds the server's draining of a body that nobody read.
		_ = control.SetReadDeadline(time.Now().Add(limit))
		r.Body = &pacedBody{ReadCloser: r.Body, control: control, limit: limit, patience: limit}
	}
	return paced
}

func (w *pacedWriter) WriteHeader(status int) {
	if w.status == 0 && status >= http.StatusOK {
		w.status = status
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *pacedWriter) Write(p []byte) (int, error) {
	if w.status == 0 {
		w.WriteHeader(http.StatusOK)
	}
	written := 0
	for written < len(p) {
		w.extend()
		n, err := w.ResponseWriter.Write(p[written:min(len(p), written+writeChunk)])
		if written += n; err != nil {
			return written, clientGone(err)
		}
	}
	return written, nil
}

// FlushError is what http.ResponseController calls.
func (w *pacedWriter) FlushError() error {
	if w.status == 0 {
		w.WriteHeader(http.StatusOK)
	}
	w.extend()
	if err := w.control.Flush(); err != nil {
		return clientGone(err)
	}
	return nil
}

func (w *pacedWriter) Flush() { _ = w.FlushError() }

func (w *pacedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// linger sends a refusal, and then discards the rest of the body for a while.
// Many clients read nothing until they have sent everything, and would see a
// reset connection in place of the reason.
func (w *pacedWriter) linger() {
	if w.largeBody == nil || w.status < http.StatusBadRequest || w.status == http.StatusRequestTimeout || w.FlushError() != nil {
		return
	}
	_ = w.control.SetReadDeadline(time.Now().Add(min(w.limit, lingerLimit)))
	_, _ = io.Copy(io.Discard, w.largeBody) // however that ends, the client has had its chance
}

// finish covers what the server still has to flush once the handler has returned.
func (w *pacedWriter) finish() { w.extend() }

func (w *pacedWriter) extend() { _ = w.control.SetWriteDeadline(time.Now().Add(w.limit)) }

func clientGone(cause error) error {
	return &Problem{Status: statusClientGone, Detail: fmt.Sprintf("the client stopped reading: %s", cause)}
}
