package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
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
	maxReplyBytes = 16 << 20
	firstWait     = 500 * time.Millisecond
	longestWait   = time.Minute
)

// ErrContextFull means that the conversation no longer fits the model.
var ErrContextFull = errors.New("the conversation is too long for the model")

// refusal is a reply that holds no message.
type refusal struct {
	status     int
	message    string
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("the model's server answered %d: %.400s", r.status, r.message)
	switch {
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden:
		return text + "; check the key that llm.api_key_env names"
	case r.status == http.StatusNotFound, r.status == http.StatusOK:
		return text + "; check llm.model, and llm.base_url, which usually ends in /v1"
	case r.mentions("does not support tools", "enable-auto-tool-choice", "requires --jinja"):
		return text + "; enable tool calling on that server, or set llm.text_tools"
	}
	return text
}

// Is goes by the wording, because servers agree on no code for this.
func (r *refusal) Is(target error) bool {
	return target == ErrContextFull && r.status != http.StatusTooManyRequests &&
		r.mentions("context length", "context size", "context window", "prompt is too long")
}

func (r *refusal) mentions(phrases ...string) bool {
	for _, phrase := range phrases {
		if strings.Contains(strings.ToLower(r.message), phrase) {
			return true
		}
	}
	return false
}

func (c *Client) post(ctx context.Context, body []byte) ([]byte, error) {
	endpoint, err := url.JoinPath(c.options.BaseURL, "chat/completions")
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
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes))
	if err != nil {
		return nil, unreachable(err)
	}
	if resp.StatusCode != http.StatusOK {
		return nil, &refusal{resp.StatusCode, c.complaint(data), retryAfter(resp.Header.Get("Retry-After"))}
	}
	return data, nil
}

// unreachable leaves out the URL, which can hold a secret.
func unreachable(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	return fmt.Errorf("the model's server at llm.base_url can't be reached: %w", err)
}

// complaint finds the text of an error. Callers see it, so it never quotes the key.
func (c *Client) complaint(body []byte) string {
	var nested struct{ Error struct{ Message string } }
	var flat struct{ Error, Message string }
	// Whichever shape doesn't fit stays empty.
	_, _ = json.Unmarshal(body, &nested), json.Unmarshal(body, &flat)
	text := cmp.Or(nested.Error.Message, flat.Error, flat.Message, string(bytes.TrimSpace(body)), "nothing")
	if c.options.APIKey != "" {
		text = strings.ReplaceAll(text, c.options.APIKey, "[key]")
	}
	return text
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
	if errors.Is(err, ErrContextFull) || refused.retryAfter > longestWait {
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
