package ingest

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// Conversion is a file's tables as temporary Arrow files.
type Conversion struct {
	Tables   []Table
	Warnings []string
}

// Table is a sheet of a workbook, or the whole of another file.
type Table struct {
	Name  string // an identifier, such as sales or book_q1
	Sheet string
	Frame store.Frame // without an ID
	Data  *store.Staged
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
	// maxGrowth is how many times the upload limit a file's frames may take: "1," becomes eight bytes.
	maxGrowth = 8
)

// described is what a task says of a table.
type described struct {
	Sheet   string         `json:"sheet"`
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
	options, err := options.checked()
	if err != nil {
		return nil, err
	}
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
	return &Conversion{Tables: []Table{{Frame: frame, Data: j.upload}}, Warnings: []string{}}, nil
}

func (j *job) parse(ctx context.Context, name string, options Options) (*Conversion, error) {
	defer j.upload.Discard()
	conversion := &Conversion{}
	task := engine.Task{
		Name:           "ingest",
		Params:         map[string]any{"name": name, "options": options},
		Inputs:         map[string]string{"upload": j.upload.Name()},
		Output:         func(output string) (io.Writer, error) { return j.nextTable(conversion, output) },
		MaxOutputBytes: maxGrowth * j.engine.Limits().UploadBytes,
	}
	var result struct {
		Tables   []described `json:"tables"`
		Warnings []string    `json:"warnings"`
	}
	err := j.engine.RunTask(ctx, j.owner, task, &result)
	if err == nil && len(result.Tables) != len(conversion.Tables) {
		err = fmt.Errorf("the ingest task wrote %d tables and described %d", len(conversion.Tables), len(result.Tables))
	}
	if err != nil {
		conversion.Discard()
		return nil, err
	}
	for i, table := range result.Tables {
		conversion.Tables[i].Sheet = table.Sheet
		conversion.Tables[i].Frame = store.Frame{Rows: table.Rows, Columns: table.Columns}
	}
	conversion.Warnings = append([]string{}, result.Warnings...)
	return conversion, nil
}

func (j *job) nextTable(conversion *Conversion, output string) (io.Writer, error) {
	if limit := j.engine.Limits().Frames; len(conversion.Tables) >= limit {
		return nil, fault.TooLarge.Errorf("it has more than the limit of %d sheets (limits.frames): set sheet to read one", limit)
	}
	if output != strconv.Itoa(len(conversion.Tables)) {
		return nil, fmt.Errorf("the ingest task opened %.40q out of turn", output)
	}
	data, err := j.store.Stage()
	if err != nil {
		return nil, err
	}
	if j.durable {
		data.WriteBehind()
	}
	conversion.Tables = append(conversion.Tables, Table{Data: data})
	return data, nil
}
