package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Checkpoint is a point that a session can be rolled back to.
type Checkpoint struct {
	ID        string    `json:"id"`
	CreatedAt time.Time `json:"created_at"`
}

// Checkpoint marks the session's variables and files as they are now.
func (s *Session) Checkpoint(ctx context.Context) (*Checkpoint, error) {
	return call[Checkpoint](ctx, s.client, http.MethodPost, s.path()+"/checkpoints", nil)
}

// Checkpoints lists the session's, the oldest first.
func (s *Session) Checkpoints(ctx context.Context) ([]Checkpoint, error) {
	list, err := call[struct{ Checkpoints []Checkpoint }](ctx, s.client, http.MethodGet, s.path()+"/checkpoints", nil)
	if err != nil {
		return nil, err
	}
	return list.Checkpoints, nil
}

// Rollback returns the variables and files to a checkpoint, which stays for another time.
func (s *Session) Rollback(ctx context.Context, checkpointID string) error {
	_, err := call[SessionInfo](ctx, s.client, http.MethodPost, s.path()+"/rollback", map[string]string{"checkpoint": checkpointID})
	return err
}

// DeleteCheckpoint frees what only that checkpoint needed.
func (s *Session) DeleteCheckpoint(ctx context.Context, checkpointID string) error {
	return s.client.do(ctx, http.MethodDelete, s.path()+"/checkpoints/"+url.PathEscape(checkpointID), nil)
}

// Branch starts an independent session with a copy of this one's variables, files and frames.
func (s *Session) Branch(ctx context.Context) (*Session, error) {
	info, err := call[SessionInfo](ctx, s.client, http.MethodPost, s.path()+"/branch", nil)
	if err != nil {
		return nil, err
	}
	return s.client.Session(info.ID), nil
}
