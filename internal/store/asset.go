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
	Expires  time.Time `json:"expires_at" doc:"Of the URL."`
}

type assetHeader struct {
	Name     string `json:"name"`
	MimeType string `json:"mime_type"`
	// Replaceable marks an asset whose companions can make it expire, such as a version of a session's file.
	Replaceable bool `json:"replaceable,omitempty"`
}

// PutAsset stores all of r under c's scope, until it is deleted.
func (s *Store) PutAsset(ctx context.Context, c Caller, name, mimeType string, r io.Reader) (Asset, error) {
	return s.putAsset(ctx, c, NewID(assetKind.idPrefix), assetHeader{Name: name, MimeType: mimeType}, r)
}

// AssetIDFor derives an asset's id from a label, for a protocol whose ids have a form of their
// own. The label must be as hard to guess as an id, and never be used for a second asset.
func AssetIDFor(label string) string { return assetKind.idPrefix + digest(label, idLength) }

// PutAssetAs is PutAsset under the id that AssetIDFor gives the label, for a client that leaves
// its files to expire. This one does after lifetime, unless the options set one for all assets.
func (s *Store) PutAssetAs(ctx context.Context, c Caller, label, name, mimeType string, lifetime time.Duration, r io.Reader) error {
	id, asset := AssetIDFor(label), assetHeader{Name: name, MimeType: mimeType, Replaceable: s.options.AssetLifetime == 0}
	// The mark goes first: the sweep removes one that has no asset, but an asset without one would stay.
	if asset.Replaceable {
		if err := s.advanceTime(ctx, assetKind.key(c.Owner, id)+replacedSuffix, s.now().Add(lifetime)); err != nil {
			return err
		}
	}
	_, err := s.putAsset(ctx, c, id, asset, r)
	return err
}

func (s *Store) putAsset(ctx context.Context, c Caller, id string, asset assetHeader, body io.Reader) (Asset, error) {
	h := s.newHeader(assetKind, c.Owner, c.Scope)
	h.ID, h.Asset = id, &asset
	if s.options.AssetLifetime > 0 {
		h.Expires = h.Created.Add(s.options.AssetLifetime)
	}
	r, err := s.put(ctx, h, body)
	if err != nil {
		return Asset{}, err
	}
	return s.describeAsset(ctx, r), nil
}

// Asset describes an asset, with a newly signed URL.
func (s *Store) Asset(ctx context.Context, c Caller, id string) (Asset, error) {
	r, err := s.get(ctx, c, assetKind, id)
	if err != nil {
		return Asset{}, err
	}
	return s.describeAsset(ctx, r), nil
}

// Assets is Frames for assets.
func (s *Store) Assets(ctx context.Context, c Caller, page Page, visit func(Asset) error) (string, error) {
	return s.list(ctx, c, assetKind, page, func(r *record) error { return visit(s.describeAsset(ctx, r)) })
}

// OpenAsset opens an asset's bytes. That is not a fetch: whoever gets them this way
// has a copy, and doesn't rely on the URL.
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
	asset := Asset{ID: r.ID, Name: r.Asset.Name, MimeType: r.Asset.MimeType, Size: r.bodySize, Created: r.Created}
	asset.URL, asset.Expires = s.signedURL(ctx, r, r.Asset.Name)
	return asset
}
