package agent

import (
	"cmp"
	"context"
	"fmt"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// Session returns the workspace's session. It starts one if there is none, or in place of one that has ended.
func (w *Workspace) Session(ctx context.Context) (*engine.Session, error) {
	for {
		old := w.SessionID()
		session, err := w.services.Engine.Session(ctx, w.Caller(), old)
		if fault.KindOf(err) != fault.NotFound {
			return session, err
		}
		if session, err = w.services.Engine.CreateSession(ctx, w.Caller(), engine.SessionOptions{}); err != nil {
			return nil, err
		}
		err = w.Update(context.WithoutCancel(ctx), func(record *store.Workspace) error {
			if record.Session == old { // or else another call has been quicker
				record.Session, record.SessionReplaced, w.startedSession = session.ID(), old != "", true
			}
			return nil
		})
		if w.SessionID() == session.ID() {
			return session, err
		}
		if session.Close(); err != nil {
			return nil, err
		}
	}
}

// resumeSession takes a session that the caller has brought.
func (w *Workspace) resumeSession(ctx context.Context, id string) error {
	session, err := w.services.Engine.Session(ctx, w.Caller(), id)
	if err != nil {
		return fmt.Errorf("session_id: %w; leave it out to go on in a new session", err)
	}
	if info := session.Info(); info.Language != engine.Python || info.Label != "" {
		return fault.Invalid.Errorf("session_id: the agents need a python session, and this one is for %s", cmp.Or(info.Label, string(info.Language)))
	}
	return w.Update(ctx, func(record *store.Workspace) error {
		record.Session = id
		return nil
	})
}

// SessionID is empty until code has run.
func (w *Workspace) SessionID() string { return w.Record().Session }

// Close ends the session that a workspace in memory has started. The frames stay.
func (w *Workspace) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.startedSession || w.record.IsStored() {
		return
	}
	if session, err := w.services.Engine.Session(context.Background(), w.Caller(), w.record.Session); err == nil {
		session.Close()
	}
}
