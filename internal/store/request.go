package store

import (
	"context"
	"strings"
	"time"
)

// Request is what the store needs to know of the client's request that it works for.
type Request struct {
	// BaseURL is where the client reaches this server. Signed URLs begin with it.
	BaseURL string
	// Began is when the request arrived. If its tenant has been deleted since, it stores nothing.
	Began time.Time
}

type requestKey struct{}

// WithRequest returns a context for the work that r asks for.
func WithRequest(ctx context.Context, r Request) context.Context {
	return context.WithValue(ctx, requestKey{}, r)
}

func requestOf(ctx context.Context) Request {
	r, _ := ctx.Value(requestKey{}).(Request)
	return r
}

func (s *Store) baseURL(ctx context.Context) string {
	if base := requestOf(ctx).BaseURL; base != "" {
		return strings.TrimRight(base, "/")
	}
	return *s.publicURL.Load()
}
