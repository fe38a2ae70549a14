package server

import (
	"context"
	"net/http"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

// prepareRetry is the wait after a failure to start Python, such as an index that was down.
const prepareRetry = 15 * time.Second

func (s *Server) healthDoor() httpkit.Door {
	return httpkit.Door{Routes: []httpkit.Route{
		{Pattern: "GET /healthz", Handle: healthy, Public: true, Probe: true},
		{Pattern: "GET /readyz", Handle: s.ready, Public: true, Probe: true},
	}}
}

func healthy(w http.ResponseWriter, _ *http.Request) error {
	return httpkit.WriteJSON(w, http.StatusOK, map[string]string{"status": "ok"})
}

func (s *Server) ready(w http.ResponseWriter, r *http.Request) error {
	if s.draining.Load() {
		return fault.Unavailable.Errorf("the server is shutting down")
	}
	if reason := s.unready.Load(); reason != nil {
		return fault.Unavailable.Errorf("%s", *reason)
	}
	return healthy(w, r)
}

// prepare makes the server ready. Only Python counts, since a host needn't have Node.
func (s *Server) prepare(ctx context.Context) {
	log := s.options.Logger
	for {
		err := s.Engine.Prepare(ctx, engine.Python)
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			break
		}
		// The cause can name paths and indexes, and anyone can ask for readiness.
		s.unready.Store(new("Python can't be started; the server's log has the cause and the remedy"))
		log.Error("Python can't be started", "error", err, "retry_in", prepareRetry.String())
		pause(ctx, prepareRetry)
	}
	s.unready.Store(nil)
	log.Info("ready", "version", Version(), "isolation", s.Engine.Isolation())
}
