package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"glovebox/internal/guest"
)

// ending is how a job ended.
type ending struct {
	done    *guest.Message // the guest's own account, if it gave one
	stopped error          // why the supervisor stopped it, if it did
	failure error          // what a message's handler returned, or a violation of the protocol
	// survived says that the interpreter can take another job.
	survived bool
	// unread says that the guest ended before it had read the whole job.
	unread bool
}

// exchange sends a job and hands the guest's messages to handle, until the job
// is done or the guest is dead.
func (b *sandbox) exchange(s *supervisor, send func() error, handle func(*guest.Message) error) (end ending) {
	err := send()
	end.unread = err != nil
	for first := true; err == nil && end.done == nil && end.failure == nil; first = false {
		var message *guest.Message
		switch message, err = b.conn.Receive(); {
		case errors.Is(err, guest.ErrProtocol):
			end.failure = err
		case err != nil:
			// A socket is reset if it closes with data in it, which at first can only be the job.
			end.unread = first && errors.Is(err, unix.ECONNRESET)
		case message.Type != guest.Done:
			end.failure = handle(message)
		case len(message.Body) > 0 && !json.Valid(message.Body):
			end.failure = guest.Violation("the result is not JSON")
		default:
			end.done = message
		}
	}
	if end.failure != nil {
		b.process.Signal(unix.SIGKILL)
	}
	if end.done == nil {
		// A guest that only closed its channel runs on, until the supervisor steps in.
		<-b.process.Ended()
	}
	end.stopped = s.finish()
	end.survived = end.done != nil && !s.killed && !errors.Is(end.stopped, errOutOfMemory) && b.alive()
	return end
}

// describeDeath says how a guest that gave no account ended. Its exit code is as a shell would give it.
func (b *sandbox) describeDeath() (text string, exitCode int, exited bool) {
	status, known := b.process.Status()
	switch {
	case !known:
		return "the sandbox was killed", 128 + int(unix.SIGKILL), false
	case status.Signaled():
		signal := status.Signal()
		return fmt.Sprintf("the interpreter was killed by %s (%s)", unix.SignalName(signal), signal), 128 + int(signal), false
	}
	return fmt.Sprintf("the interpreter exited with code %d", status.ExitStatus()), status.ExitStatus(), true
}

// clip bounds a text that came from a guest.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
