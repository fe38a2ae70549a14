package config

import (
	"encoding"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"strconv"
	"strings"
	"unicode"
)

const variablePrefix = "GLOVEBOX_"

func (c *Config) readEnvironment() error {
	if err := c.RAGFlow.readOwnVariables(c.getenv); err != nil {
		return err
	}
	for key, field := range plainSettings(reflect.ValueOf(c).Elem(), "") {
		if text := c.getenv(variableOf(key)); text != "" {
			if err := assign(field, text); err != nil {
				return fmt.Errorf("%s: %w", variableOf(key), err)
			}
		}
	}
	c.ListenOn(splitList(c.getenv("GLOVEBOX_LISTEN")))
	return nil
}

func variableOf(key string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// plainSettings yields, by its dotted key, each setting that one line of text can give.
func plainSettings(section reflect.Value, prefix string) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		for declared, field := range section.Fields() {
			name := declared.Tag.Get("toml")
			switch {
			case name == "":
			case isPlain(field.Type()):
				if !yield(prefix+name, field) {
					return
				}
			case field.Kind() == reflect.Struct:
				for key, inner := range plainSettings(field, prefix+name+".") {
					if !yield(key, inner) {
						return
					}
				}
			}
		}
	}
}

func isPlain(t reflect.Type) bool {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return true
	}
	switch t.Kind() {
	case reflect.String, reflect.Bool, reflect.Int, reflect.Int64, reflect.Float64:
		return true
	case reflect.Pointer:
		return isPlain(t.Elem())
	default:
		return t == reflect.TypeFor[[]string]()
	}
}

func assign(field reflect.Value, text string) error {
	if own, ok := reflect.TypeAssert[encoding.TextUnmarshaler](field.Addr()); ok {
		return own.UnmarshalText([]byte(text))
	}
	switch field.Kind() {
	case reflect.Pointer:
		field.Set(reflect.New(field.Type().Elem()))
		return assign(field.Elem(), text)
	case reflect.Bool:
		value, err := strconv.ParseBool(text)
		field.SetBool(value)
		return expected("true or false", text, err)
	case reflect.Int, reflect.Int64:
		value, err := strconv.ParseInt(text, 10, 64)
		field.SetInt(value)
		return expected("an integer", text, err)
	case reflect.Float64:
		value, err := strconv.ParseFloat(text, 64)
		field.SetFloat(value)
		return expected("a number", text, err)
	case reflect.Slice:
		field.Set(reflect.ValueOf(splitList(text)))
	default:
		field.SetString(text)
	}
	return nil
}

func expected(what, text string, err error) error {
	if err != nil {
		return errors.New(strconv.Quote(text) + " is not " + what)
	}
	return nil
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
