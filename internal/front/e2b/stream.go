package e2b

import (
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	// firstBeat begins a reply that has nothing to say yet. Until then a refusal can have its status.
	firstBeat = 250 * time.Millisecond
	heartbeat = 5 * time.Second
)

// stream is a reply that is sent piece by piece, and is never silent for long.
type stream struct {
	w           http.ResponseWriter
	contentType string
	timer       *time.Timer

	mu           sync.Mutex
	begun, ended bool
	err          error
}

// newStream returns one that the handler must end.
func newStream(w http.ResponseWriter, contentType string, keepAlive []byte) *stream {
	s := &stream{w: w, contentType: contentType}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer = time.AfterFunc(firstBeat, func() { _ = s.send(keepAlive) }) // the handler's next piece fails too
	return s
}

func (s *stream) send(piece []byte) error {
	return s.write(func(w io.Writer) error {
		_, err := w.Write(piece)
		return err
	})
}

// write sends the piece that fill writes. After one failure, it sends no more.
func (s *stream) write(fill func(io.Writer) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended || s.err != nil {
		return s.err
	}
	if !s.begun {
		s.begun = true
		s.w.Header().Set("Content-Type", s.contentType)
		s.w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the pieces back
	}
	if s.err = fill(s.w); s.err == nil {
		s.err = http.NewResponseController(s.w).Flush()
	}
	s.timer.Reset(heartbeat)
	return s.err
}

// endIfSilent reports whether nothing has been sent, and in that case ends the stream.
func (s *stream) endIfSilent() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = s.ended || !s.begun
	return !s.begun
}

func (s *stream) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.timer.Stop()
}
