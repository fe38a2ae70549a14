package engine

import (
	"context"
	"encoding/json"
	"time"

	"glovebox/internal/store"
)

// Terms are what a session's creator may change later. They are stored, so later releases must read them.
type Terms struct {
	// Ends, if set, is when the session is deleted, even if it is in use.
	Ends time.Time `json:"ends,omitzero"`
	// Suspends, if set, is when the session is suspended, even if it is in use.
	Suspends time.Time `json:"suspends,omitzero"`
	// Note is the creator's own.
	Note json.RawMessage `json:"note,omitempty"`
}

// expiry is when a session goes that is not used again.
func (t Terms) expiry(lastUsed time.Time, idleTimeout time.Duration) time.Time {
	if idle := lastUsed.Add(idleTimeout); t.Ends.IsZero() || idle.Before(t.Ends) {
		return idle
	}
	return t.Ends
}

func (t Terms) isSuspended(now time.Time) bool {
	return !t.Suspends.IsZero() && !now.Before(t.Suspends)
}

// Amend changes the session's terms, and doesn't wake it. One edit is made at a time.
func (s *Session) Amend(ctx context.Context, edit func(*Terms) error) error {
	return s.use(ctx, func(ctx context.Context, r *resident) error {
		r.amending.Lock()
		defer r.amending.Unlock()
		terms, began := r.info().Terms, time.Now()
		if err := edit(&terms); err != nil {
			return err
		}
		if err := r.writeRecord(ctx, func(_ *store.Session, body *sessionBody) { body.Terms = terms }); err != nil {
			return err
		}
		r.mu.Lock()
		r.setTerms(terms, began)
		r.mu.Unlock()
		s.info = r.info()
		return nil
	})
}

// setTerms needs mu. A suspension that was due before since is taken to have happened.
func (r *resident) setTerms(terms Terms, since time.Time) {
	if r.terms = terms; r.termsTimer != nil {
		r.termsTimer.Stop()
	}
	due := terms.Ends
	if since.Before(terms.Suspends) && (due.IsZero() || terms.Suspends.Before(due)) {
		due = terms.Suspends
	}
	if !due.IsZero() && r.life.Err() == nil {
		r.termsTimer = time.AfterFunc(time.Until(due), r.whenDue)
	}
}

func (r *resident) whenDue() {
	r.amending.Lock() // an edit that is under way may put it off
	r.mu.Lock()
	terms, now := r.terms, time.Now()
	if terms.Ends.IsZero() || now.Before(terms.Ends) {
		r.setTerms(terms, now)
	}
	r.mu.Unlock()
	r.amending.Unlock()
	s := &Session{r.engine, store.Caller{Owner: r.owner}, SessionInfo{ID: r.id}}
	switch {
	case r.life.Err() != nil:
	case !terms.Ends.IsZero() && !now.Before(terms.Ends):
		s.Close()
	case terms.isSuspended(now):
		_ = s.Suspend(r.life) // one that can't be saved has logged why, and is idle from now on
	}
}

// Suspend is Sleep that doesn't wait for the running cell.
func (s *Session) Suspend(ctx context.Context) error {
	s.Interrupt()
	return s.Sleep(ctx)
}
