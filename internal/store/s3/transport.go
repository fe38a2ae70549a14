package s3

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// DefaultStallTimeout is far above a healthy server's slowest answer.
const DefaultStallTimeout = 15 * time.Second

var errStalled = errors.New("it did not answer in time")

// stallGuard ends a request on which nothing has moved for too long. A deadline for
// the whole request would not do, since a large object may rightly take minutes.
//
// After a stall, requests get a tenth of the time until the server answers one or
// two timeouts have passed. So neither the retries, nor each of a run's charts,
// wait in full, and a server that has recovered is used at once.
type stallGuard struct {
	next      http.RoundTripper
	timeout   time.Duration
	lastStall atomic.Pointer[time.Time]
}

func (g *stallGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	timeout := g.timeout
	if last := g.lastStall.Load(); last != nil && time.Since(*last) < 2*g.timeout {
		timeout /= 10
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	sending := time.AfterFunc(timeout, func() {
		if timeout == g.timeout {
			g.lastStall.Store(new(time.Now()))
		}
		cancel(errStalled)
	})
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = &sentBody{ReadCloser: request.Body, progress: func() {
			if sending.Stop() {
				sending.Reset(timeout)
			}
		}}
	}
	response, err := g.next.RoundTrip(request)
	sending.Stop()
	if err != nil {
		cancel(nil)
		return nil, stallOr(ctx, err)
	}
	g.lastStall.Store(nil)
	response.Body = &receivedBody{body: response.Body, timeout: g.timeout, ctx: ctx, cancel: cancel}
	return response, nil
}

func stallOr(ctx context.Context, err error) error {
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		return errStalled
	}
	return err
}

type sentBody struct {
	io.ReadCloser
	progress func()
}

func (b *sentBody) Read(p []byte) (int, error) {
	b.progress()
	return b.ReadCloser.Read(p)
}

// receivedBody times only its reads, since between them it is our own client that is slow.
type receivedBody struct {
	body    io.ReadCloser
	timeout time.Duration
	ctx     context.Context
	cancel  context.CancelCauseFunc
}

func (b *receivedBody) Read(p []byte) (int, error) {
	defer time.AfterFunc(b.timeout, func() { b.cancel(errStalled) }).Stop()
	n, err := b.body.Read(p)
	return n, stallOr(b.ctx, err)
}

func (b *receivedBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}
