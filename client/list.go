package client

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
)

// Page chooses a part of a list. The zero Page is all of it.
type Page struct {
	Limit int
	// Cursor is the NextCursor of the page before.
	Cursor string
}

// List is a page of things, newest first.
type List[T any] struct {
	Items []T
	// NextCursor is empty on the last page.
	NextCursor string
}

// ListFrames lists the caller's frames.
func (c *Client) ListFrames(ctx context.Context, p Page) (*List[Frame], error) {
	return list[Frame](ctx, c, "/v1/frames", p)
}

// ListAssets lists the caller's images and files, with newly signed URLs.
func (c *Client) ListAssets(ctx context.Context, p Page) (*List[Asset], error) {
	return list[Asset](ctx, c, "/v1/assets", p)
}

// ListReports lists the caller's reports, with newly signed URLs and without their source.
func (c *Client) ListReports(ctx context.Context, p Page) (*List[Report], error) {
	return list[Report](ctx, c, "/v1/reports", p)
}

// ListSessions lists the caller's sessions. Unlike the rest, they come oldest first.
func (c *Client) ListSessions(ctx context.Context, p Page) (*List[SessionInfo], error) {
	return list[SessionInfo](ctx, c, "/v1/sessions", p)
}

func list[T any](ctx context.Context, c *Client, path string, p Page) (*List[T], error) {
	query := url.Values{}
	if p.Limit != 0 {
		query.Set("limit", strconv.Itoa(p.Limit))
	}
	if p.Cursor != "" {
		query.Set("cursor", p.Cursor)
	}
	reply, err := call[struct {
		Frames, Assets, Reports, Sessions, Workspaces []T    // each reply has one of these
		NextCursor                                    string `json:"next_cursor"`
	}](ctx, c, http.MethodGet, path+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	return &List[T]{Items: slices.Concat(reply.Frames, reply.Assets, reply.Reports, reply.Sessions, reply.Workspaces), NextCursor: reply.NextCursor}, nil
}
