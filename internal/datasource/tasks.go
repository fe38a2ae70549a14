package datasource

import (
	"context"
	"errors"
	"io"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// sandboxes runs this package's tasks, which are in the Python guest's tasks directory.
type sandboxes struct {
	engine *engine.Engine
	store  *store.Store
}

// A job is a task, with its parameters and the host's files that it may read.
type job struct {
	task   string
	params map[string]any
	inputs map[string]string
}

// These say that rows were left unread. They are worded for a caller by whoever knows what the rows were for.
var (
	errTooManyRows  = errors.New("too many rows")
	errTooManyBytes = errors.New("too many bytes")
)

func (j job) within(l Limits) engine.Task {
	j.params["max_bytes"], j.params["memory_mb"] = l.maxBytes(), l.memoryMB()
	return engine.Task{Name: j.task, Params: j.params, Inputs: j.inputs, Timeout: l.Timeout, MemoryMB: l.memoryMB()}
}

func (b sandboxes) ask(ctx context.Context, o store.Owner, j job, l Limits, answer any) error {
	return b.engine.RunTask(ctx, o, j.within(l), answer)
}

// produce runs a task that writes one Arrow file.
func (b sandboxes) produce(ctx context.Context, o store.Owner, j job, l Limits) (*store.Staged, error) {
	file, err := b.store.Stage()
	if err != nil {
		return nil, err
	}
	task := j.within(l)
	task.Output = func(string) (io.Writer, error) { return file, nil }
	task.MaxOutputBytes = int64(l.memoryMB()) << 20 // in case the task's own count is subverted
	var outcome struct {
		Exceeded string `json:"exceeded"`
	}
	if err = b.engine.RunTask(ctx, o, task, &outcome); err == nil {
		switch outcome.Exceeded {
		case "":
			return file, nil
		case "rows":
			err = errTooManyRows
		case "bytes":
			err = errTooManyBytes
		default:
			err = fault.TooLarge.Errorf("the query needs more than %d MiB of memory: filter or aggregate before joining and sorting", l.memoryMB())
		}
	}
	file.Discard()
	return nil, err
}

// pathOf gives up a staged file's descriptor, since a cache may hold thousands of files.
func pathOf(file *store.Staged, err error) (string, error) {
	if err != nil {
		return "", err
	}
	if err := file.Close(); err != nil {
		file.Discard()
		return "", err
	}
	return file.Name(), nil
}
