package httpkit

import (
	"net/http"
	"strings"
	"sync"
	"time"
)

// heartbeat is short enough for proxies, which drop a silent connection after a minute.
const heartbeat = 15 * time.Second

// WantsStream reports whether the client asked for server-sent events.
func WantsStream(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), "text/event-stream")
}

// Stream sends server-sent events, each with a name and one line of JSON. It
// begins the reply with its first event, so that a refusal still gets its status.
type Stream struct {
	w        http.ResponseWriter
	exchange *exchange
	timer    *time.Timer

	mu           sync.Mutex
	begun, ended bool
	err          error
}

// NewStream returns a stream that the handler must end with Finish.
func NewStream(w http.ResponseWriter, r *http.Request) *Stream {
	s := &Stream{w: w, exchange: exchangeOf(r.Context())}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.exchange.stream, s.timer = s, time.AfterFunc(heartbeat, s.beat)
	return s
}

// Begin sends the reply's status now, so that any later error is an event.
func (s *Stream) Begin() { s.beat() }

// Send sends an event. It is safe for concurrent use. If the client has gone or
// has stalled, the request's context ends and Finish reports it.
func (s *Stream) Send(event string, data any) {
	m, err := s.exchange.encode("event: "+event+"\ndata: ", data, "\n")
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.write(m)
		m.close()
	} else if !s.ended {
		s.err = err
	}
}

// Finish sends the last event, which is "error" with a problem if err isn't
// nil. The handler returns what Finish does.
func (s *Stream) Finish(event string, data any, err error) error {
	s.mu.Lock()
	refused := err != nil && !s.begun
	s.ended = refused
	s.mu.Unlock()
	if refused {
		return err
	}
	if err != nil {
		event, data, s.exchange.rendered = "error", s.exchange.problem(err), err
	}
	s.Send(event, data)
	s.end()
	return s.err
}

func (s *Stream) end() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.timer.Stop()
}

func (s *Stream) beat() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.write(&message{small: []byte(":\n\n")})
}

func (s *Stream) write(m *message) {
	if s.ended || s.err != nil {
		return
	}
	if !s.begun {
		s.begun = true
		s.w.Header().Set("Content-Type", "text/event-stream")
		s.w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
	}
	if s.err = m.send(s.exchange.ctx, s.w); s.err == nil {
		s.err = http.NewResponseController(s.w).Flush()
	}
	s.timer.Reset(heartbeat)
}
