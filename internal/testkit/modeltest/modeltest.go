// Package modeltest is a scripted server of OpenAI's chat completions protocol.
// Its Responses route records requests, and takes replies from Raw and Events.
// It is as strict about requests as the strictest real ones.
package modeltest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// Request is what the model was sent.
type Request struct {
	Model    string
	Messages []Message
	Tools    []struct{ Function struct{ Name string } }
	Choice   string `json:"tool_choice"`

	MaxTokens           int    `json:"max_tokens"`
	MaxCompletionTokens int    `json:"max_completion_tokens"`
	Authorization       string `json:"-"`

	Stream bool
	// Input is what the Responses route has in place of Messages.
	Input []struct{ Content any }
	// Path and Body are as they were sent.
	Path, Body string `json:"-"`
}

// Message is one turn of a Request.
type Message struct {
	Role, Content string
	CallID        string `json:"tool_call_id"`
	Calls         []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

// Last returns the newest message's text.
func (r Request) Last() string { return r.Messages[len(r.Messages)-1].Content }

// Text returns every message's text.
func (r Request) Text() string {
	var text strings.Builder
	for _, message := range r.Messages {
		text.WriteString(message.Content + "\n")
	}
	return text.String()
}

// Server answers each question from a script of its own, so tests can share it.
type Server struct {
	*httptest.Server

	mu      sync.Mutex
	scripts map[string]*Script
}

// Script is the replies to one question. The last is repeated for ever.
type Script struct {
	server   *Server
	replies  []http.HandlerFunc
	requests []Request
}

// Start starts a server on loopback.
func Start() *Server {
	s := &Server{scripts: map[string]*Script{}}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/chat/completions", s.complete)
	routes.HandleFunc("POST /v1/responses", s.complete)
	s.Server = httptest.NewServer(routes)
	return s
}

// Config returns an [llm] section that names the server. More keys can follow it.
func (s *Server) Config() string {
	return fmt.Sprintf("[llm]\nbase_url = %q\nmodel = \"scripted\"\n", s.URL+"/v1")
}

// Script sets the replies to a question.
func (s *Server) Script(question string, replies ...http.HandlerFunc) *Script {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[question] = &Script{server: s, replies: replies}
	return s.scripts[question]
}

// Requests returns what the model has been sent about the question.
func (s *Script) Requests() []Request {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // half of one is no JSON
	request := Request{Authorization: r.Header.Get("Authorization"), Path: r.URL.Path, Body: string(body)}
	err := json.Unmarshal(body, &request)
	if err == nil {
		err = check(request.Messages)
	}
	if err != nil {
		Refuse(http.StatusBadRequest, err.Error())(w, r)
		return
	}
	for _, item := range request.Input {
		if text, ok := item.Content.(string); ok {
			request.Messages = append(request.Messages, Message{Content: text})
		}
	}
	r.Body = io.NopCloser(bytes.NewReader(body)) // for a reply that depends on it
	s.next(request)(w, r.WithContext(context.WithValue(r.Context(), wantsStream{}, request.Stream)))
}

// wantsStream is the key under which a reply learns how it was asked for.
type wantsStream struct{}

func (s *Server) next(request Request) http.HandlerFunc {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, message := range slices.Backward(request.Messages) {
		question, _, _ := strings.Cut(message.Content, "\n")
		if script := s.scripts[question]; script != nil {
			script.requests = append(script.requests, request)
			return script.replies[min(len(script.requests), len(script.replies))-1]
		}
	}
	return Refuse(http.StatusBadRequest, "no script has this question")
}

// check wants each call to have valid arguments and exactly one result, in order.
func check(messages []Message) error {
	var awaited []string
	for i, message := range messages {
		switch {
		case message.Role == "tool" && len(awaited) > 0 && awaited[0] == message.CallID:
			awaited = awaited[1:]
		case message.Role == "tool" || len(awaited) > 0:
			return fmt.Errorf("message %d: expected the results of %q", i, awaited)
		case i > 0 && message.Role == messages[i-1].Role:
			return fmt.Errorf("message %d: roles must take turns", i)
		}
		if message.Content == "" && len(message.Calls) == 0 {
			return fmt.Errorf("message %d is empty", i)
		}
		for _, call := range message.Calls {
			if call.ID == "" || slices.Contains(awaited, call.ID) || !json.Valid([]byte(call.Function.Arguments)) {
				return fmt.Errorf("message %d has a malformed call", i)
			}
			awaited = append(awaited, call.ID)
		}
	}
	if len(awaited) > 0 {
		return fmt.Errorf("the calls %q have no results", awaited)
	}
	return nil
}
