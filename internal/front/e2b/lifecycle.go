package e2b

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

func (d *door) kill(w http.ResponseWriter, r *http.Request, s *sandbox) error {
	err := s.session.Delete(r.Context())
	d.store.Withdraw(s.session.ID())
	return noContent(w, err)
}

func (d *door) setTimeout(w http.ResponseWriter, r *http.Request, s *sandbox) error {
	var request struct{ Timeout *int }
	if err := httpkit.ReadLooseJSON(r, &request); err != nil {
		return err
	}
	timeout, err := d.seconds("timeout", request.Timeout)
	if err != nil {
		return err
	}
	err = s.amend(r.Context(), func(n *note) error {
		if n.isPaused() {
			return fault.NotFound.Errorf("the sandbox %q is paused: connect to it to resume it", s.id)
		}
		n.runFor(max(timeout, time.Millisecond)) // so that its end is still to come
		return nil
	})
	d.announce(s)
	return noContent(w, err)
}

func (d *door) setRetention(w http.ResponseWriter, r *http.Request, s *sandbox) error {
	var request struct{ PausedRetentionSeconds *int }
	if err := httpkit.ReadLooseJSON(r, &request); err != nil {
		return err
	}
	if _, err := d.seconds("pausedRetentionSeconds", request.PausedRetentionSeconds); err != nil {
		return err
	}
	return noContent(w, s.amend(r.Context(), func(n *note) error {
		n.RetentionSeconds = request.PausedRetentionSeconds
		return nil
	}))
}

func (d *door) pause(w http.ResponseWriter, r *http.Request, s *sandbox) error {
	var request struct{ Memory *bool }
	if err := httpkit.ReadLooseJSON(r, &request); err != nil {
		return err
	}
	// A client that hangs up must not leave it half paused.
	ctx := context.WithoutCancel(r.Context())
	var before note
	err := s.amend(ctx, func(n *note) error {
		if before = *n; n.isPaused() {
			return httpkit.Refuse(http.StatusConflict, "the sandbox %q is already paused", s.id)
		}
		n.End, n.Pauses, n.Reboots = now(), true, isFalse(request.Memory)
		return nil
	})
	if err != nil {
		return err
	}
	if err := s.session.Suspend(ctx); err != nil {
		return errors.Join(err, s.amend(ctx, func(n *note) error {
			n.End, n.Pauses, n.Reboots = before.End, before.Pauses, before.Reboots
			return nil
		}))
	}
	return noContent(w, nil)
}

func (d *door) connect(w http.ResponseWriter, r *http.Request, s *sandbox) error {
	var request struct {
		Timeout *int
		Memory  *bool
		resources
	}
	if err := httpkit.ReadLooseJSON(r, &request); err != nil {
		return err
	}
	timeout, err := d.timeout(request.Timeout)
	if err := cmp.Or(err, d.checkResources(request.resources, s.info.MemoryMB)); err != nil {
		return err
	}
	status := http.StatusOK
	if s.isPaused() {
		status = http.StatusCreated
	}
	if s.isPaused() || s.End.Before(now().Add(timeout)) {
		if err := d.resume(r.Context(), s, timeout, isFalse(request.Memory)); err != nil {
			return err
		}
	}
	return httpkit.WriteJSON(w, status, d.connection(s))
}

// resume has a sandbox run for at least that long. Its session wakes when it is first used.
func (d *door) resume(ctx context.Context, s *sandbox, timeout time.Duration, reboot bool) error {
	if s.isPaused() && (reboot || s.Reboots) {
		if err := s.reboot(ctx); err != nil {
			return err
		}
	}
	err := s.amend(ctx, func(n *note) error {
		n.runFor(max(timeout, time.Until(n.End)))
		return nil
	})
	d.announce(s)
	return err
}

// reboot leaves a sandbox its files, and no variables.
func (s *sandbox) reboot(ctx context.Context) error {
	for _, c := range s.contexts() {
		if err := s.restart(ctx, c); err != nil {
			return err
		}
	}
	return nil
}
