package datasource

import (
	"context"
	"embed"
	"errors"
	"io"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/store"
)

//go:embed python/sqltasks/*.py
var pythonFiles embed.FS

var program = guest.NewProgram(pythonFiles, "python")

// sandboxes runs this package's tasks.
type sandboxes struct {
	engine *engine.Engine
	store  *store.Store
}

// A job is a module of python/sqltasks, with its parameters and the host's files that it may read.
type job struct {
	task   string
	params map[string]any
	inputs map[string]string
}

// An outcome is what a task says of the file that it wrote.
type outcome struct {
	Exceeded string `json:"exceeded"` // the limit that stopped it
	Rows     int64  `json:"rows"`
	// These are of SQLite: whether it could apply no condition or limit, and what it learnt of each column.
	AllRows bool    `json:"all_rows"`
	Surveys surveys `json:"surveys"`
}

// These say that rows were left unread. They are worded for a caller by whoever knows what the rows were for.
var (
	errTooManyRows  = errors.New("too many rows")
	errTooManyBytes = errors.New("too many bytes")
)

func (j job) within(l Limits) engine.Task {
	j.params["max_bytes"], j.params["memory_mb"] = l.maxBytes(), l.memoryMB()
	return engine.Task{
		Program: program, Name: "sqltasks." + j.task, Params: j.params, Inputs: j.inputs, SQL: true,
		Timeout: l.Timeout, MemoryMB: l.memoryMB(),
	}
}

func (b sandboxes) ask(ctx context.Context, o store.Owner, j job, l Limits, answer any) error {
	return b.engine.RunTask(ctx, o, j.within(l), answer)
}

// produce runs a task that writes one file.
func (b sandboxes) produce(ctx context.Context, o store.Owner, j job, l Limits) (*store.Staged, outcome, error) {
	var made outcome
	file, err := b.store.Stage()
	if err != nil {
		return nil, made, err
	}
	task := j.within(l)
	task.Output = func(string) (io.Writer, error) { return file, nil }
	task.MaxOutputBytes = int64(l.memoryMB()) << 20 // in case the task's own count is subverted
	if err = b.engine.RunTask(ctx, o, task, &made); err == nil {
		switch made.Exceeded {
		case "":
			return file, made, nil
		case "rows":
			err = errTooManyRows
		case "bytes":
			err = errTooManyBytes
		default:
			err = fault.TooLarge.Errorf("the query needs more than %d MiB of memory: filter or aggregate before joining and sorting", l.memoryMB())
		}
	}
	file.Discard()
	return nil, made, err
}

// produceCopy runs a task that copies n. It gives up the file's descriptor, since a cache may hold thousands of files.
func (src *source) produceCopy(ctx context.Context, o store.Owner, j job, n need) (snapshot, error) {
	file, made, err := src.produce(ctx, o, j, src.forOwnWork())
	if err != nil {
		return snapshot{}, err
	}
	if err := file.Close(); err != nil {
		file.Discard()
		return snapshot{}, err
	}
	if made.AllRows {
		n = need{columns: n.columns}
	}
	return snapshot{path: file.Name(), parquet: j.task != "arrow_source", holds: n, rows: made.Rows, surveys: made.Surveys}, nil
}
