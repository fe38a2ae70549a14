package httpkit

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"unicode/utf8"

	"glovebox/internal/budget"
	"glovebox/internal/fault"
)

const jsonType = "application/json"

// ReadJSON decodes the body into v, and refuses fields that v lacks. An empty
// body leaves v as it is. Numbers in an `any` are json.Numbers, so that large
// integers stay exact.
func ReadJSON(r *http.Request, v any) error { return readJSON(r, v, true) }

// ReadLooseJSON is ReadJSON for protocols whose clients may send more fields.
func ReadLooseJSON(r *http.Request, v any) error { return readJSON(r, v, false) }

func readJSON(r *http.Request, v any, strict bool) error {
	if r.ContentLength == 0 {
		return nil
	}
	// A web page can send any other type without the browser's asking first.
	if mediaType := MediaType(r); mediaType != jsonType && !strings.HasSuffix(mediaType, "+json") {
		return Refuse(http.StatusUnsupportedMediaType, "the Content-Type must be %s, and is %.80q", jsonType, mediaType)
	}
	body, err := ReadBody(r)
	if err != nil {
		return err
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	if !utf8.Valid(body) {
		return fault.Invalid.Errorf("the body is not valid JSON: it is not UTF-8")
	}
	if limit := LimitsOf(r.Context()).JSONDepth; deeperThan(body, limit) {
		return fault.Invalid.Errorf("the JSON is nested past the depth limit of %d (limits.json_depth)", limit)
	}
	values, err := admitJSON(r, body, v)
	if err != nil {
		return err
	}
	// The claim shrinks to what is decoded, since the other copies are garbage by then.
	defer func(size int64) { _ = budget.Hold(r.Context(), size) }(int64(len(body)) + values) // a smaller claim never waits
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if strict {
		decoder.DisallowUnknownFields()
	}
	if err := decoder.Decode(v); err != nil && !errors.Is(err, io.EOF) {
		return explain(err)
	}
	if end := decoder.InputOffset(); len(bytes.TrimSpace(body[end:])) > 0 {
		return fault.Invalid.Errorf("the body is not valid JSON: more follows the value, at byte %d", end)
	}
	return nil
}

// deeperThan looks only at brackets, and leaps over strings, where the bulk is.
func deeperThan(text []byte, limit int) bool {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '{', '[':
			if depth++; depth > limit {
				return true
			}
		case '}', ']':
			depth--
		case '"':
			i = closingQuote(text, i)
		}
	}
	return false
}

func closingQuote(text []byte, at int) int {
	for {
		next := bytes.IndexByte(text[at+1:], '"')
		if next < 0 {
			return len(text)
		}
		at += 1 + next
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
	}
}

// explain rewords the decoder's errors, which speak of Go's types.
func explain(err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fault.Invalid.Errorf("the body is not valid JSON: %w, at byte %d", syntax, syntax.Offset)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.Invalid.Errorf("the body is not valid JSON: it ends too soon")
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := "the JSON body"
		if mismatch.Field != "" {
			field = mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:]
		}
		return fault.Invalid.Errorf("%s: expected %s, found %.40s", field, jsonKind(mismatch.Type), mismatch.Value)
	}
	return fault.Invalid.Errorf("%.200s", strings.TrimPrefix(err.Error(), "json: "))
}

func jsonKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice, reflect.Array:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Float32, reflect.Float64:
		return "a number"
	default:
		return "an integer"
	}
}
