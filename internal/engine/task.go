package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/budget"
	"glovebox/internal/engine/box"
	"glovebox/internal/engine/pool"
	"glovebox/internal/engine/process"
	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/jail"
	"glovebox/internal/store"
)

const (
	taskMemoryMB = 2048
	maxOutputs   = 10_000
	// programMount is the name of a task's Program among its inputs.
	programMount = "program"
)

// Task is one of Glovebox's own programs, run on untrusted input in a sandbox
// that has run no user's code. What it returns is as untrusted as its input.
type Task struct {
	Language Language // Python, unless set
	// Program holds the Python module Name. Without one, Name is a task of the runner's own.
	Program *guest.Program
	Name    string
	Params  any
	// SQL says that the task opens DuckDB, which is then kept ready for it.
	SQL bool
	// Inputs are files or directories of the host, by the name that they get,
	// read-only, in jail.DataDir. All must be able to read them.
	Inputs map[string]string
	// Output is called once for each stream that the task writes.
	Output func(name string) (io.Writer, error)

	// Zero values are generous defaults.
	MaxOutputBytes int64
	Timeout        time.Duration
	MemoryMB       int
}

// RunTask runs t and decodes its result into result, unless that is nil. A task's
// refusal of its input is fault.Invalid, as is a timeout; memory or output past
// the limit is fault.TooLarge.
func (e *Engine) RunTask(ctx context.Context, o store.Owner, t Task, result any) error {
	return e.admitted(ctx, o, func() error { return e.runTask(ctx, o, t, result) })
}

// runTask is for callers that have been admitted.
func (e *Engine) runTask(ctx context.Context, o store.Owner, t Task, result any) error {
	t.MaxOutputBytes = cmp.Or(t.MaxOutputBytes, 4*e.limits.UploadBytes)
	t.Timeout = cmp.Or(t.Timeout, max(e.limits.MaxTimeout, 2*time.Minute))
	t.MemoryMB = cmp.Or(t.MemoryMB, max(e.limits.MemoryMB, taskMemoryMB))
	language, err := t.Language.lookup()
	if err != nil {
		return err
	}
	params := json.RawMessage("{}")
	if t.Params != nil {
		if params, err = json.Marshal(t.Params); err != nil {
			return err
		}
	}
	b := e.boxes.New(box.Options{Caller: store.Caller{Owner: o}, MemoryMB: t.MemoryMB, Offline: true})
	defer b.Close()
	outputs := taskOutputs{task: &t, writers: map[string]io.Writer{}, result: e.budget.NewSpool()}
	defer outputs.result.Close()

	flavour := language.Task
	if t.SQL {
		flavour = e.pools.Choose([]guest.Flavour{guest.PythonWithSQL, flavour}, false)
	}
	var programDir string
	end, err := e.perform(ctx, b, flavour, func() (err error) {
		programDir, err = e.mountInputs(ctx, b, &t)
		return err
	}, process.Job{
		Send:   func(conn *guest.Conn) error { return conn.Task(programDir, t.Name, params) },
		Handle: outputs.handle, Timeout: t.Timeout,
		// A sound report or import takes a second or two, and would time out behind a flood of short runs.
		UsualLength: 30 * time.Second,
	})
	if err == nil {
		err = t.failure(end)
	}
	if err != nil || result == nil || outputs.result.Size() == 0 {
		return err
	}
	if err := json.NewDecoder(outputs.result.Reader()).Decode(result); err != nil {
		return fmt.Errorf("the result of the task %s: %w", t.Name, err)
	}
	return nil
}

// mountInputs returns where the task's Program is, if it has one.
func (e *Engine) mountInputs(ctx context.Context, b *box.Box, t *Task) (programDir string, err error) {
	for name, hostPath := range t.Inputs {
		if _, err := b.Mount(name, hostPath); err != nil {
			return "", err
		}
	}
	if t.Program == nil {
		return "", nil
	}
	hostDir, err := t.Program.Unpack(ctx, e.tools, path.Join(jail.DataDir, programMount))
	if err != nil {
		return "", pool.Unavailable(err)
	}
	return b.Mount(programMount, hostDir)
}

func (t *Task) failure(end process.Ending) error {
	switch {
	case errors.Is(end.Stopped, process.ErrOutOfMemory) || end.Done != nil && end.Done.OutOfMemory:
		return fault.TooLarge.Errorf("the work needs more memory than its limit of %d MiB", t.MemoryMB)
	case errors.Is(end.Stopped, process.ErrTimeout):
		return fault.Invalid.Errorf("the work was stopped at its time limit of %s", t.Timeout)
	case end.Failure != nil:
		return end.Failure
	case end.Done == nil && end.Exit.Signal == unix.SIGKILL:
		return fault.Unavailable.Errorf("%s", end.Exit)
	case end.Done == nil:
		return fault.Invalid.Errorf("the input could not be processed: %s", end.Exit)
	case end.Done.Error == nil:
		return nil
	case end.Done.Error.Name == "Refusal":
		return fault.Invalid.Errorf("%s", clip(end.Done.Error.Message, maxErrorText))
	}
	return &TaskError{t.Name, guestError(end.Done.Error)}
}

// TaskError is an exception that a task did not expect. Its text, which is logged,
// says where and leaves out the message, since that may quote a user's data.
type TaskError struct {
	Task  string
	Cause GuestError
}

func (e *TaskError) Error() string {
	text := fmt.Sprintf("the task %s raised %s", e.Task, e.Cause.Name)
	if e.Cause.Hint != "" {
		text += " at " + e.Cause.Hint
	}
	return text
}

type taskOutputs struct {
	task    *Task
	writers map[string]io.Writer
	written int64
	result  *budget.Spool
}

var copyBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

func (o *taskOutputs) handle(_ *process.Run, message *guest.Message) (err error) {
	if message.Type == guest.Done {
		_, err = io.Copy(o.result, message.Body)
		return err
	}
	if message.Type != guest.Output || o.task.Output == nil || len(o.writers) > maxOutputs {
		return guest.Violation("the task %s sent an unexpected %.20q", o.task.Name, message.Type)
	}
	if o.written += message.Body.N; o.written > o.task.MaxOutputBytes {
		return fault.TooLarge.Errorf("the output is above the limit of %d bytes", o.task.MaxOutputBytes)
	}
	writer, ok := o.writers[message.Name]
	if !ok {
		if writer, err = o.task.Output(message.Name); err != nil {
			return err
		}
		o.writers[message.Name] = writer
	}
	buffer, _ := copyBuffers.Get().(*[256 << 10]byte)
	defer copyBuffers.Put(buffer)
	_, err = io.CopyBuffer(writer, message.Body, buffer[:])
	return err
}
