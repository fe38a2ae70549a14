package pool

import (
	"context"
	"sync"
	"time"

	"glovebox/internal/guest"
	"glovebox/internal/jail"
)

// A template's forks share its hash salt and address layout, so one that is in
// use is replaced after this many forks or this long.
const (
	templateForks = 20_000
	templateAge   = time.Hour
	// templateStartTimeout leaves out the install, and allows for emulated machines.
	templateStartTimeout = 5 * time.Minute
)

// templateSource keeps one template alive.
type templateSource struct {
	pools  *Pools
	recipe *guest.Recipe

	mu       sync.Mutex
	current  *jail.Template
	started  time.Time
	forks    int
	bytes    int64 // of the last one that started
	starting *templateStart
}

type templateStart struct {
	done chan struct{}
	err  error
}

func (ps *Pools) template(recipe *guest.Recipe) *templateSource {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.templates[recipe] == nil {
		ps.templates[recipe] = &templateSource{pools: ps, recipe: recipe}
	}
	return ps.templates[recipe]
}

// get returns a living template to fork once. It starts one if need be.
func (s *templateSource) get(ctx context.Context) (*jail.Template, error) {
	for {
		template, start := s.claim()
		if template != nil {
			return template, nil
		}
		select {
		case <-start.done:
			if start.err != nil {
				return nil, start.err
			}
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (s *templateSource) claim() (*jail.Template, *templateStart) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil && !s.current.Alive() {
		s.pools.options.Logger.Warn("a template has died, and will be replaced", "last_words", s.current.LastWords())
		s.current.Retire()
		s.current = nil
	}
	s.forks++
	if s.starting == nil && (s.current == nil || s.forks > templateForks || time.Since(s.started) > templateAge) {
		start := &templateStart{done: make(chan struct{})}
		if err := s.pools.background(func() { s.replace(start) }); err != nil {
			start.err = err
			close(start.done)
			return nil, start
		}
		s.starting = start
	}
	return s.current, s.starting
}

func (s *templateSource) replace(start *templateStart) {
	defer close(start.done)
	var template *jail.Template
	command, err := s.recipe.Prepare(s.pools.life, s.pools.tools)
	if err == nil {
		ctx, cancel := context.WithTimeout(s.pools.life, templateStartTimeout)
		defer cancel()
		template, err = s.pools.host.StartTemplate(ctx, command)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.starting, s.started, s.forks, start.err = nil, time.Now(), 0, err
	if err != nil {
		return
	}
	if s.current != nil {
		s.current.Retire()
	}
	s.current, s.bytes = template, template.Memory()
}

func (s *templateSource) memory() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bytes
}

func (s *templateSource) isUp() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current != nil && s.current.Alive()
}

func (s *templateSource) isStarting() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.starting != nil
}

func (s *templateSource) retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		s.current.Retire()
		s.current = nil
	}
}
