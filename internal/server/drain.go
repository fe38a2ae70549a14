package server

import (
	"context"
	"sync"
	"time"
)

// sessionPoll is how often a draining replica looks whether its sessions have left.
const sessionPoll = 250 * time.Millisecond

// saveTimeout bounds the last saves, for a store that doesn't answer.
const saveTimeout = 5 * time.Minute

// Shutdown takes no more work, lets what is in progress finish, puts the sessions
// to sleep, and closes the server. If ctx ends first, what remains is cancelled.
func (s *Server) Shutdown(ctx context.Context) error {
	plan := s.options.Drain
	s.draining.Store(true)
	s.options.Logger.Info("draining", "running", s.Engine.Stats().Running, "sessions", s.Engine.Stats().Sessions)
	for _, e := range s.public {
		e.draining.Store(true)
	}
	pause(ctx, plan.Delay)

	if s.peer != nil {
		s.Engine.DrainSessions()
	}
	finishing, stopRuns := context.WithTimeout(ctx, plan.Timeout)
	defer stopRuns()
	var endpoints sync.WaitGroup
	for _, e := range s.public {
		endpoints.Go(func() { e.drain(ctx, plan.Timeout) })
	}
	if s.peer != nil {
		s.awaitSessions(ctx, plan.Sessions)
		s.awaitRuns(finishing)
	}
	s.Engine.FinishRuns(finishing)
	if s.peer != nil {
		s.peer.drain(ctx, plan.Timeout)
	}
	endpoints.Wait()
	saving, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	if err := s.Engine.SleepSessions(saving); err != nil {
		s.options.Logger.Error("some sessions could not be saved, and have lost their last changes", "error", err)
	}
	err := s.Close()
	s.options.Logger.Info("stopped")
	return err
}

// awaitSessions lets the other replicas reach the sessions that are still busy here.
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
