package server

import (
	"context"
	"sync"
	"time"
)

// sessionPoll is how often a draining replica looks whether its sessions have ended.
const sessionPoll = 250 * time.Millisecond

// Shutdown takes no more work, lets what is in progress finish, and closes the
// server. If ctx ends first, what remains is cancelled.
func (s *Server) Shutdown(ctx context.Context) error {
	plan := s.options.Drain
	s.draining.Store(true)
	s.options.Logger.Info("draining", "running", s.Engine.Stats().Running, "sessions", s.Engine.Stats().Sessions)
	for _, e := range s.public {
		e.draining.Store(true)
	}
	pause(ctx, plan.Delay)

	var endpoints sync.WaitGroup
	for _, e := range s.public {
		endpoints.Go(func() { e.drain(ctx, plan.Timeout) })
	}
	if s.peer != nil {
		s.awaitSessions(ctx, plan.Sessions)
		s.peer.drain(ctx, plan.Timeout)
	}
	endpoints.Wait()
	err := s.Close()
	s.options.Logger.Info("stopped")
	return err
}

func (s *Server) awaitSessions(ctx context.Context, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for ctx.Err() == nil && s.Engine.Stats().Sessions > 0 {
		pause(ctx, sessionPoll)
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
