package ingest

import (
	"errors"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"glovebox/internal/fault"
)

const (
	maxHeaderRow = 100_000
	maxCentury   = 9900
)

var localePattern = regexp.MustCompile(`^[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,8}){0,6}$`)

// Options settle what is otherwise worked out from the file, or asked. Each is
// ignored by a format that has no use for it.
type Options struct {
	Sheet     string `json:"sheet,omitempty" jsonschema:"The one sheet to read, by name or by position from 1. The default is all."`
	Locale    string `json:"locale,omitempty" jsonschema:"Where the file comes from, such as en-GB. It settles date order, decimal mark and code page."`
	HeaderRow *int   `json:"header_row,omitempty" jsonschema:"The row with the columns' names, from 1; 0 if there is none."`
	Encoding  string `json:"encoding,omitempty" jsonschema:"Of a text file, such as gbk or cp1250."`
	Separator string `json:"separator,omitempty" jsonschema:"The character between fields."`
	Multiline *bool  `json:"multiline,omitempty" jsonschema:"Whether quotes can enclose line breaks."`
	Decimal   string `json:"decimal,omitempty" jsonschema:"The decimal mark: a point or a comma."`
	DayFirst  *bool  `json:"dayfirst,omitempty" jsonschema:"Whether 03/04/2024 is the third of April."`
	YearFirst *bool  `json:"yearfirst,omitempty" jsonschema:"Whether 24/03/15 is in 2024."`
	Century   *int   `json:"century,omitempty" jsonschema:"The first of the hundred years that two-digit years fall in, such as 1930."`
	Swapped   *bool  `json:"swapped,omitempty" jsonschema:"Whether a spreadsheet swapped day and month in the dates up to the 12th."`
	Totals    string `json:"totals,omitempty" jsonschema:"keep, to keep every row; drop, to leave out doubtful totals too."`
	// Description replaces the frames' own, which is the file's name.
	Description string `json:"-"`
}

// DescribeOptions returns each option's name, with what it means.
func DescribeOptions() map[string]string {
	described := map[string]string{}
	for field := range reflect.TypeFor[Options]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" {
			described[name] = field.Tag.Get("jsonschema")
		}
	}
	return described
}

// ParseOptions reads options that arrive as text, from a query string or flags.
func ParseOptions(get func(name string) string) (Options, error) {
	var failures []error
	number := func(name string) *int { return parsed(name, get(name), strconv.Atoi, "a whole number", &failures) }
	truth := func(name string) *bool { return parsed(name, get(name), strconv.ParseBool, "true or false", &failures) }
	o := Options{
		Sheet: get("sheet"), Locale: get("locale"), HeaderRow: number("header_row"), Encoding: get("encoding"),
		Separator: get("separator"), Multiline: truth("multiline"), Decimal: get("decimal"),
		DayFirst: truth("dayfirst"), YearFirst: truth("yearfirst"), Century: number("century"), Swapped: truth("swapped"),
		Totals: get("totals"), Description: get("description"),
	}
	if err := errors.Join(failures...); err != nil {
		return Options{}, err
	}
	return o.Checked()
}

// parsed returns nil for an option that is not given.
func parsed[T any](name, text string, parse func(string) (T, error), want string, failures *[]error) *T {
	if text == "" {
		return nil
	}
	value, err := parse(text)
	if err != nil {
		*failures = append(*failures, fault.Invalid.Errorf("%s is %.40q: use %s", name, text, want))
	}
	return &value
}

// Checked returns o with each character given as itself, and not by its name.
func (o Options) Checked() (Options, error) {
	o.Separator, o.Decimal = character(o.Separator), character(o.Decimal)
	switch {
	case utf8.RuneCountInString(o.Separator) > 1 || strings.ContainsAny(o.Separator, "\"\r\n\x00\ufffd"):
		return Options{}, fault.Invalid.Errorf("separator is %.40q: use one character that is not a quote, or comma, semicolon, tab, pipe or space", o.Separator)
	case o.Decimal != "" && o.Decimal != "." && o.Decimal != ",":
		return Options{}, fault.Invalid.Errorf(`decimal is %.40q: use "." or ","`, o.Decimal)
	case o.HeaderRow != nil && (*o.HeaderRow < 0 || *o.HeaderRow > maxHeaderRow):
		return Options{}, fault.Invalid.Errorf("header_row is %d: use a row's number from 1 to %d, or 0 for no header", *o.HeaderRow, maxHeaderRow)
	case o.Century != nil && (*o.Century < 100 || *o.Century > maxCentury):
		return Options{}, fault.Invalid.Errorf("century is %d: use the first of a hundred years, such as 1900 or 1950", *o.Century)
	case o.Totals != "" && o.Totals != "keep" && o.Totals != "drop":
		return Options{}, fault.Invalid.Errorf("totals is %.40q: use keep or drop", o.Totals)
	case o.Locale != "" && !localePattern.MatchString(o.Locale):
		return Options{}, fault.Invalid.Errorf("locale is %.40q: use a language and a region, such as en-GB or de-DE", o.Locale)
	}
	return o, nil
}

// character spares people the quoting of shells and URLs.
func character(name string) string {
	switch strings.ToLower(name) {
	case "tab", `\t`:
		return "\t"
	case "comma":
		return ","
	case "semicolon":
		return ";"
	case "pipe":
		return "|"
	case "space":
		return " "
	case "point", "dot":
		return "."
	}
	return name
}
