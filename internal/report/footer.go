package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"glovebox/internal/store"
)

// source is what the footer says of one frame.
type source struct {
	Name, Holds string
	// The rest are empty without provenance, and Code also without ShowCode.
	Origin, Date, Code string
	Notes              []string
}

func (d *draft) sources() []source {
	zone, _ := time.LoadLocation(d.spec.TimeZone) // it has been checked
	var all []source
	for _, frame := range d.frames {
		s := source{Name: frame.Names[0], Holds: holding(frame.Rows, frame.kept.Columns)}
		if !d.spec.HideProvenance {
			if frame.Description != "" && frame.Description != frame.Origin.Name {
				s.Name = frame.Description
			}
			s.Origin, s.Notes = describeOrigin(frame.Origin), frame.notesOnKeptColumns()
			s.Date = frame.Created.In(zone).Format(time.DateOnly + " 15:04 MST")
			if d.spec.ShowCode {
				s.Code = frame.Origin.Text
			}
		}
		all = append(all, s)
	}
	return all
}

func describeOrigin(origin store.Origin) string {
	switch {
	case origin.Kind == "file":
		return "from the file " + origin.Name
	case origin.Kind == "sql" && origin.Name != "":
		return "from SQL on " + origin.Name
	case origin.Kind == "sql":
		return "from SQL"
	}
	return "from code"
}

// notesOnKeptColumns drops the notes on columns that were left out, since a note may quote a cell.
func (f loadedFrame) notesOnKeptColumns() []string {
	return slices.DeleteFunc(slices.Clone(f.Notes), func(note string) bool {
		isNamed := func(c store.Column) bool { return strings.Contains(note, `"`+c.Name+`"`) }
		return slices.ContainsFunc(f.Columns, isNamed) && !slices.ContainsFunc(f.kept.Columns, isNamed)
	})
}

// Notice says what a report's file holds. It belongs in every reply that hands one out.
func Notice(r store.Report) string {
	var frames []string
	for _, frame := range r.Frames {
		frames = append(frames, frame.Name+" has "+holding(frame.Rows, frame.Columns))
	}
	return "Whoever has the report's file or URL has every row of its frames, in the columns that it uses: " + strings.Join(frames, "; ") + "."
}

// holding returns a phrase such as "1,200 rows of region, revenue".
func holding(rows int64, columns []store.Column) string {
	digits := strconv.FormatInt(rows, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	noun := "rows"
	if rows == 1 {
		noun = "row"
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = printable(column.Name, maxTitleLength)
	}
	if len(names) == 0 {
		return fmt.Sprintf("%s %s and no columns", digits, noun)
	}
	return fmt.Sprintf("%s %s of %s", digits, noun, strings.Join(names, ", "))
}
