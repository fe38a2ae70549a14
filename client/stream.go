package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// event is one server-sent event.
type event struct {
	name string
	data []byte
}

// stream makes a request and passes each event to handle, up to one whose name is
// among last, which it decodes.
func stream[T any](ctx context.Context, c *Client, method, path string, body any, handle func(event) error, last ...string) (*T, error) {
	resp, err := c.send(ctx, method, path, body, "text/event-stream")
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	events := bufio.NewReader(resp.Body)
	for {
		next, err := readEvent(events)
		if err != nil {
			return nil, fmt.Errorf("glovebox: read the events of %s: %w", path, err)
		}
		switch {
		case slices.Contains(last, next.name):
			finish(resp)
			return decodeEvent[T](next)
		case next.name == "error":
			problem, err := decodeEvent[Problem](next)
			if err != nil {
				return nil, err
			}
			return nil, problem
		}
		if err := handle(next); err != nil {
			return nil, err
		}
	}
}

func decodeEvent[T any](e event) (*T, error) {
	value := new(T)
	if err := json.Unmarshal(e.data, value); err != nil {
		return nil, fmt.Errorf("glovebox: read the %s event: %w", e.name, err)
	}
	return value, nil
}

// readEvent skips comments, which keep a quiet stream alive. A stream always
// ends with its result, so the end of input is unexpected.
func readEvent(r *bufio.Reader) (event, error) {
	var e event
	for {
		line, err := r.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return event{}, err
		}
		line = bytes.TrimRight(line, "\r\n")
		if len(line) == 0 && e.data != nil {
			return e, nil
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch string(field) {
		case "event":
			e.name = string(bytes.TrimSpace(value))
		case "data":
			e.data = append(append(e.data, value...), '\n')
		}
	}
}
