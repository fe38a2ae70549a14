package api

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"strconv"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

var pageParameters = map[string]string{
	"limit":  "At most this many. Without it, the reply has them all.",
	"cursor": "The next_cursor of the page before.",
}

// Continuation ends each list.
type Continuation struct {
	NextCursor *string `json:"next_cursor" doc:"Pass it as cursor for the next page. Null on the last."`
}

// lister visits a page of what a caller has, and returns the next page's cursor.
type lister[T any] func(ctx context.Context, c store.Caller, page store.Page, visit func(T) error) (string, error)

func parsePage(r *http.Request) (page store.Page, err error) {
	query, err := parseQuery(r, pageParameters)
	if err != nil {
		return page, err
	}
	page.Cursor = query.Get("cursor")
	if query.Has("limit") {
		if page.Limit, err = strconv.Atoi(query.Get("limit")); err != nil || page.Limit <= 0 {
			return page, fault.Invalid.Errorf("limit must be a positive integer")
		}
	}
	return page, nil
}

// listBufferBytes is how much of a list is made before any is sent. A failure
// within it is a problem, and a later one breaks the connection.
const listBufferBytes = 64 << 10

// writeList sends {name: [...], next_cursor} as the items are read, so that a long list takes no more memory than a short one.
func writeList[T any](w http.ResponseWriter, r *http.Request, name string, list lister[T]) error {
	page, err := parsePage(r)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	out := bufio.NewWriterSize(w, listBufferBytes) // it keeps its first error for the next Encode or Flush
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)

	_, _ = out.WriteString(`{"` + name + `":[`)
	separator := ""
	next, err := list(r.Context(), callerOf(r), page, func(item T) error {
		_, _ = out.WriteString(separator)
		separator = ","
		return encoder.Encode(item)
	})
	if err != nil {
		return err
	}
	cursor := "null"
	if next != "" {
		cursor = strconv.Quote(next)
	}
	_, _ = out.WriteString(`],"next_cursor":` + cursor + "}\n")
	return out.Flush()
}
