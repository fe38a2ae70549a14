package datasource

import (
	"context"
	"strings"
	"sync"
	"time"
)

// A cache keeps values that are costly to make and may hold files. Each is
// loaded by one caller at a time, and discarded only when nobody is using it.
type cache[V any] struct {
	budget  int64
	weigh   func(V) int64 // nil counts entries
	discard func(V)       // may be nil

	mu      sync.Mutex
	entries map[string]*cacheEntry[V]
	weight  int64
}

// A validity says how long a cached value stays true.
type validity struct {
	version string // another version replaces it
	life    time.Duration
}

type cacheEntry[V any] struct {
	key, version string
	turn         chan struct{} // held while loading
	value        V
	weight       int64
	expires      time.Time // zero until loaded
	timer        *time.Timer
	used         time.Time
	users        int
}

// get is acquire for values that hold nothing to discard.
func (c *cache[V]) get(ctx context.Context, key string, valid validity, load func() (V, error)) (V, error) {
	value, release, err := c.acquire(ctx, key, valid, load)
	if err == nil {
		release()
	}
	return value, err
}

// acquire returns the value for key, which is good until release is called.
// Failures aren't kept, so one caller's cancellation is not another's error.
func (c *cache[V]) acquire(ctx context.Context, key string, valid validity, load func() (V, error)) (value V, release func(), err error) {
	e := c.enter(key, valid.version)
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		c.leave(e)
		return value, nil, ctx.Err()
	}
	if e.expires.IsZero() {
		started := time.Now()
		if value, err = load(); err != nil {
			c.leave(e)
			return value, nil, err
		}
		c.fill(e, value, started.Add(valid.life))
	}
	return e.value, func() { c.leave(e) }, nil
}

func (c *cache[V]) enter(key, version string) *cacheEntry[V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[key]
	if e != nil && (e.version != version || !e.expires.IsZero() && time.Now().After(e.expires)) {
		c.evict(e)
		e = nil
	}
	if e == nil {
		e = &cacheEntry[V]{key: key, version: version, turn: make(chan struct{}, 1)}
		if c.entries == nil {
			c.entries = map[string]*cacheEntry[V]{}
		}
		c.entries[key] = e
	}
	e.users++
	e.used = time.Now()
	return e
}

// borrow returns the lightest value that suits, among those that are loaded and still true.
func (c *cache[V]) borrow(version string, suits func(V) bool) (value V, release func(), ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var best *cacheEntry[V]
	now := time.Now()
	for _, e := range c.entries {
		if e.version == version && now.Before(e.expires) && (best == nil || e.weight < best.weight) && suits(e.value) {
			best = e
		}
	}
	if best == nil {
		return value, nil, false
	}
	best.users++
	best.used = now
	return best.value, func() { c.leave(best) }, true
}

// values returns those that are loaded, of a version, and suit. What they hold may be discarded at any time.
func (c *cache[V]) values(version string, suits func(V) bool) (values []V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries {
		if e.version == version && !e.expires.IsZero() && suits(e.value) {
			values = append(values, e.value)
		}
	}
	return values
}

// forget drops the values whose keys begin with prefix.
func (c *cache[V]) forget(prefix string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, e := range c.entries {
		if strings.HasPrefix(key, prefix) {
			c.evict(e)
		}
	}
}

func (c *cache[V]) fill(e *cacheEntry[V], value V, expires time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.value, e.expires = value, expires
	if c.entries[e.key] != e {
		return
	}
	e.weight = 1
	if c.weigh != nil {
		e.weight = c.weigh(value)
	}
	c.weight += e.weight
	e.timer = time.AfterFunc(time.Until(expires), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.evict(e)
	})
	for c.weight > c.budget {
		oldest := e
		for _, other := range c.entries {
			if other.used.Before(oldest.used) {
				oldest = other
			}
		}
		c.evict(oldest)
	}
}

func (c *cache[V]) leave(e *cacheEntry[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.users--
	switch {
	case c.entries[e.key] != e:
		c.discardIfUnused(e)
	case e.users == 0 && e.expires.IsZero():
		c.evict(e)
	}
}

func (c *cache[V]) evict(e *cacheEntry[V]) {
	if c.entries[e.key] != e {
		return
	}
	delete(c.entries, e.key)
	c.weight -= e.weight
	if e.timer != nil {
		e.timer.Stop()
	}
	c.discardIfUnused(e)
}

func (c *cache[V]) discardIfUnused(e *cacheEntry[V]) {
	if e.users == 0 && !e.expires.IsZero() && c.discard != nil {
		c.discard(e.value)
	}
}

func (c *cache[V]) clear() { c.forget("") }
