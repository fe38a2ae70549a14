package store

import (
	"context"
	"strings"
)

type baseURLKey struct{}

// WithBaseURL says where the client that ctx works for reaches this server.
// URLs made under ctx begin with base.
func WithBaseURL(ctx context.Context, base string) context.Context {
	return context.WithValue(ctx, baseURLKey{}, base)
}

func (s *Store) baseURL(ctx context.Context) string {
	if base, _ := ctx.Value(baseURLKey{}).(string); base != "" {
		return strings.TrimRight(base, "/")
	}
	return *s.publicURL.Load()
}
