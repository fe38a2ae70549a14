package store

import (
	"context"
	"errors"
	"io"
	"time"
)

// Backend keeps objects under slash-separated keys. It knows nothing of owners,
// formats or quotas, and other processes may use it at the same time. For an
// object that is missing, Open, Stat and Read return an error that is fs.ErrNotExist.
type Backend interface {
	// Put stores local files durably. Each appears whole or not at all, and none
	// before those ahead of it. The files may be moved.
	Put(ctx context.Context, files ...Upload) error
	// Open returns the object and its size.
	Open(ctx context.Context, key string) (io.ReadSeekCloser, int64, error)
	// Stat returns the object's size.
	Stat(ctx context.Context, key string) (int64, error)

	// Read returns all of a small object, and its version.
	Read(ctx context.Context, key string) ([]byte, Version, error)
	// Replace is Put on the condition that the object is at the expected version,
	// or for Absent that there is none. Of several callers that expect the same
	// version one succeeds, and the rest get ErrChanged. A server that refuses
	// conditions gives errors.ErrUnsupported.
	Replace(ctx context.Context, file Upload, expected Version) (Version, error)

	// Delete removes objects in order. One that is missing is no error.
	Delete(ctx context.Context, keys ...string) error
	// DeleteAll removes every object under a prefix, which ends in a slash.
	DeleteAll(ctx context.Context, prefix string) error
	// Walk visits the objects under a prefix, which ends in a slash, in the order
	// of their keys. It begins past the key after, which may be empty or name a
	// missing object, but not a directory.
	Walk(ctx context.Context, prefix, after string, visit func(Entry) error) error
}

// Version identifies an object's content. The same bytes may have the same
// version again, so a lease should hold a counter or a time.
type Version string

// Absent is the version of an object that doesn't exist.
const Absent Version = ""

// ErrChanged says that an object is not at the expected version. If a reply was
// lost and the request repeated, the change may be the caller's own: read it again.
var ErrChanged = errors.New("the object has changed")

// Upload is a local file and the key to store it under.
type Upload struct {
	Key  string
	Path string // for Put, none makes an empty object
}

// Entry is an object in a listing.
type Entry struct {
	Key      string
	Size     int64
	Modified time.Time
}
