package ingest

import (
	"bufio"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/store"
)

//go:embed python/ingest/*.py
var files embed.FS

var program = guest.NewProgram(files, "python")

// Conversion is a file's tables as temporary Arrow files.
type Conversion struct {
	Tables   []Table
	Warnings []string // the notes of all the tables
	notes    []note   // on the whole file
}

// Table is one of a file's tables. Most files and sheets have just one.
type Table struct {
	Name  string // an identifier, such as sales or book_q1
	Sheet string
	Frame store.Frame // without an ID
	Data  *store.Staged
	part  int // of its sheet, from 1
	notes []note
}

// Discard removes the files.
func (c *Conversion) Discard() {
	for _, table := range c.Tables {
		table.Data.Discard()
	}
}

const (
	arrowMagic = "ARROW1\x00\x00"
	// maxGrowth is how many times the upload limit a file's frames may take: "1," becomes
	// eight bytes, and a table may be sent twice.
	maxGrowth = 16
)

// described is what a task says of a table.
type described struct {
	Output  int            `json:"output"`
	Sheet   string         `json:"sheet"`
	Part    int            `json:"part"`
	Notes   []note         `json:"notes"`
	Rows    int64          `json:"rows"`
	Columns []store.Column `json:"columns"`
}

// job is the conversion of one upload.
type job struct {
	*Importer
	owner  store.Owner
	upload *store.Staged
	// durable says that the tables will be stored, so the disk may as well begin.
	durable bool
}

func (im *Importer) convert(ctx context.Context, o store.Owner, name string, r io.Reader, options Options, durable bool) (*Conversion, error) {
	options, err := options.Checked()
	if err != nil {
		return nil, err
	}
	options.Locale = cmp.Or(options.Locale, im.Locale)
	name = fmt.Sprintf("%.200s", path.Base(cmp.Or(strings.ReplaceAll(name, `\`, "/"), "data")))
	j := job{Importer: im, owner: o, durable: durable}
	isArrow, err := j.stage(name, r)
	if err != nil {
		return nil, err
	}
	var conversion *Conversion
	if isArrow {
		conversion, err = j.adopt(ctx)
	} else {
		conversion, err = j.parse(ctx, name, options)
	}
	if kind := fault.KindOf(err); kind == fault.Invalid || kind == fault.TooLarge {
		return nil, fmt.Errorf("can't import %s: %w", name, err)
	} else if err != nil {
		return nil, err
	}
	label(conversion.Tables, name, options.Description)
	conversion.annotate(name)
	return conversion, nil
}

// stage copies r to a file that a sandbox can read.
func (j *job) stage(name string, r io.Reader) (isArrow bool, err error) {
	limit := j.engine.Limits().UploadBytes
	source := bufio.NewReader(io.LimitReader(r, limit+1))
	magic, err := source.Peek(len(arrowMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	if j.upload, err = j.store.Stage(); err != nil {
		return false, err
	}
	if isArrow = string(magic) == arrowMagic; isArrow && j.durable {
		j.upload.WriteBehind()
	}
	// The wrapper hides bufio's WriteTo, which would copy in small pieces.
	size, err := j.upload.ReadFrom(struct{ io.Reader }{source})
	switch {
	case err != nil:
	case size > limit:
		err = j.tooLarge(name)
	case size == 0:
		err = fault.Invalid.Errorf("can't import %s: it is empty", name)
	}
	if err != nil {
		j.upload.Discard()
	}
	return isArrow, err
}

// adopt keeps an Arrow file byte for byte, once a sandbox has found it sound.
func (j *job) adopt(ctx context.Context) (*Conversion, error) {
	var table described
	var steps errgroup.Group
	if j.durable {
		steps.Go(j.upload.Sync)
	}
	check := engine.Task{Name: "frame_check", Inputs: map[string]string{"frame": j.upload.Name()}}
	steps.Go(func() error { return j.engine.RunTask(ctx, j.owner, check, &table) })
	if err := steps.Wait(); err != nil {
		j.upload.Discard()
		return nil, err
	}
	frame := store.Frame{Rows: table.Rows, Columns: table.Columns}
	return &Conversion{Tables: []Table{{Frame: frame, Data: j.upload}}}, nil
}

func (j *job) parse(ctx context.Context, name string, options Options) (*Conversion, error) {
	defer j.upload.Discard()
	// A table whose first rows misled the task is sent again, so there may be more outputs than tables.
	outputs := map[string]*store.Staged{}
	defer func() {
		for _, unused := range outputs {
			unused.Discard()
		}
	}()
	limit := j.engine.Limits().Frames
	task := engine.Task{
		Program: program,
		Name:    "ingest",
		Params:  map[string]any{"name": name, "options": options, "max_tables": limit},
		Inputs:  map[string]string{"upload": j.upload.Name()},
		Output: func(output string) (io.Writer, error) {
			data, err := j.store.Stage()
			if err != nil {
				return nil, err
			}
			if outputs[output] = data; j.durable {
				data.WriteBehind()
			}
			return data, nil
		},
		MaxOutputBytes: maxGrowth * j.engine.Limits().UploadBytes,
	}
	var result struct {
		Tables  []described    `json:"tables"`
		Notes   []note         `json:"notes"`
		Doubt   string         `json:"doubt"`
		Choices []fault.Choice `json:"choices"`
	}
	switch err := j.engine.RunTask(ctx, j.owner, task, &result); {
	case err != nil:
		return nil, err
	case len(result.Choices) > 0:
		return nil, fault.Ask(result.Doubt, result.Choices)
	case len(result.Tables) > limit:
		return nil, fault.TooLarge.Errorf("it has more than the limit of %d tables (limits.frames): set sheet to read one sheet", limit)
	}
	conversion := &Conversion{notes: result.Notes}
	for _, table := range result.Tables {
		output := strconv.Itoa(table.Output)
		if outputs[output] == nil {
			conversion.Discard()
			return nil, fmt.Errorf("the ingest task described the output %s, which it didn't write", output)
		}
		conversion.Tables = append(conversion.Tables, Table{
			Sheet: table.Sheet, part: table.Part, notes: table.Notes,
			Frame: store.Frame{Rows: table.Rows, Columns: table.Columns}, Data: outputs[output],
		})
		delete(outputs, output)
	}
	return conversion, nil
}
