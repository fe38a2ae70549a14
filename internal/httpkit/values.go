package httpkit

import (
	"cmp"
	"encoding/json"
	"net/http"
	"reflect"
	"strings"

	"glovebox/internal/fault"
)

// A member of a list or an object can take two bytes in JSON and a hundred times
// that once it is decoded, so a body's size alone doesn't tell its cost.
const (
	valueBytes = 256
	// maxValues take less than the largest claim on the default budget.
	maxValues = 500_000
	// freeValues are too few to claim memory for.
	freeValues = 1000
)

func costOfValues(count int) int64 {
	if count <= freeValues {
		return 0
	}
	return valueBytes * int64(min(count, maxValues))
}

// AdmitJSON is for text from ReadBody that is about to be decoded into v. It refuses
// one with too many values, and otherwise fits the request's claim to them.
func AdmitJSON(r *http.Request, text []byte, v any) error {
	_, err := admitJSON(r, text, v)
	return err
}

// admitJSON also returns what the decoded values take beyond their text.
func admitJSON(r *http.Request, text []byte, v any) (int64, error) {
	if len(text) <= 2*freeValues { // most bodies
		return 0, nil
	}
	count := decodedValues(text, reflect.TypeOf(v))
	if count > maxValues {
		return 0, fault.TooLarge.Errorf("the JSON has more than %d values in its lists and objects, which is the limit: "+
			"send large data as a file, a frame, or a run's arguments or variables", maxValues)
	}
	return costOfValues(count), claim(r, bodyCopies*int64(len(text))+costOfValues(count))
}

// valueCounter counts the members of all lists and objects in JSON that is written to it piece by piece.
type valueCounter struct {
	count             int
	inString, escaped bool
}

func (c *valueCounter) Write(p []byte) (int, error) {
	for _, b := range p {
		switch {
		case c.escaped:
			c.escaped = false
		case b == '"':
			c.inString = !c.inString
		case c.inString:
			c.escaped = b == '\\'
		case b == ',' || b == '[' || b == '{':
			c.count++
		}
	}
	return len(p), nil
}

// decodedValues counts the members that decoding into t makes Go values of, and stops past
// maxValues. Those in a json.RawMessage, or in a field that t lacks, cost only their text.
func decodedValues(text []byte, t reflect.Type) (count int) {
	var (
		open     []reflect.Type // of the lists and objects that are being decoded
		skipping int            // how many more are open inside those, and are not
		quoted   []byte         // the latest string
		fields   = fieldTypes{}
	)
	for i := 0; i < len(text) && count <= maxValues; i++ {
		switch b := text[i]; {
		case b == '"':
			end := closingQuote(text, i)
			quoted, i = text[i:min(end+1, len(text))], end
		case b == '[' || b == '{':
			for t != nil && t.Kind() == reflect.Pointer {
				t = t.Elem()
			}
			if skipping > 0 || t == nil || t == reflect.TypeFor[json.RawMessage]() {
				skipping++
			} else {
				open, t, count = append(open, t), memberType(t), count+1
			}
		case skipping > 0:
			if b == ']' || b == '}' {
				skipping--
			}
		case len(open) == 0:
		case b == ']' || b == '}':
			open = open[:len(open)-1]
		case b == ',':
			t, count = memberType(open[len(open)-1]), count+1
		case b == ':' && open[len(open)-1].Kind() == reflect.Struct:
			t, quoted = fields.find(open[len(open)-1], quoted), nil
		}
	}
	return count
}

func memberType(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		return t.Elem()
	}
	return reflect.TypeFor[any]()
}

// fieldTypes remembers the fields of structs, under their names in JSON.
type fieldTypes map[reflect.Type][]reflect.StructField

// find matches a key as the decoder does, whatever its case and escapes. It returns nil for an unknown one.
func (known fieldTypes) find(t reflect.Type, quoted []byte) reflect.Type {
	var key string
	if json.Unmarshal(quoted, &key) != nil {
		return nil
	}
	if known[t] == nil {
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			field.Name = cmp.Or(name, field.Name)
			known[t] = append(known[t], field)
		}
	}
	for _, field := range known[t] {
		if !field.Anonymous && field.IsExported() && strings.EqualFold(field.Name, key) {
			return field.Type
		}
	}
	return nil
}
