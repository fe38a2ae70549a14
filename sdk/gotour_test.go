package sdk_test

import (
	"cmp"
	"encoding/json"
	"io"
	"reflect"
	"strings"
	"testing"

	"glovebox/client"
)

func goTour(t *testing.T, url string) (shapes [][]string) {
	c := client.New(client.Options{URL: url})
	_, _ = c.OpenWorkspace(t.Context(), "", client.WorkspaceOptions{}) // with no id, it takes another route
	seen := map[reflect.Type]bool{}
	for _, handle := range []any{c, c.Session("x"), c.Workspace("x"), c.Background("x")} {
		for _, method := range reflect.ValueOf(handle).Methods() {
			var arguments []reflect.Value
			for parameter := range method.Type().Ins() {
				arguments = append(arguments, filled(t, parameter))
			}
			if method.Type().IsVariadic() {
				method.CallSlice(arguments)
			} else {
				method.Call(arguments)
			}
			for result := range method.Type().Outs() {
				shapes = appendShapes(shapes, result, seen)
			}
		}
	}
	return shapes
}

// filled returns a value of which no part is zero.
func filled(t *testing.T, kind reflect.Type) reflect.Value {
	v := reflect.New(kind).Elem()
	for _, ready := range []any{"x", json.RawMessage("{}"), client.Choice{Option: "sheet"}, strings.NewReader("x"), io.Discard, t.Context()} {
		if reflect.TypeOf(ready).AssignableTo(kind) {
			v.Set(reflect.ValueOf(ready))
			return v
		}
	}
	switch kind.Kind() {
	case reflect.String:
		v.SetString("x")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(1)
	case reflect.Pointer:
		v.Set(filled(t, kind.Elem()).Addr())
	case reflect.Slice:
		v.Set(reflect.Append(v, filled(t, kind.Elem())))
	case reflect.Map:
		v.Set(reflect.MakeMap(kind))
		v.SetMapIndex(filled(t, kind.Key()), filled(t, kind.Elem()))
	case reflect.Func:
		v.Set(reflect.MakeFunc(kind, func([]reflect.Value) []reflect.Value { panic("no reply should reach a callback") }))
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				value.Set(filled(t, field.Type))
			}
		}
	default:
	}
	return v
}

// appendShapes adds the JSON names of each struct within a type.
func appendShapes(shapes [][]string, kind reflect.Type, seen map[reflect.Type]bool) [][]string {
	for kind.Kind() == reflect.Pointer || kind.Kind() == reflect.Slice {
		kind = kind.Elem()
	}
	if kind.Kind() != reflect.Struct || seen[kind] {
		return shapes
	}
	seen[kind] = true
	var names []string
	for _, field := range reflect.VisibleFields(kind) {
		if field.IsExported() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = append(names, cmp.Or(name, strings.ToLower(field.Name)))
			shapes = appendShapes(shapes, field.Type, seen)
		}
	}
	return append(shapes, names)
}
