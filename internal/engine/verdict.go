package engine

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"glovebox/internal/guest"
)

const maxErrorText = 64 << 10

var denials = []string{"file", "process", "network", "environment", "import"}

// conclude sets the status, result and error. What the server saw for itself
// overrides the guest's account.
func (j *job) conclude(end ending) {
	x := &j.execution
	var reported GuestError
	if end.done != nil && end.done.Error != nil {
		reported = guestError(end.done.Error)
	}
	fail := func(status Status, exitCode int, name, message string) {
		// The guest may have said where it was when it was stopped.
		x.Status, x.ExitCode = status, exitCode
		x.Error = &GuestError{Name: name, Message: message, Line: reported.Line, Traceback: name + ": " + message + "\n"}
		if reported.Line != nil {
			x.Error.Traceback = fmt.Sprintf("Stopped at line %d.\n%s", *reported.Line, x.Error.Traceback)
		}
	}
	outOfMemory := fmt.Sprintf("the code ran out of memory: the limit is %d MiB", j.request.MemoryMB)

	switch {
	case errors.Is(end.stopped, errOutOfMemory):
		fail(StatusOutOfMemory, 137, "MemoryError", outOfMemory)
	case errors.Is(end.stopped, errTimeout):
		fail(StatusTimeout, 124, "TimeoutError", fmt.Sprintf("the code was stopped at its time limit of %s", j.request.Timeout))
	case errors.Is(end.stopped, errInterrupted):
		fail(StatusInterrupted, 130, "Interrupted", "the code was interrupted")
	case end.failure != nil:
		fail(StatusCrashed, 137, "Crash", end.failure.Error())
	case end.done == nil && j.request.Language.runtime() == Node && guest.NodeRanOutOfMemory(x.Stderr):
		fail(StatusOutOfMemory, 137, "MemoryError", "the code ran out of memory: it outgrew Node's heap, or the largest array that Node allows")
	case end.done == nil:
		switch text, code, exited := j.box.describeDeath(); {
		case !exited:
			fail(StatusCrashed, code, "Crash", text)
		case code != 0:
			fail(StatusError, code, "SystemExit", text)
		default:
			x.Status = StatusOK
		}
	case end.done.OutOfMemory:
		fail(StatusOutOfMemory, 137, "MemoryError", outOfMemory)
		x.Error.Hint = reported.Message
	case end.done.Error != nil:
		x.Status, x.Error, x.ExitCode = StatusError, &reported, 1
		if code := end.done.ExitCode; code != nil && *code&0xff != 0 {
			x.ExitCode = *code & 0xff
		}
	case len(end.done.Body) > j.engine.limits.ResultBytes:
		fail(StatusError, 1, "ResultTooLarge", fmt.Sprintf("the result is above the limit of %d bytes", j.engine.limits.ResultBytes))
	default:
		x.Status = StatusOK
		if len(end.done.Body) > 0 {
			x.Result = bytes.ToValidUTF8(end.done.Body, []byte("\ufffd"))
		}
		if name := end.done.ResultType; name != nil {
			x.ResultType = new(clip(*name, maxNameSize))
		}
	}
}

func guestError(f *guest.Failure) GuestError {
	e := GuestError{
		Name: clip(f.Name, maxNameSize), Message: clip(f.Message, maxErrorText),
		Traceback: clip(f.Traceback, maxErrorText), Hint: clip(f.Hint, maxErrorText),
	}
	if f.Line != nil && *f.Line > 0 {
		e.Line = f.Line
	}
	if slices.Contains(denials, f.Denied) {
		e.Denied = f.Denied
	}
	return e
}
