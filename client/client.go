// Package client is the Go client of a Glovebox server. It needs only the
// standard library.
//
// A failure of the code is part of its [Execution]. A Go error means that the
// request was refused ([*Problem]) or that the server could not be reached.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
)

// DefaultURL is where `glovebox serve` listens unless told otherwise.
const DefaultURL = "http://127.0.0.1:9385"

// Options configure a Client. The zero value suits a local server.
type Options struct {
	// URL defaults to $GLOVEBOX_URL, then to DefaultURL.
	URL string
	// APIKey defaults to $GLOVEBOX_API_KEY.
	APIKey string
	// Tenant divides what one key owns among its customers.
	Tenant string
	// HTTPClient defaults to one with no timeout: calls end with their context.
	HTTPClient *http.Client
}

// Client calls one server as one owner. It is safe for concurrent use.
type Client struct {
	url, key, tenant string
	http             *http.Client
}

// New returns a client. It makes no request.
func New(o Options) *Client {
	return &Client{
		url:    strings.TrimRight(cmp.Or(o.URL, os.Getenv("GLOVEBOX_URL"), DefaultURL), "/"),
		key:    cmp.Or(o.APIKey, os.Getenv("GLOVEBOX_API_KEY")),
		tenant: o.Tenant,
		http:   cmp.Or(o.HTTPClient, newHTTPClient()),
	}
}

// newHTTPClient keeps enough connections alive for concurrent callers. The
// standard transport keeps two for each host.
func newHTTPClient() *http.Client {
	standard, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return http.DefaultClient
	}
	transport := standard.Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return &http.Client{Transport: transport}
}

// ForTenant returns a client for another tenant that shares c's connections.
func (c *Client) ForTenant(tenant string) *Client {
	other := *c
	other.tenant = tenant
	return &other
}

// DeleteTenant removes all that a tenant of this key owns.
func (c *Client) DeleteTenant(ctx context.Context, tenant string) error {
	return c.do(ctx, http.MethodDelete, "/v1/tenants/"+url.PathEscape(tenant), nil)
}

const (
	jsonType  = "application/json"
	bytesType = "application/octet-stream"
)

// send makes a request, with body as raw bytes if it is an io.Reader and
// otherwise as JSON. A reply that is no success becomes a *Problem.
func (c *Client) send(ctx context.Context, method, path string, body any, accept string) (*http.Response, error) {
	content, contentType, err := encode(body)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, method, c.url+path, content)
	if err != nil {
		return nil, fmt.Errorf("glovebox: %w", err)
	}
	req.Header.Set("Accept", accept)
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	if c.key != "" {
		req.Header.Set("Authorization", "Bearer "+c.key)
	}
	if c.tenant != "" {
		req.Header.Set("X-Glovebox-Tenant", c.tenant)
	}
	return c.roundTrip(req)
}

func (c *Client) roundTrip(req *http.Request) (*http.Response, error) {
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("glovebox: %w", err)
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		defer finish(resp)
		return nil, readProblem(resp)
	}
	return resp, nil
}

// jsonText is a body that is sent as JSON, unchecked.
type jsonText struct{ text io.Reader }

func encode(body any) (content io.Reader, contentType string, err error) {
	switch body := body.(type) {
	case nil:
		return nil, "", nil
	case jsonText:
		return body.text, jsonType, nil
	case io.ReadCloser:
		// net/http would close it, but it belongs to the caller.
		return io.NopCloser(body), bytesType, nil
	case io.Reader:
		return body, bytesType, nil
	}
	data, err := json.Marshal(body)
	if err != nil {
		return nil, "", fmt.Errorf("glovebox: encode the request: %w", err)
	}
	return bytes.NewReader(data), jsonType, nil
}

// finish reads what little is left of a reply, so that its connection is reused.
func finish(resp *http.Response) {
	_, _ = io.CopyN(io.Discard, resp.Body, 4<<10)
	_ = resp.Body.Close()
}

// do makes a request whose reply says nothing.
func (c *Client) do(ctx context.Context, method, path string, body any) error {
	resp, err := c.send(ctx, method, path, body, jsonType)
	if err == nil {
		finish(resp)
	}
	return err
}

// open returns the raw bytes at path.
func (c *Client) open(ctx context.Context, path string) (io.ReadCloser, error) {
	resp, err := c.send(ctx, http.MethodGet, path, nil, "*/*")
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

// call makes a request and decodes its reply.
func call[T any](ctx context.Context, c *Client, method, path string, body any) (*T, error) {
	resp, err := c.send(ctx, method, path, body, jsonType)
	if err != nil {
		return nil, err
	}
	defer finish(resp)
	reply := new(T)
	if err := json.NewDecoder(resp.Body).Decode(reply); err != nil {
		return nil, fmt.Errorf("glovebox: read the reply to %s %s: %w", method, path, err)
	}
	return reply, nil
}
