package store

import "context"

type baseURLKey struct{}

// WithBaseURL says where the client that ctx works for reaches this server.
// URLs made under ctx begin with base.
func WithBaseURL(ctx context.Context, base string) context.Context {
	return context.WithValue(ctx, baseURLKey{}, base)
}
