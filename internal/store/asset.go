package store

import (
	"context"
	"io"
	"time"
)

// Asset is an image or a file that a run made.
type Asset struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	MimeType string    `json:"mime_type"`
	Size     int64     `json:"size"`
	URL      string    `json:"url" doc:"Newly signed. It needs no key."`
	Created  time.Time `json:"created_at"`
	Expires  time.Time `json:"expires_at"`
}

type assetHeader struct {
	Name     string `json:"name"`
	MimeType string `json:"mime_type"`
}

// PutAsset stores all of r under c's scope, until it expires.
func (s *Store) PutAsset(ctx context.Context, c Caller, name, mimeType string, r io.Reader) (Asset, error) {
	h := s.newHeader(assetKind, c.Owner, c.Scope)
	h.Expires = h.Created.Add(s.options.AssetLifetime)
	h.Asset = &assetHeader{Name: name, MimeType: mimeType}
	size, err := s.put(ctx, assetKind, h, r)
	if err != nil {
		return Asset{}, err
	}
	return s.describeAsset(ctx, &record{header: h, bodySize: size}), nil
}

// Asset describes an asset, with a newly signed URL.
func (s *Store) Asset(ctx context.Context, c Caller, id string) (Asset, error) {
	r, err := s.get(ctx, c, assetKind, id)
	if err != nil {
		return Asset{}, err
	}
	return s.describeAsset(ctx, r), nil
}

// Assets lists the assets that c reaches, newest first.
func (s *Store) Assets(ctx context.Context, c Caller) ([]Asset, error) {
	return list(ctx, s, c, assetKind, func(r *record) Asset { return s.describeAsset(ctx, r) })
}

// OpenAsset opens an asset's bytes.
func (s *Store) OpenAsset(ctx context.Context, c Caller, id string) (*Content, error) {
	r, err := s.open(ctx, c, assetKind, id)
	if err != nil {
		return nil, err
	}
	return r.content()
}

// DeleteAsset removes an asset. Its URLs stop working.
func (s *Store) DeleteAsset(ctx context.Context, c Caller, id string) error {
	return s.remove(ctx, c, assetKind, id)
}

func (s *Store) describeAsset(ctx context.Context, r *record) Asset {
	return Asset{
		ID: r.ID, Name: r.Asset.Name, MimeType: r.Asset.MimeType, Size: r.bodySize,
		URL: s.signedURL(ctx, r.header, r.Asset.Name), Created: r.Created, Expires: r.Expires,
	}
}
