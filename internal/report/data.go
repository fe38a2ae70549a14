package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"glovebox/internal/store"
)

// maxSafeInteger is the largest that a JavaScript number tells from its neighbours.
const maxSafeInteger = "9007199254740991"

// quoteLongIntegers turns the integers in JSON that JavaScript would round into text. It goes
// by each value and not by the column, so that an id is the same in every frame that has it.
func quoteLongIntegers(encoded []byte) []byte {
	var quoted []byte
	copied := 0
	for at := 0; at < len(encoded); at++ {
		switch c := encoded[at]; {
		case c == '"':
			for at++; at < len(encoded) && encoded[at] != '"'; at++ {
				if encoded[at] == '\\' {
					at++
				}
			}
		case c == '-' || '0' <= c && c <= '9':
			length := bytes.IndexAny(encoded[at:], ",]}")
			if length < 0 {
				length = len(encoded) - at
			}
			if number := encoded[at : at+length]; isLongInteger(number) {
				quoted = fmt.Appendf(append(quoted, encoded[copied:at]...), `"%s"`, number)
				copied = at + length
			}
			at += length
		}
	}
	if quoted == nil {
		return encoded
	}
	return append(quoted, encoded[copied:]...)
}

func isLongInteger(number []byte) bool {
	digits := bytes.TrimPrefix(number, []byte("-"))
	long := len(digits) > len(maxSafeInteger) || len(digits) == len(maxSafeInteger) && string(digits) > maxSafeInteger
	return long && !bytes.ContainsAny(digits, ".eE")
}

// table is a frame as a report holds it. The server looks no further into Data than where each column ends.
type table struct {
	Rows    int64             `json:"rows"`
	Columns []store.Column    `json:"columns"`
	Data    []json.RawMessage `json:"data"`
}

// keepColumns returns a frame with only the named columns.
func keepColumns(encoded []byte, names []string) (table, error) {
	var whole table
	if err := json.Unmarshal(encoded, &whole); err != nil {
		return table{}, fmt.Errorf("reading an exported frame: %w", err)
	}
	kept := table{Rows: whole.Rows, Columns: []store.Column{}, Data: []json.RawMessage{}}
	for i, column := range whole.Columns[:min(len(whole.Columns), len(whole.Data))] {
		if slices.Contains(names, column.Name) {
			kept.Columns, kept.Data = append(kept.Columns, column), append(kept.Data, whole.Data[i])
		}
	}
	return kept, nil
}
