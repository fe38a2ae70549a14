package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"
)

// SessionOptions describe a new session. Zero values are the server's defaults.
type SessionOptions struct {
	Sandbox
	// IdleTimeout is how long the session lives without a call.
	IdleTimeout time.Duration `json:"-"`
}

// SessionInfo describes a session.
type SessionInfo struct {
	ID       string `json:"id"`
	Language string `json:"language"`
	// State is "awake" or "asleep". Any call wakes it.
	State string `json:"state"`
	Busy  bool   `json:"busy"`

	Policy          string    `json:"policy"`
	AllowedImports  []string  `json:"allowed_imports"`
	MemoryMB        int       `json:"memory_mb"`
	MemoryUsedBytes int64     `json:"memory_used_bytes"`
	IdleTimeoutMS   int64     `json:"idle_timeout_ms"`
	CreatedAt       time.Time `json:"created_at"`
	LastUsedAt      time.Time `json:"last_used_at"`
}

// SessionFile is a file of a session's work directory.
type SessionFile struct {
	Path     string    `json:"path"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

// Variable is one of a session's, in a line.
type Variable struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Summary string `json:"summary"`
}

// Session is a sandbox whose variables, files and frames last from one run to
// the next. Its runs take turns.
type Session struct {
	ID     string
	client *Client
}

// NewSession starts a session. Close it, or it lives until its idle timeout.
func (c *Client) NewSession(ctx context.Context, o SessionOptions) (*Session, error) {
	body := struct {
		SessionOptions
		IdleTimeoutMS int64 `json:"idle_timeout_ms,omitempty"`
	}{o, milliseconds(o.IdleTimeout)}
	info, err := call[SessionInfo](ctx, c, http.MethodPost, "/v1/sessions", body)
	if err != nil {
		return nil, err
	}
	return c.Session(info.ID), nil
}

// Session returns a handle on an existing session. It makes no request.
func (c *Client) Session(id string) *Session {
	return &Session{ID: id, client: c}
}

// Sessions lists the caller's sessions, awake or asleep.
func (c *Client) Sessions(ctx context.Context) ([]SessionInfo, error) {
	list, err := c.ListSessions(ctx, Page{})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// Info describes the session.
func (s *Session) Info(ctx context.Context) (*SessionInfo, error) {
	return call[SessionInfo](ctx, s.client, http.MethodGet, s.path(), nil)
}

// Run runs code in the session. A timeout stops the code and keeps the variables.
func (s *Session) Run(ctx context.Context, r Request) (*Execution, error) {
	return s.client.run(ctx, s.path()+"/run", r)
}

// Interrupt stops the code that is running, and keeps the variables.
func (s *Session) Interrupt(ctx context.Context) error {
	return s.client.do(ctx, http.MethodPost, s.path()+"/interrupt", nil)
}

// Sleep saves the session now, and frees its memory until its next call.
func (s *Session) Sleep(ctx context.Context) error {
	return s.client.do(ctx, http.MethodPost, s.path()+"/sleep", nil)
}

// Variables lists those of a language, or with "" of the session's own.
func (s *Session) Variables(ctx context.Context, language string) ([]Variable, error) {
	list, err := call[struct{ Variables []Variable }](ctx, s.client, http.MethodGet, s.path()+"/variables?language="+url.QueryEscape(language), nil)
	if err != nil {
		return nil, err
	}
	return list.Variables, nil
}

// Files lists the files of the session's work directory.
func (s *Session) Files(ctx context.Context) ([]SessionFile, error) {
	list, err := call[struct{ Files []SessionFile }](ctx, s.client, http.MethodGet, s.path()+"/files", nil)
	if err != nil {
		return nil, err
	}
	return list.Files, nil
}

// PutFile streams content to a file in the session's work directory.
func (s *Session) PutFile(ctx context.Context, name string, content io.Reader) error {
	return s.client.do(ctx, http.MethodPut, s.filePath(name), content)
}

// OpenFile streams a file from the session's work directory.
func (s *Session) OpenFile(ctx context.Context, name string) (io.ReadCloser, error) {
	return s.client.open(ctx, s.filePath(name))
}

// DeleteFile removes a file from the session's work directory.
func (s *Session) DeleteFile(ctx context.Context, name string) error {
	return s.client.do(ctx, http.MethodDelete, s.filePath(name), nil)
}

// Close ends the session. It is no error if the session has already gone.
func (s *Session) Close(ctx context.Context) error {
	err := s.client.do(ctx, http.MethodDelete, s.path(), nil)
	if problem, ok := errors.AsType[*Problem](err); ok && problem.Status == http.StatusNotFound {
		return nil
	}
	return err
}

func (s *Session) path() string {
	return "/v1/sessions/" + url.PathEscape(s.ID)
}

func (s *Session) filePath(name string) string {
	return s.path() + "/files/" + (&url.URL{Path: name}).EscapedPath()
}
