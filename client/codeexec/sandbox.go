package codeexec

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

const defaultPort = "9385"

// request is the body of POST /run. As bytes, the code is sent in base64.
type request struct {
	Code      []byte         `json:"code_b64"`
	Language  Language       `json:"language"`
	Arguments map[string]any `json:"arguments"`
}

type reply struct {
	Status string `json:"status"`
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	Detail string `json:"detail"`
	Logs   string `json:"logs"`
	Result struct {
		Value any `json:"value"`
	} `json:"result"`
}

// value returns what main returned or, if that was nothing, what it printed.
func (r *reply) value() (any, error) {
	if r.Status != "success" {
		return nil, errors.New(strings.TrimSpace(cmp.Or(r.Stderr, r.Detail, r.Status, "the sandbox's reply is empty")))
	}
	// JSON has no tuples, but stdout has the same value as a Python literal.
	if items, ok := r.Result.Value.([]any); ok && strings.HasPrefix(r.Stdout, "(") {
		return tuple(items), nil
	}
	if r.Result.Value == nil && r.Logs != "" {
		return r.Logs, nil
	}
	return r.Result.Value, nil
}

func (c *Component) execute(ctx context.Context, body request) (any, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, fmt.Errorf("encode the arguments: %w", err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint(), bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("check SANDBOX_HOST: %w", err)
	}
	req.Header.Set("Content-Type", "application/json")
	if key := cmp.Or(c.APIKey, os.Getenv("GLOVEBOX_API_KEY")); key != "" {
		req.Header.Set("Authorization", "Bearer "+key)
	}

	start := time.Now()
	answer, err := c.exchange(req)
	cmp.Or(c.Logger, slog.Default()).DebugContext(ctx, "called the sandbox", "url", req.URL.Redacted(),
		"language", body.Language, "elapsed", time.Since(start), "status", answer.Status, "error", err)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return answer.value()
}

func (c *Component) exchange(req *http.Request) (reply, error) {
	resp, err := cmp.Or(c.HTTPClient, http.DefaultClient).Do(req)
	if err != nil {
		return reply{}, fmt.Errorf("reach the sandbox: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(resp.Body, 4<<10))
		return reply{}, fmt.Errorf("the sandbox answered %s: %s", resp.Status, bytes.TrimSpace(text))
	}
	var answer reply
	decoder := json.NewDecoder(resp.Body)
	decoder.UseNumber()
	if err := decoder.Decode(&answer); err != nil {
		return reply{}, fmt.Errorf("read the sandbox's reply: %w", err)
	}
	return answer, nil
}

func (c *Component) endpoint() string {
	host := cmp.Or(c.Host, os.Getenv("SANDBOX_HOST"), "127.0.0.1")
	if strings.Contains(host, "://") {
		return strings.TrimRight(host, "/") + "/run"
	}
	if _, _, err := net.SplitHostPort(host); err != nil {
		host = net.JoinHostPort(strings.Trim(host, "[]"), defaultPort)
	}
	return "http://" + host + "/run"
}
