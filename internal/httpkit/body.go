package httpkit

import (
	"bytes"
	"fmt"
	"io"
	"mime"
	"net/http"
	"time"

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

// trustedLength is the most memory that a Content-Length alone can claim.
const trustedLength = 1 << 20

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

// ReadBody returns the whole body, up to Limits.BodyBytes.
func ReadBody(r *http.Request) ([]byte, error) {
	body, err := Body(r, LimitsOf(r.Context()).BodyBytes, "limits.body")
	if err != nil {
		return nil, err
	}
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), trustedLength)+bytes.MinRead))
	if _, err := buffer.ReadFrom(body); err != nil {
		return nil, err
	}
	return buffer.Bytes(), nil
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
