package jail

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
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
	warden  *warden
	control *client
	process pidfd
	exec    *Command
	outside outside

	mu      sync.Mutex
	plans   map[confinement]int
	jails   int
	retired bool
}

type forkRequest struct {
	ID    int64 `json:"id"`
	Plan  int   `json:"plan,omitempty"`
	Learn *plan `json:"learn,omitempty"`
}

// StartTemplate starts a template and waits until it is ready.
func (h *Host) StartTemplate(ctx context.Context, recipe Recipe) (*Template, error) {
	warden, err := h.liveWarden()
	if err != nil {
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
	complaints := make(chan string, 1)
	go func() { complaints <- lastWords(output) }()

	made, err := warden.ask(order{Template: &templateOrder{recipe.Binds, recipe.Template, warden.guest}}, 1, theirControl, theirOutput)
	closeAll([]*os.File{theirControl, theirOutput})
	if err != nil {
		control.Close()
		return nil, err
	}
	t := &Template{host: h, warden: warden, process: pidfd{made[0]}, exec: recipe.Exec, plans: map[confinement]int{}}
	t.control = newClient(control, "template", func() { t.process.signal(unix.SIGKILL) })
	if err := t.awaitReady(ctx); err != nil {
		t.kill()
		if words := <-complaints; words != "" {
			err = fmt.Errorf("%w: %s", err, words)
		}
		return nil, &StepError{"start " + recipe.Template.Argv[0], err}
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

// Gone is closed when the template has ended. Its guests live on.
func (t *Template) Gone() <-chan struct{} { return t.control.gone }

// Retire ends the template once its last jail is closed. Until then it reports
// how their guests end.
func (t *Template) Retire() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.retired = true
	t.count(0)
}

// count changes the number of open jails, with mu held.
func (t *Template) count(change int) {
	if t.jails += change; t.jails == 0 && t.retired {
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
	steps, err := c.confine(t.warden.guest, t.exec)
	if err != nil {
		return 0, &StepError{"plan the confinement", err}
	}
	if err := t.control.send(forkRequest{Learn: steps}); err != nil {
		return 0, fmt.Errorf("the template %w: %w", ErrGone, err)
	}
	t.plans[c] = len(t.plans) + 1
	return t.plans[c], nil
}

// Spawn forks a guest into j, which must come from a template with the same
// recipe and have no other guest. It returns once it has seen that the guest is confined.
func (t *Template) Spawn(j *Jail) (_ *Guest, err error) {
	entrances, err := j.limiter.entrances()
	if err != nil {
		return nil, &StepError{"open the cgroup", err}
	}
	defer closeAll(entrances)
	number, err := t.plan(confinement{j.spec.Strict, len(entrances), j.spec.Processes, j.spec.OpenFiles})
	if err != nil {
		return nil, err
	}
	guest, theirs, err := newGuest(t.warden.guest)
	if err != nil {
		return nil, &StepError{"connect to a guest", err}
	}
	defer func() {
		if err != nil {
			guest.Close()
		}
	}()

	id, answers := t.control.expect()
	made, err := t.control.call(forkRequest{ID: id, Plan: number}, answers, 1, slices.Concat(theirs, []*os.File{j.first.File}, entrances)...)
	closeAll(theirs)
	if err != nil {
		t.control.forget(id)
		return nil, err
	}
	guest.process = pidfd{made[0]}
	go func() {
		defer close(guest.ended)
		defer t.control.forget(id)
		select {
		case reply := <-answers:
			guest.status = reply.Status
		case <-t.control.gone:
			guest.process.wait(time.Time{})
		}
	}()

	if err := guest.awaitConfinement(); err != nil {
		return nil, err
	}
	dir, err := guest.process.procDir()
	if err == nil {
		err = errors.Join(t.outside.verify(dir, t.warden.guest), j.admit(dir))
	}
	if err != nil {
		// If its exec has failed meanwhile, that is the better explanation.
		return nil, guest.explain(&StepError{"verify the confinement", err})
	}
	return guest, nil
}
