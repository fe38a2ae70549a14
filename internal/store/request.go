package store

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"glovebox/internal/fault"
)

// Request is what the store needs to know of the client's request that it works for.
type Request struct {
	// BaseURL is where the client reaches this server. Signed URLs begin with it.
	BaseURL string
	// Began is when the request arrived. If its tenant has been deleted since, it stores nothing.
	Began time.Time
}

type requestKey struct{}

type requestState struct {
	Request
	outage atomic.Pointer[outage] // the last that one of its writes met
}

// WithRequest returns a context for the work that r asks for.
func WithRequest(ctx context.Context, r Request) context.Context {
	return context.WithValue(ctx, requestKey{}, &requestState{Request: r})
}

func requestOf(ctx context.Context) *requestState {
	if r, found := ctx.Value(requestKey{}).(*requestState); found {
		return r
	}
	return &requestState{}
}

// rememberOutage is how long a request's writes fail at once after one has found
// the bucket down. Otherwise a run would wait for it once for each of a hundred files.
const rememberOutage = 10 * time.Second

type outage struct {
	err error
	at  time.Time
}

func (r *requestState) recentOutage() error {
	if last := r.outage.Load(); last != nil && time.Since(last.at) < rememberOutage {
		return last.err
	}
	return nil
}

func (r *requestState) noteOutage(err error) {
	if fault.KindOf(err) == fault.Unavailable {
		r.outage.Store(&outage{err, time.Now()})
	}
}

func (s *Store) baseURL(ctx context.Context) string {
	if base := requestOf(ctx).BaseURL; base != "" {
		return strings.TrimRight(base, "/")
	}
	return *s.publicURL.Load()
}
