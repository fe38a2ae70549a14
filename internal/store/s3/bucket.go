// Package s3 keeps a store's objects in an S3-compatible bucket, so that any
// replica can serve them and they outlive a machine.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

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
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: identity, Secure: endpoint.Scheme == "https", Region: o.Region, MaxRetries: maxAttempts,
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
		if err := b.upload(ctx, file, minio.PutObjectOptions{}); err != nil {
			return explain(err)
		}
	}
	return nil
}

// PutOnce implements store.Backend, with a conditional write.
func (b *Bucket) PutOnce(ctx context.Context, file store.Upload) error {
	var options minio.PutObjectOptions
	options.SetMatchETagExcept("*")
	err := b.upload(ctx, file, options)
	// A conflict means that another write of the key is under way, and may yet fail.
	for try := 1; try < maxAttempts && status(err) == http.StatusConflict; try++ {
		err = b.upload(ctx, file, options)
	}
	switch status(err) {
	case http.StatusPreconditionFailed:
		return nil
	case http.StatusNotImplemented: // some servers refuse the condition, where others ignore it
		return b.Put(ctx, file)
	}
	return explain(err)
}

func (b *Bucket) upload(ctx context.Context, file store.Upload, options minio.PutObjectOptions) error {
	options.ContentType = "application/octet-stream"
	_, err := b.client.FPutObject(ctx, b.name, b.prefix+file.Key, file.Path, options)
	return err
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

// DeleteAll implements store.Backend.
func (b *Bucket) DeleteAll(ctx context.Context, prefix string) error {
	var walkErr error
	doomed := make(chan minio.ObjectInfo)
	go func() {
		defer close(doomed)
		walkErr = b.Walk(ctx, prefix, func(e store.Entry) error {
			doomed <- minio.ObjectInfo{Key: b.prefix + e.Key}
			return nil
		})
	}()
	var err error
	for failure := range b.client.RemoveObjects(ctx, b.name, doomed, minio.RemoveObjectsOptions{}) {
		err = explain(failure.Err)
	}
	for range doomed { //nolint:revive // lets the walk end if the removal gave up
	}
	return errors.Join(walkErr, err, ctx.Err())
}

// Walk implements store.Backend.
func (b *Bucket) Walk(ctx context.Context, prefix string, visit func(store.Entry) error) error {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + prefix, Recursive: true}) {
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

func status(err error) int { return minio.ToErrorResponse(err).StatusCode }

// explain gives an error the kind that callers know it by.
func explain(err error) error {
	switch code := minio.ToErrorResponse(err).Code; {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case code == minio.NoSuchKey:
		return fs.ErrNotExist
	case status(err) == http.StatusInsufficientStorage || strings.Contains(code, "QuotaExceeded"):
		return fault.StorageFull.Errorf("the object storage is full, so this was not stored: %w", err)
	}
	return fault.Unavailable.Errorf("the object storage failed: %w", err)
}
