package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// Asset is an image or a file that a run made.
type Asset struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// URL is signed, so it needs no key. It works until ExpiresAt, and Client.Asset gives a new one.
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
	MimeType  string    `json:"mime_type"`
	Size      int64     `json:"size"`
	// CreatedAt is given by Client.Asset and ListAssets.
	CreatedAt time.Time `json:"created_at"`
	// Content is set if the request asked for Inline.
	Content []byte `json:"content_b64"`
}

// Asset describes an image or a file, with a newly signed URL.
func (c *Client) Asset(ctx context.Context, id string) (*Asset, error) {
	return call[Asset](ctx, c, http.MethodGet, "/v1/assets/"+url.PathEscape(id), nil)
}

// DeleteAsset removes an image or a file.
func (c *Client) DeleteAsset(ctx context.Context, id string) error {
	return c.do(ctx, http.MethodDelete, "/v1/assets/"+url.PathEscape(id), nil)
}

// Download streams the image, file or report at a signed URL. It sends no key,
// since the URL may be on another host.
func (c *Client) Download(ctx context.Context, signedURL string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, signedURL, nil)
	if err != nil {
		return nil, fmt.Errorf("glovebox: %w", err)
	}
	resp, err := c.roundTrip(req)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}
