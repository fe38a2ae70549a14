package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"regexp"
	"strings"
	"syscall"

	"github.com/minio/minio-go/v7"

	"glovebox/internal/fault"
)

func status(err error) int { return minio.ToErrorResponse(err).StatusCode }

// explain gives an error the kind that callers know it by, and a text that they may see.
func explain(err error) error {
	switch code := minio.ToErrorResponse(err).Code; {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case code == minio.NoSuchKey:
		return fs.ErrNotExist
	case status(err) == http.StatusInsufficientStorage || strings.Contains(code, "QuotaExceeded"):
		return fault.StorageFull.Errorf("the object storage is full, so this was not stored: %s", reason(err))
	}
	return fault.Unavailable.Errorf("the object storage failed: %s", reason(err))
}

var errorCode = regexp.MustCompile(`^[A-Za-z]{1,64}$`)

// reason never repeats err's own text, which has the endpoint, the bucket and the key.
func reason(err error) string {
	if reply := minio.ToErrorResponse(err); reply.StatusCode != 0 {
		return strings.TrimSpace(fmt.Sprintf("it answered %d %s", reply.StatusCode, errorCode.FindString(reply.Code)))
	}
	if errors.Is(err, errStalled) || errors.Is(err, context.DeadlineExceeded) {
		return errStalled.Error()
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its name could not be resolved"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate is not trusted"
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return "it speaks HTTP, and the endpoint says HTTPS"
	}
	return "the request could not be signed or sent, or the reply was cut short"
}
