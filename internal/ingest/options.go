package ingest

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"glovebox/internal/fault"
)

const maxHeaderRow = 100_000

// Options settle what is otherwise worked out from the file. Each is ignored by
// a format that has no use for it.
type Options struct {
	// Sheet is the one sheet to read, by name or by its position from 1.
	Sheet string `json:"sheet,omitempty"`
	// HeaderRow counts from 1, as a spreadsheet does. Zero means that there is no header.
	HeaderRow *int   `json:"header_row,omitempty"`
	Encoding  string `json:"encoding,omitempty"`
	Separator string `json:"separator,omitempty"`
	Decimal   string `json:"decimal,omitempty"`
	DayFirst  *bool  `json:"dayfirst,omitempty"`
	// Description replaces the frames' own, which is the file's name.
	Description string `json:"-"`
}

// ParseOptions reads options that arrive as text, from a query string or flags.
func ParseOptions(get func(name string) string) (Options, error) {
	o := Options{
		Sheet: get("sheet"), Encoding: get("encoding"), Separator: get("separator"), Decimal: get("decimal"),
		Description: get("description"),
	}
	if text := get("header_row"); text != "" {
		row, err := strconv.Atoi(text)
		if err != nil {
			return Options{}, fault.Invalid.Errorf("header_row is %.40q: use a row's number from 1, or 0 for no header", text)
		}
		o.HeaderRow = &row
	}
	if text := get("dayfirst"); text != "" {
		dayFirst, err := strconv.ParseBool(text)
		if err != nil {
			return Options{}, fault.Invalid.Errorf("dayfirst is %.40q: use true or false", text)
		}
		o.DayFirst = &dayFirst
	}
	return o.checked()
}

// checked returns o with each character given as itself, and not by its name.
func (o Options) checked() (Options, error) {
	o.Separator, o.Decimal = character(o.Separator), character(o.Decimal)
	switch {
	case utf8.RuneCountInString(o.Separator) > 1 || strings.ContainsAny(o.Separator, "\"\r\n\x00\ufffd"):
		return Options{}, fault.Invalid.Errorf("separator is %.40q: use one character that is not a quote, or comma, semicolon, tab, pipe or space", o.Separator)
	case o.Decimal != "" && o.Decimal != "." && o.Decimal != ",":
		return Options{}, fault.Invalid.Errorf(`decimal is %.40q: use "." or ","`, o.Decimal)
	case o.HeaderRow != nil && (*o.HeaderRow < 0 || *o.HeaderRow > maxHeaderRow):
		return Options{}, fault.Invalid.Errorf("header_row is %d: use a row's number from 1 to %d, or 0 for no header", *o.HeaderRow, maxHeaderRow)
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
