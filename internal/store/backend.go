package store

import (
	"context"
	"io"
	"time"
)

// Backend keeps immutable objects under slash-separated keys. It knows nothing
// of owners, formats or quotas, and other processes may use it at the same time.
type Backend interface {
	// Put stores local files durably. Each appears whole or not at all, and none
	// before those ahead of it. The files may be moved.
	Put(ctx context.Context, files ...Upload) error
	// PutOnce is Put, except that it leaves alone an object that already exists.
	PutOnce(ctx context.Context, file Upload) error
	// Open returns the object and its size, or an error that is fs.ErrNotExist.
	Open(ctx context.Context, key string) (io.ReadSeekCloser, int64, error)
	// Delete removes objects in order. One that is missing is no error.
	Delete(ctx context.Context, keys ...string) error
	// DeleteAll removes every object under a prefix, which ends in a slash.
	DeleteAll(ctx context.Context, prefix string) error
	// Walk visits every object under a prefix, which ends in a slash, in the order of their keys.
	Walk(ctx context.Context, prefix string, visit func(Entry) error) error
}

// Upload is a local file and the key to store it under.
type Upload struct {
	Key  string
	Path string
}

// Entry is an object in a listing.
type Entry struct {
	Key      string
	Size     int64
	Modified time.Time
}
