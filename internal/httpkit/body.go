package httpkit

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"time"

	"glovebox/internal/budget"
	"glovebox/internal/fault"
)

// Limits bound what a client can send, and how slowly.
type Limits struct {
	BodyBytes int64 // of a body that is read whole, as JSON is
	JSONDepth int
	// StallTimeout is how long a client may keep the server waiting, to send or to receive.
	StallTimeout time.Duration
}

// DefaultLimits returns the limits that hold unless the operator sets others.
func DefaultLimits() Limits {
	return Limits{BodyBytes: 64 << 20, JSONDepth: 200, StallTimeout: 30 * time.Second}
}

const (
	// smallBody is the most that is read straight into memory.
	smallBody = 64 << 10
	// bodyCopies is how many times its size a body takes while it is decoded.
	bodyCopies = 4
	// memoryPatience is how long a body waits for the memory to be decoded in.
	memoryPatience = 2 * time.Minute
)

// Body returns the request's body as a stream that fails, with an error that
// names the setting, once it is past limit.
func Body(r *http.Request, limit int64, setting string) (io.Reader, error) {
	body := &boundedBody{body: r.Body, limit: limit, setting: setting}
	if r.ContentLength > limit {
		return nil, body.tooLarge()
	}
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, Refuse(http.StatusUnsupportedMediaType, "the Content-Encoding %.40q is not supported: send the body as it is", encoding)
	}
	return body, nil
}

// ReadBody returns the whole body, up to Limits.BodyBytes, and claims the memory to
// decode it. A large one is spooled first, so that a slow client holds no claim.
func ReadBody(r *http.Request) ([]byte, error) {
	x := exchangeOf(r.Context())
	body, err := Body(r, x.limits.BodyBytes, "limits.body")
	if err != nil {
		return nil, err
	}
	if 0 <= r.ContentLength && r.ContentLength <= smallBody {
		buffer := bytes.NewBuffer(make([]byte, 0, r.ContentLength+bytes.MinRead))
		_, err := buffer.ReadFrom(body)
		return buffer.Bytes(), err
	}
	spool := x.budget.NewSpool()
	defer spool.Close()
	var values valueCounter
	if _, err := io.Copy(spool, io.TeeReader(body, &values)); err != nil {
		return nil, err
	}
	// This is the most that it can cost. To claim more later would be to wait with the body in memory.
	if err := claim(r, bodyCopies*spool.Size()+costOfValues(values.count)); err != nil {
		return nil, err
	}
	return spool.Bytes()
}

func claim(r *http.Request, size int64) error {
	ctx, cancel := context.WithTimeoutCause(r.Context(), memoryPatience,
		fault.Busy.Errorf("the server had no memory for this body within %s (limits.server_memory)", memoryPatience))
	defer cancel()
	return budget.Hold(ctx, size)
}

// PeekBody is ReadBody that leaves the body to be read again, or to fail again.
func PeekBody(r *http.Request) ([]byte, error) {
	body, err := ReadBody(r)
	if r.Body = io.NopCloser(bytes.NewReader(body)); err != nil {
		r.Body = io.NopCloser(failedBody{err})
	}
	return body, err
}

// MediaType returns the request's Content-Type without its parameters.
func MediaType(r *http.Request) string {
	header := r.Header.Get("Content-Type")
	if header == jsonType {
		return header
	}
	mediaType, _, _ := mime.ParseMediaType(header)
	return mediaType
}

type failedBody struct{ err error }

func (b failedBody) Read([]byte) (int, error) { return 0, b.err }

type boundedBody struct {
	body        io.Reader
	limit, read int64
	setting     string
}

func (b *boundedBody) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	if b.read += int64(n); b.read > b.limit {
		return 0, b.tooLarge()
	}
	return n, err
}

func (b *boundedBody) tooLarge() error {
	size := fmt.Sprintf("%d bytes", b.limit)
	if b.limit%(1<<20) == 0 {
		size = fmt.Sprintf("%d MiB", b.limit>>20)
	}
	return fault.TooLarge.Errorf("the body is larger than the limit of %s (%s)", size, b.setting)
}
