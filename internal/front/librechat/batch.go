package librechat

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// LibreChat finds a file by two ids of exactly 21 characters: its own, and that of the
// "storage session" of files that were stored together, which here is a batch. The ids say
// all that there is to know, so that nothing is stored but the files:
//
//	17 random characters, R for read-only or else W, and 3 digits
//
// In a batch's id the digits are its size, and in a file's they are its place from 0.
var idPattern = regexp.MustCompile(`^([\w-]{17}[RW])(\d{3})$`)

const (
	maxBatch = 999
	// storeCalls is how many calls to the store one request makes at once.
	storeCalls = 8
	// fileLifetime ends the files, which LibreChat seldom deletes. It keeps its own copies,
	// and uploads one again when ours is 23 hours old.
	fileLifetime = 48 * time.Hour
)

type batch struct {
	prefix string
	size   int
}

func newBatch(size int, readOnly bool) batch {
	random := make([]byte, 13)
	_, _ = rand.Read(random) // it never fails
	prefix := base64.RawURLEncoding.EncodeToString(random)[:17]
	if readOnly {
		return batch{prefix + "R", size}
	}
	return batch{prefix + "W", size}
}

func parseBatch(id string) (batch, error) {
	parts := idPattern.FindStringSubmatch(id)
	if parts == nil {
		return batch{}, notFound(id)
	}
	size, err := strconv.Atoi(parts[2])
	return batch{parts[1], size}, err
}

func (b batch) id() string { return b.fileID(b.size) }

func (b batch) fileID(place int) string { return fmt.Sprintf("%s%03d", b.prefix, place) }

func isReadOnly(fileID string) bool { return idPattern.MatchString(fileID) && fileID[17] == 'R' }

func notFound(id string) error {
	return fault.NotFound.Errorf("there is no file or session %.40q: it may have expired or been deleted", id)
}

// newFile is a file to store.
type newFile struct {
	name, mimeType string
	open           func(context.Context) (io.ReadCloser, error)
}

// put stores files as one batch, and returns each one's error.
func (h *handlers) put(ctx context.Context, c store.Caller, files []newFile, readOnly bool) (batch, []error) {
	b := newBatch(min(len(files), maxBatch), readOnly)
	return b, each(len(files), func(i int) error {
		if i >= maxBatch {
			return fault.TooLarge.Errorf("one request can store at most %d files", maxBatch)
		}
		content, err := files[i].open(ctx)
		if err != nil {
			return err
		}
		defer content.Close()
		return h.store.PutAssetAs(ctx, c, b.fileID(i), files[i].name, files[i].mimeType, fileLifetime, content)
	})
}

// each does n things, a few at a time, since each may wait for a bucket.
func each(n int, do func(i int) error) []error {
	errs := make([]error, n)
	var group errgroup.Group
	group.SetLimit(storeCalls)
	for i := range n {
		group.Go(func() error {
			errs[i] = do(i)
			return nil
		})
	}
	_ = group.Wait() // errs has them
	return errs
}
