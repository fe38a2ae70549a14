package codeexec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// defaultOutput receives the result of a component that declares no outputs.
const defaultOutput = "result"

// tuple is a Python tuple, which unlike a list is spread over the outputs.
type tuple []any

func (o Outputs) declared() map[string]any {
	values := make(map[string]any, len(o))
	for _, output := range o {
		if output.Name != ErrorOutput {
			values[output.Name] = output.Value
		}
	}
	return values
}

// settable returns the names of the outputs that a script can set, in order.
func (o Outputs) settable() []string {
	var names []string
	for _, output := range o {
		if !strings.HasPrefix(output.Name, "_") {
			names = append(names, output.Name)
		}
	}
	return names
}

// assign spreads main's result over values: a tuple by position, a dict by key,
// and anything else to every output. It changes nothing if it fails.
func (o Outputs) assign(values map[string]any, result any) error {
	names := o.settable()
	if len(names) == 0 {
		if items, ok := result.(tuple); ok {
			result = []any(items)
		}
		values[defaultOutput] = result
		return nil
	}
	switch result := result.(type) {
	case tuple:
		return assignByPosition(values, names, result)
	case map[string]any:
		return assignByKey(values, names, result)
	}
	for _, name := range names {
		values[name] = result
	}
	return nil
}

func assignByPosition(values map[string]any, names []string, items tuple) error {
	if len(items) != len(names) {
		return fmt.Errorf("main returned a tuple of length %d, but the outputs are %q", len(items), names)
	}
	for i, name := range names {
		values[name] = items[i]
	}
	return nil
}

func assignByKey(values map[string]any, names []string, dict map[string]any) error {
	matched := false
	for _, name := range names {
		if value, ok := dict[name]; ok {
			values[name], matched = value, true
		}
	}
	if !matched && len(dict) > 0 {
		return fmt.Errorf("main returned the keys %q, but the outputs are %q", slices.Sorted(maps.Keys(dict)), names)
	}
	return nil
}
