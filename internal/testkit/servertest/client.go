package servertest

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"glovebox/internal/httpkit"
)

// patience is generous, because the first request may wait for an install.
const patience = 10 * time.Minute

// Client makes requests, and fails the test if one gets no reply.
type Client struct {
	URL    string
	Header http.Header
}

// With returns a client that also sends a header. "Host" works too.
func (c Client) With(name, value string) Client {
	header := http.Header{}
	maps.Copy(header, c.Header)
	header.Set(name, value)
	return Client{URL: c.URL, Header: header}
}

// As returns a client with a key and a tenant, either of which may be empty.
func (c Client) As(key, tenant string) Client {
	if key != "" {
		c = c.With("Authorization", "Bearer "+key)
	}
	return c.With(httpkit.TenantHeader, tenant)
}

// Get is Do with GET.
func (c Client) Get(tb testing.TB, path string) Reply {
	tb.Helper()
	return c.Do(tb, http.MethodGet, path, nil)
}

// Post is Do with POST.
func (c Client) Post(tb testing.TB, path string, body any) Reply {
	tb.Helper()
	return c.Do(tb, http.MethodPost, path, body)
}

// Do sends a request to a path or a whole URL, and reads the reply. A body that
// is a string, bytes or a reader goes as it is, and any other as JSON.
func (c Client) Do(tb testing.TB, method, path string, body any) Reply {
	tb.Helper()
	response := c.Open(tb, method, path, body)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		tb.Fatalf("%s %s: %v", method, path, err)
	}
	return Reply{Status: response.StatusCode, Header: response.Header, Body: content}
}

// Open is Do, but leaves the reply's body to be read and closed.
func (c Client) Open(tb testing.TB, method, path string, body any) *http.Response {
	tb.Helper()
	if strings.HasPrefix(path, "/") {
		path = c.URL + path
	}
	request, err := http.NewRequestWithContext(tb.Context(), method, path, reader(tb, body))
	if err != nil {
		tb.Fatal(err)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(request.Header, c.Header)
	if host := c.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		tb.Fatalf("%s %s: %v", method, path, err)
	}
	return response
}

func reader(tb testing.TB, body any) io.Reader {
	tb.Helper()
	switch body := body.(type) {
	case nil:
		return nil
	case string:
		return strings.NewReader(body)
	case []byte:
		return bytes.NewReader(body)
	case io.Reader:
		return body
	}
	text, err := json.Marshal(body)
	if err != nil {
		tb.Fatal(err)
	}
	return bytes.NewReader(text)
}

// Reply is a whole HTTP response.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Want fails the test unless the reply has that status, and holds each text.
func (r Reply) Want(tb testing.TB, status int, texts ...string) Reply {
	tb.Helper()
	if r.Status != status {
		tb.Fatalf("the status is %d, want %d: %.2000s", r.Status, status, r.Body)
	}
	for _, text := range texts {
		if !bytes.Contains(r.Body, []byte(text)) {
			tb.Fatalf("the reply lacks %q: %.2000s", text, r.Body)
		}
	}
	return r
}

// Decode reads the body as JSON.
func (r Reply) Decode(tb testing.TB, v any) {
	tb.Helper()
	if err := json.Unmarshal(r.Body, v); err != nil {
		tb.Fatalf("%v: %.2000s", err, r.Body)
	}
}

// Eventually waits for something that happens in the background.
func Eventually(tb testing.TB, what string, happened func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}
