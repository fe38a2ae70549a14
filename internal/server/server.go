// Package server opens the listeners, mounts the front doors on them, and
// shuts them down without losing a request.
package server

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"glovebox/internal/front/mcp"
	"glovebox/internal/httpkit"
	"glovebox/internal/server/cluster"
)

// Server is a running Glovebox service.
type Server struct {
	*Services

	options Options
	doors   doors
	mcp     *mcp.Server
	metrics *metrics
	cluster *cluster.Cluster
	public  []*endpoint
	peer    *endpoint // nil outside a cluster

	unready  atomic.Pointer[string] // why, or nil once it is ready
	draining atomic.Bool
	failed   chan error

	stop       context.CancelFunc
	background sync.WaitGroup
}

// Start begins to serve. Runtimes are prepared in the background, and requests
// that come earlier wait for them.
func Start(o Options) (_ *Server, err error) {
	s := &Server{options: o, metrics: newMetrics(), failed: make(chan error, len(o.Listeners)+1)}
	if s.cluster, err = cluster.New(o.Cluster); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.closeEndpoints()
		}
	}()
	if err := s.listen(); err != nil {
		return nil, err
	}
	o.Engine.Observe, o.Engine.Replica = s.metrics.observeRun, o.Cluster.Replica
	o.Store.SweepInterval = time.Hour
	s.options = o
	if s.Services, err = Open(o); err != nil {
		return nil, err
	}
	if err := s.checkRoles(); err != nil {
		return nil, errors.Join(err, s.Services.Close())
	}
	if s.mcp, err = s.NewMCP(o); err != nil {
		return nil, errors.Join(err, s.Services.Close())
	}
	s.metrics.watch(s.Engine)
	s.doors = s.newDoors()

	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.unready.Store(new("the runtimes are starting"))
	s.background.Go(func() { s.prepare(ctx) })
	s.serve()
	return s, nil
}

// listen binds every address before anything else starts, so that a mistake costs nothing.
func (s *Server) listen() error {
	for _, l := range s.options.Listeners {
		if err := l.check(s.options.asksForKey(l)); err != nil {
			return fmt.Errorf("can't listen on %s: %w", l.Address, err)
		}
	}
	for _, l := range s.options.Listeners {
		e, err := listen(l.Address)
		if err != nil {
			return err
		}
		s.public = append(s.public, e)
	}
	var err error
	if s.options.Cluster.Replica != "" {
		s.peer, err = listen(s.options.Cluster.Listen)
	}
	return err
}

func (s *Server) serve() {
	log := s.options.Logger
	for i, l := range s.options.Listeners {
		gate, access := s.gate(), "key"
		gate.Sites.Hosts = l.Hosts
		switch {
		case l.Open:
			gate.Authenticate, access = httpkit.Open, "open"
		case !s.options.asksForKey(l):
			gate.Authenticate, access = httpkit.Local, "local"
		default:
			gate.Authenticate, gate.Sites.AnyHost = httpkit.Keyring(s.options.Keys), len(l.Hosts) == 0
		}
		gate.Authenticate = s.options.LibreChat.Or(gate.Authenticate)
		s.start(s.public[i], gate, s.cluster.Route(s.doors.on(l), s.Engine.Locate))
		routes := l.Routes
		if len(routes) == 0 {
			routes = allRoutes
		}
		log.Info("listening", "url", s.public[i].url(), "access", access, "routes", routes)
	}
	if s.peer != nil {
		gate := s.gate()
		gate.Authenticate, gate.Relayed, gate.Sites.AnyHost = s.cluster.Authenticate, true, true
		s.start(s.peer, gate, s.cluster.Route(s.Doors(), s.Engine.Locate))
		log.Info("listening for other replicas", "url", s.peer.url(), "replica", s.options.Cluster.Replica)
	}
}

func (s *Server) gate() httpkit.Gate {
	return httpkit.Gate{
		Sites: httpkit.Sites{PublicURL: s.options.PublicURL}, Limits: s.options.HTTP, Budget: s.Engine.Budget(),
		Logger: s.options.Logger, Observe: s.metrics.observeRequest,
	}
}

func (s *Server) start(e *endpoint, gate httpkit.Gate, doors []httpkit.Door) {
	e.mount(gate.Handler(doors...), s.options.HTTP.StallTimeout, s.options.Logger)
	s.background.Go(func() {
		if err := e.serve(); err != nil {
			s.failed <- err
		}
	})
}

// Failed reports a listener that has stopped by itself.
func (s *Server) Failed() <-chan error { return s.failed }

// Close stops the server at once, and with it every run. Sessions lose what they have not saved.
func (s *Server) Close() error {
	s.stop()
	s.closeEndpoints()
	err := s.Services.Close()
	s.background.Wait()
	s.cluster.Close()
	return err
}

func (s *Server) closeEndpoints() {
	for _, e := range s.public {
		e.close()
	}
	if s.peer != nil {
		s.peer.close()
	}
}
