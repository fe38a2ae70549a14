package ragflow

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// pythonLiteral spells a JSON value as Python source that can do nothing but
// build it. Numbers keep their digits and objects their order. If tuple is set,
// a list at the top is a tuple.
//
// Strings get single quotes, so the text is also JSON only where the two mean the same.
func pythonLiteral(value json.RawMessage, tuple bool) (string, error) {
	// This also bounds the depth, and so the recursion below.
	if !json.Valid(value) {
		return "", errors.New("the result is not JSON")
	}
	tokens := json.NewDecoder(bytes.NewReader(value))
	tokens.UseNumber()
	text, err := appendValue(make([]byte, 0, len(value)), tokens, tuple)
	return string(text), err
}

func appendValue(text []byte, tokens *json.Decoder, tuple bool) ([]byte, error) {
	token, err := tokens.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case json.Delim:
		switch {
		case token == '{':
			return appendItems(text, tokens, "{}")
		case tuple:
			return appendItems(text, tokens, "()")
		default:
			return appendItems(text, tokens, "[]")
		}
	case string:
		return appendString(text, token), nil
	case json.Number:
		return append(text, token...), nil
	case bool:
		if token {
			return append(text, "True"...), nil
		}
		return append(text, "False"...), nil
	default:
		return append(text, "None"...), nil
	}
}

func appendItems(text []byte, tokens *json.Decoder, brackets string) (_ []byte, err error) {
	text = append(text, brackets[0])
	count := 0
	for ; tokens.More(); count++ {
		if brackets == "{}" && count%2 == 1 {
			text = append(text, ": "...)
		} else if count > 0 {
			text = append(text, ", "...)
		}
		if text, err = appendValue(text, tokens, false); err != nil {
			return nil, err
		}
	}
	if brackets == "()" && count == 1 {
		text = append(text, ',')
	}
	_, err = tokens.Token()
	return append(text, brackets[1]), err
}

func appendString(text []byte, value string) []byte {
	text = append(text, '\'')
	for _, r := range value {
		switch {
		case r == '\'' || r == '\\':
			text = append(text, '\\', byte(r))
		case r == '\n':
			text = append(text, `\n`...)
		case r == '\r':
			text = append(text, `\r`...)
		case r == '\t':
			text = append(text, `\t`...)
		case unicode.IsPrint(r):
			text = utf8.AppendRune(text, r)
		case r <= 0xff:
			text = fmt.Appendf(text, `\x%02x`, r)
		case r <= 0xffff:
			text = fmt.Appendf(text, `\u%04x`, r)
		default:
			text = fmt.Appendf(text, `\U%08x`, r)
		}
	}
	return append(text, '\'')
}
