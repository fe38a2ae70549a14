package jail

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Template is a process that forks guests.
//
// The fork protocol is JSON packets on descriptor 3. {id} asks whether the template
// is ready. {learn} teaches it a plan; they are numbered from 1. {id, plan} comes with
// the descriptors that the fork takes as 1, 2, 3 and up, the fourth being the pidfd
// of the PID namespace to fork into.
//
// The answer is {id} with the fork's pidfd, or {id, step, errno}; once the
// fork has ended, {id, status} follows. A fork whose plan fails writes {step, errno}
// to its standard error.
type Template struct {
	host    *Host
	root    *root
	control *client
	process pidfd
	outside outside
	words   <-chan string // the end of its output, once that is closed

	mu      sync.Mutex
	plans   map[confinement]int
	forks   int // that have not ended
	retired bool
}

type forkRequest struct {
	ID    int64 `json:"id"`
	Plan  int   `json:"plan,omitempty"`
	Learn *plan `json:"learn,omitempty"`
}

// StartTemplate starts a single-threaded program that serves the fork protocol,
// and waits until it is ready.
func (h *Host) StartTemplate(ctx context.Context, command Command) (*Template, error) {
	root, err := h.liveRoot()
	if err != nil {
		return nil, err
	}
	if err := root.add(command.Binds); err != nil {
		return nil, err
	}
	control, theirControl, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, &StepError{"connect to a template", err}
	}
	output, theirOutput, err := pipe()
	if err != nil {
		control.Close()
		theirControl.Close()
		return nil, &StepError{"connect to a template", err}
	}
	words := make(chan string, 1)
	go func() { words <- lastWords(output) }()

	made, err := root.warden.ask(order{Template: &templateOrder{command, root.warden.guest}}, 1, root.forTemplates, theirControl, theirOutput)
	closeAll([]*os.File{theirControl, theirOutput})
	if err != nil {
		control.Close()
		return nil, err
	}
	t := &Template{host: h, root: root, process: pidfd{made[0]}, words: words, plans: map[confinement]int{}}
	t.control = newClient(control, "template", func() { t.process.signal(unix.SIGKILL) })
	if err := t.awaitReady(ctx); err != nil {
		t.kill()
		if words := t.LastWords(); words != "" {
			err = fmt.Errorf("%w: %s", err, words)
		}
		return nil, &StepError{"start " + command.Argv[0], err}
	}
	return t, nil
}

func (t *Template) awaitReady(ctx context.Context) (err error) {
	id, answers := t.control.expect()
	defer t.control.forget(id)
	if err := t.control.send(forkRequest{ID: id}); err != nil {
		return err
	}
	select {
	case <-answers:
		t.outside, err = observe(t.process)
		return err
	case <-t.control.gone:
		return fmt.Errorf("the template %w", ErrGone)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// lastWords reads output to its end, closes it, and returns how it ended.
func lastWords(output io.ReadCloser) string {
	defer output.Close()
	const kept = 2048
	var tail []byte
	for buffer := make([]byte, kept); ; {
		n, err := output.Read(buffer)
		tail = append(tail, buffer[:n]...)
		tail = tail[max(0, len(tail)-kept):]
		if err != nil {
			return strings.TrimSpace(string(tail))
		}
	}
}

// LastWords returns, once, the end of what a template that has ended wrote.
func (t *Template) LastWords() string {
	select {
	case words := <-t.words:
		return words
	case <-time.After(time.Second): // something that it started still has the pipe
		return ""
	}
}

// Alive reports whether the template can still fork. Its guests live on without it.
func (t *Template) Alive() bool { return !isClosed(t.control.gone) }

// Memory returns the bytes that the template had when it became ready, apart from those of files.
func (t *Template) Memory() int64 { return t.outside.memory }

// Retire ends the template once its last fork has ended. Until then it reports
// how they end, and its memory counts in Host.RetiredMemory.
func (t *Template) Retire() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.retired = true
	if t.forks == 0 {
		t.kill()
	} else {
		t.host.retiredBytes.Add(t.outside.memory)
	}
}

// addFork fails if the template has been retired.
func (t *Template) addFork() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.retired {
		return fmt.Errorf("the template %w", ErrGone)
	}
	t.forks++
	return nil
}

func (t *Template) removeFork() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.forks--; t.forks == 0 && t.retired {
		t.host.retiredBytes.Add(-t.outside.memory)
		t.kill()
	}
}

func (t *Template) kill() {
	t.process.signal(unix.SIGKILL)
	t.process.Close()
	t.control.conn.Close()
}

// plan returns the number by which the template knows a confinement, teaching it first if need be.
func (t *Template) plan(c confinement) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if number, ok := t.plans[c]; ok {
		return number, nil
	}
	steps, err := c.confine(t.root.warden.guest)
	if err != nil {
		return 0, &StepError{"plan the confinement", err}
	}
	if err := t.control.send(forkRequest{Learn: steps}); err != nil {
		return 0, fmt.Errorf("the template %w: %w", ErrGone, err)
	}
	t.plans[c] = len(t.plans) + 1
	return t.plans[c], nil
}

// fork has the template fork p with these descriptors, and sets p's status when it ends.
func (t *Template) fork(p *Process, c confinement, files []*os.File) error {
	number, err := t.plan(c)
	if err != nil {
		return err
	}
	if err := t.addFork(); err != nil {
		return err
	}
	id, answers := t.control.expect()
	made, err := t.control.call(forkRequest{ID: id, Plan: number}, answers, 1, files...)
	if err != nil {
		t.control.forget(id)
		t.removeFork()
		return err
	}
	p.handle = pidfd{made[0]}
	go func() {
		defer close(p.ended)
		defer t.removeFork()
		defer t.control.forget(id)
		select {
		case reply := <-answers:
			p.status = reply.Status
		case <-t.control.gone:
			p.handle.wait(time.Time{})
			if len(answers) > 0 { // it said so before it went
				p.status = (<-answers).Status
			}
		}
	}()
	return nil
}
