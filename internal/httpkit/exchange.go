package httpkit

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync"

	"glovebox/internal/budget"
)

// RequestIDHeader carries the id that ties a reply to its line in the log.
const RequestIDHeader = "X-Request-Id"

const maxRequestIDBytes = 128

// exchange is what the gate knows of a request in progress.
type exchange struct {
	ctx    context.Context
	id     string
	budget *budget.Budget
	limits Limits
	caller Caller
	stream *Stream // nil unless the handler has made one
	// rendered is an error that the handler put in a reply of its own.
	rendered error

	mu       sync.Mutex
	marker   string    // begins each stand-in that Base64 has returned
	contents []Content // what they stand for
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange {
	return ctx.Value(exchangeKey{}).(*exchange)
}

// CallerOf returns who made the request that ctx belongs to.
func CallerOf(ctx context.Context) Caller { return exchangeOf(ctx).caller }

// RequestID returns the id of the request that ctx belongs to.
func RequestID(ctx context.Context) string { return exchangeOf(ctx).id }

// LimitsOf returns the limits that hold for the request that ctx belongs to.
func LimitsOf(ctx context.Context) Limits { return exchangeOf(ctx).limits }

// Explain logs err with the request and returns what the caller may be told of
// it, for a protocol that reports some errors in an ordinary reply.
func Explain(ctx context.Context, err error) *Problem {
	x := exchangeOf(ctx)
	x.rendered = err
	return x.problem(err)
}

// requestID keeps an id that a proxy or the client chose, if it is fit for a log.
func requestID(r *http.Request) string {
	if id := r.Header.Get(RequestIDHeader); id != "" && len(id) <= maxRequestIDBytes && printable(id) {
		return id
	}
	return rand.Text()
}

func (x *exchange) problem(err error) *Problem {
	p := problemOf(err)
	p.RequestID = x.id
	return p
}
