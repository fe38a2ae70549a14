package server

import (
	"context"
	"time"
)

const (
	runPoll = 100 * time.Millisecond
	// lastCollection is how long a replica that is stopping waits for its unread results to be fetched.
	lastCollection = 30 * time.Second
)

// awaitRuns lets a replica's background runs be followed and answered through the other replicas, until ctx ends.
func (s *Server) awaitRuns(ctx context.Context) {
	for ctx.Err() == nil && s.Engine.Stats().Background > 0 {
		pause(ctx, runPoll)
	}
	ctx, cancel := context.WithTimeout(ctx, lastCollection)
	defer cancel()
	for ctx.Err() == nil && s.Engine.RunsPending() {
		pause(ctx, runPoll)
	}
}
