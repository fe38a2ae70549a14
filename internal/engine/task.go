package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/jail"
	"glovebox/internal/store"
)

const (
	taskMemoryMB = 2048
	maxOutputs   = 10_000
)

// Task is one of Glovebox's own programs, run on untrusted input in a sandbox
// that has run no user's code. What it returns is as untrusted as its input.
type Task struct {
	Language Language // Python, unless set
	// Program holds the Python module Name. Without one, Name is a task of the runner's own.
	Program *guest.Program
	Name    string
	Params  any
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
	if err := e.admission.enter(ctx, o); err != nil {
		return err
	}
	defer e.admission.leave(o)
	return e.runTask(ctx, t, result)
}

// runTask is for callers that have been admitted.
func (e *Engine) runTask(ctx context.Context, t Task, result any) error {
	t.MaxOutputBytes = cmp.Or(t.MaxOutputBytes, 4*e.limits.UploadBytes)
	t.Timeout = cmp.Or(t.Timeout, max(e.limits.MaxTimeout, 2*time.Minute))
	t.MemoryMB = cmp.Or(t.MemoryMB, max(e.limits.MemoryMB, taskMemoryMB))
	params := json.RawMessage("{}")
	if t.Params != nil {
		var err error
		if params, err = json.Marshal(t.Params); err != nil {
			return err
		}
	}
	k := kind{runtime: Python, flavour: guest.PythonData}
	if t.Language.runtime() != Python {
		k = kindFor(t.Language, "", false, false)
	}
	for attempt := 1; ; attempt++ {
		if err := e.attemptTask(ctx, k, &t, params, result); !errors.Is(err, errStillborn) || attempt == buildAttempts {
			return err
		}
	}
}

func (e *Engine) attemptTask(ctx context.Context, k kind, t *Task, params json.RawMessage, result any) error {
	box, _, err := e.takeSandbox(ctx, k, t.MemoryMB, 0)
	if err != nil {
		return err
	}
	defer e.discard(box)
	inputs, module := maps.Collect(maps.All(t.Inputs)), t.Name
	switch {
	case t.Program != nil:
		if inputs["program"], err = t.Program.Unpack(ctx, e.tools, jail.DataDir+"/program"); err != nil {
			return unavailable(err)
		}
	case k.runtime == Python:
		module = "glovebox.tasks." + t.Name
	}
	for name, path := range inputs {
		if err := box.jail.Attach(name, path); err != nil {
			return unavailable(err)
		}
	}
	outputs := taskOutputs{task: t, writers: map[string]io.Writer{}}
	end := box.exchange(supervise(ctx, box, t.Timeout, 0, 0), func() error { return box.conn.Task(module, params) }, outputs.handle)
	if e.life.Err() != nil {
		return errClosed
	}
	if err := t.failure(box, end); err != nil || result == nil || len(end.done.Body) == 0 {
		return err
	}
	if err := json.Unmarshal(end.done.Body, result); err != nil {
		return fmt.Errorf("the result of the task %s: %w", t.Name, err)
	}
	return nil
}

func (t *Task) failure(box *sandbox, end ending) error {
	switch {
	case errors.Is(end.stopped, errOutOfMemory) || end.done != nil && end.done.OutOfMemory:
		return fault.TooLarge.Errorf("the work needs more memory than its limit of %d MiB", t.MemoryMB)
	case errors.Is(end.stopped, errTimeout):
		return fault.Invalid.Errorf("the work was stopped at its time limit of %s", t.Timeout)
	case end.stopped != nil:
		return end.stopped
	case end.unread:
		return errStillborn
	case end.failure != nil:
		return end.failure
	case end.done == nil:
		text, _, _ := box.describeDeath()
		if status, known := box.process.Status(); !known || status.Signal() == unix.SIGKILL {
			return fault.Unavailable.Errorf("%s", text)
		}
		return fault.Invalid.Errorf("the input could not be processed: %s", text)
	case end.done.Error == nil:
		return nil
	case end.done.Error.Name == "Refusal":
		return fault.Invalid.Errorf("%s", clip(end.done.Error.Message, maxErrorText))
	}
	return &TaskError{t.Name, guestError(end.done.Error)}
}

// TaskError is an exception that a task did not expect. Its text, which is
// logged, leaves out the message, since that may quote a user's data.
type TaskError struct {
	Task  string
	Cause GuestError
}

func (e *TaskError) Error() string {
	if testing.Testing() {
		return fmt.Sprintf("the task %s raised %s: %s\n%s", e.Task, e.Cause.Name, e.Cause.Message, e.Cause.Traceback)
	}
	return fmt.Sprintf("the task %s raised %s", e.Task, e.Cause.Name)
}

type taskOutputs struct {
	task    *Task
	writers map[string]io.Writer
	written int64
}

func (o *taskOutputs) handle(message *guest.Message) (err error) {
	if message.Type != guest.Output || o.task.Output == nil || len(o.writers) > maxOutputs {
		return guest.Violation("the task %s sent an unexpected %.20q", o.task.Name, message.Type)
	}
	if o.written += int64(len(message.Body)); o.written > o.task.MaxOutputBytes {
		return fault.TooLarge.Errorf("the output is above the limit of %d bytes", o.task.MaxOutputBytes)
	}
	writer, ok := o.writers[message.Name]
	if !ok {
		if writer, err = o.task.Output(message.Name); err != nil {
			return err
		}
		o.writers[message.Name] = writer
	}
	_, err = writer.Write(message.Body)
	return err
}
