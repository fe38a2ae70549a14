package llm

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	maxReplyBytes  = 16 << 20
	maxStreamBytes = 128 << 20 // each token comes wrapped in some 300 bytes
	firstWait      = 500 * time.Millisecond
	longestWait    = time.Minute
)

var errUnfinished = errors.New("the model's server broke off its reply")

// post returns a response whose status is 200.
func (c *Client) post(ctx context.Context, route string, body []byte) (*http.Response, error) {
	endpoint, err := url.JoinPath(c.options.BaseURL, route)
	if err != nil {
		return nil, unreachable(err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, unreachable(err)
	}
	req.Header.Set("Content-Type", "application/json")
	if c.options.APIKey != "" {
		req.Header.Set("Authorization", "Bearer "+c.options.APIKey)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, unreachable(err)
	}
	if resp.StatusCode == http.StatusOK {
		return resp, nil
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes)) // the status says enough without it
	refused := parseRefusal(resp.StatusCode, data)
	refused.retryAfter = retryAfter(resp.Header.Get("Retry-After"))
	return nil, refused
}

func isStream(resp *http.Response) bool {
	return strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream")
}

func readWhole(resp *http.Response, p protocol) error {
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes))
	if err != nil {
		return unreachable(err)
	}
	return p.readWhole(data)
}

// readStream hands p the data of each server-sent event. An event that the
// connection's end cuts short is dropped, and p then finds its reply unfinished.
func readStream(body io.Reader, p protocol, onText func(string)) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxReplyBytes)
	var data []byte
	shown := 0
	for lines.Scan() {
		if more, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			data = append(data, bytes.TrimSpace(more)...)
		}
		if len(lines.Bytes()) > 0 || len(data) == 0 {
			continue
		}
		if string(data) == "[DONE]" {
			return nil
		}
		if last, err := p.readEvent(data); last || err != nil {
			return err
		}
		data = nil
		if draft := p.draft(); onText != nil && len(draft) > shown {
			shown = len(draft)
			onText(visible(draft))
		}
	}
	return nil
}

// unreachable leaves out the URL, which can hold a secret.
func unreachable(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	return fmt.Errorf("the model's server at llm.base_url can't be reached: %w", err)
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil {
		return time.Duration(min(seconds, time.Hour.Seconds()) * float64(time.Second))
	}
	if when, err := http.ParseTime(header); err == nil {
		return time.Until(when)
	}
	return 0
}

// backoff says whether another attempt could succeed, and how long to wait first.
func backoff(err error, attempt int) (wait time.Duration, again bool) {
	wait = min(firstWait<<min(attempt, 10), longestWait)
	wait -= rand.N(wait / 4) //nolint:gosec // jitter, so that callers who failed together don't return together
	refused, ok := errors.AsType[*refusal](err)
	if !ok {
		// A server that is restarting is soon back. One that was never started should be said so soon.
		return wait, attempt < 2 || !errors.Is(err, syscall.ECONNREFUSED)
	}
	if errors.Is(err, ErrContextFull) || refused.outOfCredit() || refused.retryAfter > longestWait {
		return 0, false
	}
	switch refused.status {
	case http.StatusOK: // gateways report an upstream failure in the body
		return wait, attempt < 2
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
	default:
		if refused.status < http.StatusInternalServerError {
			return 0, false
		}
	}
	return max(wait, refused.retryAfter), true
}
