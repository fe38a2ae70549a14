// Package s3 keeps a store's objects in an S3-compatible bucket, so that any
// replica can serve them and they outlive a machine.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// Options say where the bucket is, and how to sign in.
type Options struct {
	Endpoint string // such as https://s3.eu-west-1.amazonaws.com
	Bucket   string
	Prefix   string // of every key, for a bucket that is shared
	Region   string // empty asks the server

	AccessKey    string
	SecretKey    string
	SessionToken string
	// UseRole takes credentials from the pod's or the machine's role in place of keys.
	UseRole bool

	// StallTimeout is how long a request may make no progress. Zero is the default.
	StallTimeout time.Duration
}

// Bucket is a store.Backend.
type Bucket struct {
	client *minio.Client
	name   string
	prefix string
}

// maxAttempts keeps a caller from waiting long on a server that is down.
const maxAttempts = 4

// New checks the options. It sends nothing: store.Open is the first to.
func New(o Options) (*Bucket, error) {
	endpoint, err := url.Parse(o.Endpoint)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "" ||
		strings.Trim(endpoint.Path, "/") != "" || endpoint.User != nil {
		return nil, errors.New("the S3 endpoint must be a URL with no path or password, such as https://s3.eu-west-1.amazonaws.com")
	}
	if o.Bucket == "" {
		return nil, errors.New("the S3 bucket has no name")
	}
	identity := credentials.NewStaticV4(o.AccessKey, o.SecretKey, o.SessionToken)
	if o.UseRole {
		identity = credentials.NewIAM("")
	} else if o.AccessKey == "" || o.SecretKey == "" {
		return nil, errors.New("S3 needs an access key and a secret key, or else a role")
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: identity, Secure: secure, Region: o.Region, MaxRetries: maxAttempts,
		Transport: &stallGuard{next: transport, timeout: cmp.Or(o.StallTimeout, DefaultStallTimeout)},
	})
	if err != nil {
		return nil, fmt.Errorf("the S3 endpoint: %w", err)
	}
	prefix := strings.Trim(o.Prefix, "/")
	if prefix != "" {
		prefix += "/"
	}
	return &Bucket{client: client, name: o.Bucket, prefix: prefix}, nil
}

func (b *Bucket) String() string {
	return fmt.Sprintf("the bucket %s/%s at %s", b.name, b.prefix, b.client.EndpointURL().Host)
}

// Put implements store.Backend.
func (b *Bucket) Put(ctx context.Context, files ...store.Upload) error {
	for _, file := range files {
		if _, err := b.upload(ctx, file, minio.PutObjectOptions{}); err != nil {
			return explain(err)
		}
	}
	return nil
}

// Replace implements store.Backend. A version is an ETag.
func (b *Bucket) Replace(ctx context.Context, file store.Upload, expected store.Version) (store.Version, error) {
	options := minio.PutObjectOptions{DisableMultipart: true}
	if expected == store.Absent {
		options.SetMatchETagExcept("*")
	} else {
		options.SetMatchETag(string(expected))
	}
	stored, err := b.upload(ctx, file, options)
	// A conflict means that another write of the key is under way, and may yet fail.
	for try := 1; try < maxAttempts && status(err) == http.StatusConflict; try++ {
		stored, err = b.upload(ctx, file, options)
	}
	switch {
	case status(err) == http.StatusPreconditionFailed || minio.ToErrorResponse(err).Code == minio.NoSuchKey:
		return store.Absent, store.ErrChanged
	case status(err) == http.StatusNotImplemented:
		return store.Absent, fault.Unavailable.Errorf("the object storage has no conditional writes: %w", errors.ErrUnsupported)
	}
	return store.Version(stored.ETag), explain(err)
}

func (b *Bucket) upload(ctx context.Context, file store.Upload, options minio.PutObjectOptions) (minio.UploadInfo, error) {
	options.ContentType = "application/octet-stream"
	if file.Path == "" {
		return b.client.PutObject(ctx, b.name, b.prefix+file.Key, strings.NewReader(""), 0, options)
	}
	return b.client.FPutObject(ctx, b.name, b.prefix+file.Key, file.Path, options)
}

// Delete implements store.Backend.
func (b *Bucket) Delete(ctx context.Context, keys ...string) error {
	for _, key := range keys {
		err := explain(b.client.RemoveObject(ctx, b.name, b.prefix+key, minio.RemoveObjectOptions{}))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// deleteBatch is few enough objects for a busy server to delete before it seems stalled.
const deleteBatch = 200

// DeleteAll implements store.Backend.
func (b *Bucket) DeleteAll(ctx context.Context, prefix string) error {
	var batch []minio.ObjectInfo
	flush := func() error {
		defer func() { batch = nil }()
		results, err := b.client.RemoveObjectsWithIter(ctx, b.name, slices.Values(batch), minio.RemoveObjectsOptions{})
		if err != nil {
			return explain(err)
		}
		for result := range results {
			err = cmp.Or(err, result.Err)
		}
		return cmp.Or(explain(err), ctx.Err())
	}
	err := b.Walk(ctx, prefix, "", func(e store.Entry) error {
		if batch = append(batch, minio.ObjectInfo{Key: b.prefix + e.Key}); len(batch) < deleteBatch {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// Walk implements store.Backend.
func (b *Bucket) Walk(ctx context.Context, prefix, after string, visit func(store.Entry) error) error {
	options := minio.ListObjectsOptions{Prefix: b.prefix + prefix, Recursive: true}
	if after != "" {
		options.StartAfter = b.prefix + after
	}
	for object := range b.client.ListObjectsIter(ctx, b.name, options) {
		if object.Err != nil {
			return explain(object.Err)
		}
		entry := store.Entry{Key: strings.TrimPrefix(object.Key, b.prefix), Size: object.Size, Modified: object.LastModified}
		if err := visit(entry); err != nil {
			return err
		}
	}
	return ctx.Err()
}
