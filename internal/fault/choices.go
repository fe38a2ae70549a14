package fault

import (
	"errors"
	"fmt"
	"strings"
)

// Choice is one reading of an ambiguous input.
type Choice struct {
	Option  string `json:"option" doc:"The option that picks this reading, such as dayfirst."`
	Value   string `json:"value" doc:"What to set it to."`
	Example string `json:"example" doc:"What the input means when it is read so."`
}

// Question is an input that can be read in several ways. Its text lists them, so
// that a door with no place for Choices still shows them.
type Question struct {
	Doubt   string
	Choices []Choice
}

// Ask returns an Invalid error that holds a Question.
func Ask(doubt string, choices []Choice) error {
	return classified{&Question{doubt, choices}, Invalid}
}

func (q *Question) Error() string {
	settings := make([]string, len(q.Choices))
	for i, choice := range q.Choices {
		settings[i] = fmt.Sprintf("%s=%s (%s)", choice.Option, choice.Value, choice.Example)
	}
	return q.Doubt + ": set " + strings.Join(settings, " or ")
}

// ChoicesOf returns the choices of the Question in err's chain, if it has one.
func ChoicesOf(err error) []Choice {
	if question, ok := errors.AsType[*Question](err); ok {
		return question.Choices
	}
	return nil
}
