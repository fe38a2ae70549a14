package engine

import (
	"context"
	"sync"
	"time"

	"glovebox/internal/fault"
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

type templateKey struct {
	runtime Language
	name    string
}

// templateSource keeps one template alive.
type templateSource struct {
	engine *Engine
	recipe func(context.Context) (jail.Recipe, error)

	mu       sync.Mutex
	current  *jail.Template
	started  time.Time
	forks    int
	starting *templateStart
}

type templateStart struct {
	done chan struct{}
	err  error
}

func (e *Engine) source(key templateKey, recipe func(context.Context) (jail.Recipe, error)) *templateSource {
	e.mu.Lock()
	defer e.mu.Unlock()
	source := e.templates[key]
	if source == nil {
		source = &templateSource{engine: e, recipe: recipe}
		if e.life.Err() == nil {
			e.templates[key] = source
		}
	}
	return source
}

func (e *Engine) sourceFor(k kind) *templateSource {
	return e.source(templateKey{k.runtime, k.flavour.Template}, func(ctx context.Context) (jail.Recipe, error) {
		language, ok := runtimes[k.runtime]
		if !ok {
			return jail.Recipe{}, fault.Invalid.Errorf("unknown language %.40q", k.runtime)
		}
		return language.Recipe(ctx, e.tools, k.flavour.Template)
	})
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
	if s.current != nil && closed(s.current.Gone()) {
		s.engine.log.Warn("a template has died, and will be replaced")
		s.current.Retire()
		s.current = nil
	}
	s.forks++
	if s.starting == nil && (s.current == nil || s.forks > templateForks || time.Since(s.started) > templateAge) {
		start := &templateStart{done: make(chan struct{})}
		if !s.engine.spawn(func() { s.replace(start) }) {
			start.err = errClosed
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
	recipe, err := s.recipe(s.engine.life)
	if err == nil {
		ctx, cancel := context.WithTimeout(s.engine.life, templateStartTimeout)
		defer cancel()
		template, err = s.engine.host.StartTemplate(ctx, recipe)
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
	s.current = template
}

func (s *templateSource) isUp() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current != nil && !closed(s.current.Gone())
}

func (s *templateSource) retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		s.current.Retire()
		s.current = nil
	}
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
