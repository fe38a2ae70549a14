package s3

import (
	"context"
	"errors"
	"io"

	"github.com/minio/minio-go/v7"

	"glovebox/internal/store"
)

// Open implements store.Backend. Reading an object from its start takes one request.
func (b *Bucket) Open(ctx context.Context, key string) (io.ReadSeekCloser, int64, error) {
	get := func(from int64) (io.ReadCloser, int64, error) {
		var options minio.GetObjectOptions
		if from > 0 {
			if err := options.SetRange(from, 0); err != nil {
				return nil, 0, err
			}
		}
		body, info, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+key, options)
		return body, info.Size, explain(err)
	}
	body, size, err := get(0)
	if err != nil {
		return nil, 0, err
	}
	return &object{get: get, size: size, body: body}, size, nil
}

// Read implements store.Backend.
func (b *Bucket) Read(ctx context.Context, key string) ([]byte, store.Version, error) {
	body, info, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+key, minio.GetObjectOptions{})
	if err != nil {
		return nil, store.Absent, explain(err)
	}
	defer body.Close()
	content, err := io.ReadAll(body)
	return content, store.Version(info.ETag), explain(err)
}

// Stat implements store.Backend.
func (b *Bucket) Stat(ctx context.Context, key string) (int64, error) {
	info, err := b.client.StatObject(ctx, b.name, b.prefix+key, minio.StatObjectOptions{})
	return info.Size, explain(err)
}

// object seeks for free, and asks for a range only when a read is not where the last one ended.
type object struct {
	get      func(from int64) (io.ReadCloser, int64, error)
	size     int64
	position int64

	body   io.ReadCloser
	bodyAt int64
}

func (o *object) Read(p []byte) (int, error) {
	if o.position >= o.size {
		return 0, io.EOF
	}
	if o.bodyAt != o.position {
		body, _, err := o.get(o.position)
		if err != nil {
			return 0, err
		}
		o.body.Close()
		o.body, o.bodyAt = body, o.position
	}
	n, err := o.body.Read(p)
	o.position += int64(n)
	o.bodyAt = o.position
	if err != nil && !errors.Is(err, io.EOF) {
		err = explain(err)
	}
	return n, err
}

func (o *object) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += o.position
	case io.SeekEnd:
		offset += o.size
	}
	if offset < 0 {
		return 0, errors.New("seek to before the start of the object")
	}
	o.position = offset
	return offset, nil
}

func (o *object) Close() error { return o.body.Close() }
