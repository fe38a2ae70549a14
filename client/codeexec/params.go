package codeexec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Language is a language that the component runs.
type Language string

// The languages.
const (
	Python Language = "python"
	NodeJS Language = "nodejs"
)

// ParseLanguage accepts python, python3, nodejs and javascript, in any case.
// The empty name is Python.
func ParseLanguage(name string) (Language, error) {
	switch strings.ToLower(name) {
	case "", "python", "python3":
		return Python, nil
	case "nodejs", "javascript":
		return NodeJS, nil
	}
	return "", fmt.Errorf("unsupported language %q: use python, python3, nodejs or javascript", name)
}

// Params are a component's settings, in the JSON form that workflows store.
type Params struct {
	Language string `json:"lang"`
	// Script defines a function called main.
	Script string `json:"script"`
	// Arguments maps each of main's arguments to the workflow variable that
	// supplies it. One with no variable is null unless it is given as an input.
	Arguments map[string]string `json:"arguments"`
	Outputs   Outputs           `json:"outputs"`
}

// Check reports every fault in p.
func (p Params) Check() error {
	_, err := ParseLanguage(p.Language)
	faults := []error{err}
	if strings.TrimSpace(p.Script) == "" {
		faults = append(faults, errors.New("the script is empty: it must define a function called main"))
	}
	seen := map[string]bool{}
	for _, output := range p.Outputs {
		switch {
		case output.Name == "":
			faults = append(faults, errors.New("an output has no name"))
		case seen[output.Name]:
			faults = append(faults, fmt.Errorf("the output %q is declared twice", output.Name))
		}
		seen[output.Name] = true
	}
	return errors.Join(faults...)
}

// Field is an entry of an input form.
type Field struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// InputForm describes what an editor asks for when the component is run alone:
// a line of text for each argument.
func (p Params) InputForm() map[string]Field {
	form := make(map[string]Field, len(p.Arguments))
	for name := range p.Arguments {
		form[name] = Field{Name: name, Type: "line"}
	}
	return form
}

// Output declares one of a component's outputs.
type Output struct {
	// Name starts with an underscore if the workflow sets the output, not the script.
	Name string `json:"-"`
	// Type is for the workflow's editor. It is not enforced.
	Type string `json:"type"`
	// Value is what the output holds if the script doesn't set it.
	Value any `json:"value"`
}

// Outputs is a JSON object whose order is kept, because a tuple fills it in order.
type Outputs []Output

// MarshalJSON writes the outputs in order.
func (o Outputs) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(o))
	for i, output := range o {
		object, err := json.Marshal(map[string]Output{output.Name: output})
		if err != nil {
			return nil, err
		}
		members[i] = object[1 : len(object)-1]
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

// UnmarshalJSON reads the outputs in order.
func (o *Outputs) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	start, err := decoder.Token()
	if err != nil || start == nil {
		return err
	}
	if start != json.Delim('{') {
		return errors.New("outputs must be an object that maps names to {type, value}")
	}
	*o = nil
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return err
		}
		output := Output{Name: fmt.Sprint(name)}
		if err := decoder.Decode(&output); err != nil {
			return fmt.Errorf("output %q: %w", name, err)
		}
		*o = append(*o, output)
	}
	return nil
}
