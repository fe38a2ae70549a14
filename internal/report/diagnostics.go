package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"glovebox/internal/fault"
)

// Diagnostic is one thing wrong with a report, in terms from which a model can repair it.
type Diagnostic struct {
	Kind       string `json:"kind" enum:"syntax,import,frame,field,exception,render"`
	Message    string `json:"message"`
	Line       int    `json:"line,omitempty" doc:"In the extracted code, from 1."`
	Column     int    `json:"column,omitempty" doc:"From 1."`
	Source     string `json:"source,omitempty" doc:"The text of that line."`
	Suggestion string `json:"suggestion,omitempty"`
}

// Diagnostics is an error whose text can be handed to a model.
type Diagnostics []Diagnostic

const (
	maxDiagnostics = 10
	maxTextLength  = 1000
	maxLineLength  = 200
)

func (all Diagnostics) Error() string {
	var text strings.Builder
	for _, d := range all {
		if d.Line > 0 {
			fmt.Fprintf(&text, "line %d, column %d: ", d.Line, d.Column)
		}
		fmt.Fprintln(&text, d.Message)
		if d.Source != "" {
			fmt.Fprintf(&text, "  %d | %s\n", d.Line, d.Source)
		}
		if d.Suggestion != "" {
			fmt.Fprintf(&text, "  hint: %s\n", d.Suggestion)
		}
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// refuse returns the diagnostics as an error, or nil if there are none. They may
// come from a sandbox, so each is bounded, and its line is quoted from our own source.
func (all Diagnostics) refuse(source string) error {
	if len(all) == 0 {
		return nil
	}
	lines := strings.Split(source, "\n")
	checked := slices.Clone(all[:min(len(all), maxDiagnostics)])
	for i := range checked {
		d := &checked[i]
		if !slices.Contains([]string{"syntax", "import", "frame", "field", "exception"}, d.Kind) {
			d.Kind = "render"
		}
		d.Message, d.Suggestion = printable(d.Message, maxTextLength), printable(d.Suggestion, maxTextLength)
		if d.Line < 1 || d.Line > len(lines) {
			d.Line, d.Column, d.Source = 0, 0, ""
			continue
		}
		line := []rune(lines[d.Line-1])
		d.Column = min(max(d.Column, 1), len(line)+1)
		d.Source = printable(string(line[max(0, d.Column-maxLineLength*3/4):]), maxLineLength)
	}
	return fault.Invalid.Errorf("%w", checked)
}

// printable returns text as one line of bounded length, with nothing that a terminal would obey.
func printable(text string, length int) string {
	runes := []rune(strings.TrimSpace(text))
	if len(runes) > length {
		runes = append(runes[:length-1], '…')
	}
	for i, r := range runes {
		if unicode.IsControl(r) {
			runes[i] = ' '
		}
	}
	return string(runes)
}
