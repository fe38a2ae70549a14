package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"glovebox/internal/budget"
	"glovebox/internal/engine/process"
	"glovebox/internal/guest"
)

const (
	maxErrorText = 64 << 10
	// textCopies is how many times its size a run's text takes while a door encodes it.
	textCopies = 3
)

var denials = []string{"file", "process", "network", "environment", "import"}

// conclude brings the run's text into memory, once there is room, and says how the run ended.
func (r *run) conclude(ctx context.Context) error {
	// The code has run, so its Execution is worth going over the budget for in the end.
	patient, cancel := context.WithTimeout(ctx, r.engine.limits.QueueTimeout)
	defer cancel()
	if budget.Hold(patient, textCopies*(r.stdout.Size()+r.stderr.Size()+r.result.Size()+r.displayForms.Size())) != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	stdout, errStdout := r.stdout.Bytes()
	stderr, errStderr := r.stderr.Bytes()
	result, errResult := r.result.Bytes()
	if err := cmp.Or(errStdout, errStderr, errResult); err != nil {
		return err
	}
	r.execution.Stdout, r.execution.Stderr = string(stdout), string(stderr)
	if r.end.Done != nil && r.resultErr == nil && len(result) > 0 && !json.Valid(result) {
		r.end.Failure = guest.Violation("the result is not JSON")
	}
	if err := r.readDisplays(); errors.Is(err, guest.ErrProtocol) {
		r.end.Failure = err
	} else if err != nil {
		return err
	}
	r.judge(result)
	r.advise()
	return nil
}

// judge sets the status, result and error. What the server saw for itself
// overrides the guest's account.
func (r *run) judge(result []byte) {
	x, end := r.execution, r.end
	var reported GuestError
	if end.Done != nil && end.Done.Error != nil {
		reported = guestError(end.Done.Error)
		if r.request.Notebook { // frameworks pass values out in an exception
			reported.Message = end.Done.Error.Message
		}
	}
	fail := func(status Status, exitCode int, name, message string) {
		// The guest may have said where it was when it was stopped.
		x.Status, x.ExitCode = status, exitCode
		x.Error = &GuestError{Name: name, Message: message, Line: reported.Line}
		if x.Error.Traceback = x.Error.Summary() + "\n"; reported.Line != nil {
			x.Error.Traceback = fmt.Sprintf("Stopped at line %d.\n%s", *reported.Line, x.Error.Traceback)
		}
	}
	outOfMemory := func(limit string) { fail(StatusOutOfMemory, 137, "MemoryError", "the code ran out of memory: "+limit) }
	boxLimit := fmt.Sprintf("the limit is %d MiB", r.request.MemoryMB)
	var runtimeLimit string
	if end.Done == nil && r.language.OutOfMemory != nil {
		runtimeLimit = r.language.OutOfMemory(x.Stderr)
	}

	switch waited, whileWaiting := errors.AsType[waitEnded](end.Stopped); {
	case whileWaiting:
		fail(waited.status, waited.exitCode, waited.name, waited.message)
	case errors.Is(end.Stopped, process.ErrOutOfMemory):
		outOfMemory(boxLimit)
	case errors.Is(end.Stopped, process.ErrTimeout):
		fail(StatusTimeout, 124, "TimeoutError", fmt.Sprintf("the code was stopped at its time limit of %s", r.request.Timeout))
		if x.Error.Hint = reported.Hint; reported.Hint != "" {
			x.Error.Traceback += "Hint: " + reported.Hint + "\n"
		}
	case errors.Is(end.Stopped, process.ErrInterrupted):
		fail(StatusInterrupted, 130, "Interrupted", "the code was interrupted")
	case end.Failure != nil:
		fail(StatusCrashed, 137, "Crash", end.Failure.Error())
	case runtimeLimit != "":
		outOfMemory(runtimeLimit)
	case end.Done == nil && end.Exit.Signal != 0:
		fail(StatusCrashed, end.Exit.Code, "Crash", end.Exit.String())
	case end.Done == nil && end.Exit.Code != 0:
		fail(StatusError, end.Exit.Code, "SystemExit", end.Exit.String())
	case end.Done == nil:
		x.Status = StatusOK
	case end.Done.OutOfMemory:
		outOfMemory(boxLimit)
		if x.Error.Hint = reported.Message; reported.Message != "" {
			x.Error.Hint += "."
		}
	case end.Done.Error != nil:
		x.Status, x.Error, x.ExitCode = StatusError, &reported, cmp.Or(end.Done.ExitCode&0xff, 1)
	case len(result) > r.engine.limits.ResultBytes:
		fail(StatusError, 1, "ResultTooLarge", fmt.Sprintf("the result is above the limit of %d bytes", r.engine.limits.ResultBytes))
	case r.resultErr != nil:
		fail(StatusError, 1, "ResultTooLarge", "the code finished, but the server has no room for its result: "+r.explain(r.resultErr))
	default:
		x.Status, x.ResultType = StatusOK, clip(end.Done.ResultType, maxNameSize)
		if !utf8.Valid(result) {
			result = bytes.ToValidUTF8(result, []byte("\ufffd"))
		}
		if len(result) > 0 {
			x.Result = result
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

// clip bounds a text that came from a guest.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
