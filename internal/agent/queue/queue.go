// Package queue lets work on one thing go one at a time, in the order of its arrival.
package queue

import (
	"context"
	"sync"
)

// ByKey has a queue for each key that is in use. The zero value is ready.
type ByKey[K comparable] struct {
	mu    sync.Mutex
	lines map[K]*line
}

type line struct {
	front   chan struct{} // full while somebody is at the front
	members int           // ByKey.mu guards this
}

// Wait returns once those who came earlier have left, unless ctx ends first.
func (q *ByKey[K]) Wait(ctx context.Context, key K) (leave func(), err error) {
	q.mu.Lock()
	if q.lines == nil {
		q.lines = map[K]*line{}
	}
	l := q.lines[key]
	if l == nil {
		l = &line{front: make(chan struct{}, 1)}
		q.lines[key] = l
	}
	l.members++
	q.mu.Unlock()

	forget := func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if l.members--; l.members == 0 {
			delete(q.lines, key)
		}
	}
	select {
	case l.front <- struct{}{}:
		return func() { <-l.front; forget() }, nil
	case <-ctx.Done():
		forget()
		return nil, context.Cause(ctx)
	}
}
