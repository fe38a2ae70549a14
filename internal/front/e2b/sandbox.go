package e2b

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"strings"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

// E2B's ids have only letters and digits, so a sandbox's is its session's without this.
const sessionPrefix = "ses_"

func sessionID(sandboxID string) string { return sessionPrefix + sandboxID }

// note is what the door keeps in a session's terms. It is stored, so later releases must read it.
type note struct {
	Template string            `json:"template"`
	Metadata map[string]string `json:"metadata,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	// LaterEnv was given to a sandbox made from a snapshot, whose interpreters had begun without it.
	LaterEnv map[string]string `json:"later_env,omitempty"`
	Contexts []codeContext     `json:"contexts,omitempty"` // besides the defaults

	Started time.Time `json:"started"`
	// End is when it stops running, or did.
	End time.Time `json:"end"`
	// Pauses says that it is paused from End on, and not killed.
	Pauses bool `json:"pauses,omitempty"`
	// Reboots says that it will resume with its files alone.
	Reboots bool `json:"reboots,omitempty"`
	// RetentionSeconds is how long it may stay paused.
	RetentionSeconds *int      `json:"retention_seconds,omitempty"`
	Lifecycle        lifecycle `json:"lifecycle"`

	// Snapshot is set if this session is a snapshot, and no sandbox.
	Snapshot *snapshot `json:"snapshot,omitempty"`
}

// lifecycle is what its creator wants of a sandbox whose time has run out.
type lifecycle struct {
	Pause  bool `json:"pause,omitempty"`
	Reboot bool `json:"reboot,omitempty"`
	Resume bool `json:"resume,omitempty"` // on any request
}

func (n *note) isOver() bool   { return !time.Now().Before(n.End) }
func (n *note) isPaused() bool { return n.Pauses && n.isOver() }

// runFor has it run for that long from now.
func (n *note) runFor(length time.Duration) {
	n.End, n.Pauses, n.Reboots = now().Add(length), n.Lifecycle.Pause, n.Lifecycle.Reboot
}

// now is as exact as every client keeps it.
func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// ends returns when the sandbox is deleted, or zero if only disuse will do that.
func (n *note) ends() time.Time {
	switch {
	case n.Snapshot != nil || n.Pauses && n.RetentionSeconds == nil:
		return time.Time{}
	case n.Pauses:
		return n.End.Add(time.Duration(*n.RetentionSeconds) * time.Second)
	}
	return n.End
}

func (n *note) terms() engine.Terms {
	text, _ := json.Marshal(n) // text, numbers and times within bounds
	terms := engine.Terms{Ends: n.ends(), Note: text}
	if n.Pauses {
		terms.Suspends = n.End
	}
	return terms
}

// record is a session that this door made, and that has not ended.
type record struct {
	id string
	note
	info engine.SessionInfo
}

func recordOf(info engine.SessionInfo) (r record, found bool) {
	r = record{id: strings.TrimPrefix(info.ID, sessionPrefix), info: info}
	if info.Label != name || json.Unmarshal(info.Terms.Note, &r.note) != nil {
		return r, false
	}
	return r, info.Terms.Ends.IsZero() || time.Now().Before(info.Terms.Ends)
}

// sandbox is one caller's handle on a sandbox or a snapshot.
type sandbox struct {
	record
	session *engine.Session
	caller  store.Caller
}

func callerOf(ctx context.Context) store.Caller { return httpkit.CallerOf(ctx).Caller }

func sandboxOf(ctx context.Context, session *engine.Session) (*sandbox, bool) {
	r, found := recordOf(session.Info())
	return &sandbox{r, session, callerOf(ctx)}, found
}

func notFound(id string) error {
	return fault.NotFound.Errorf("the sandbox %.100q was not found: it was killed, or has reached its timeout", id)
}

func (d *door) findSession(ctx context.Context, id string) (*sandbox, error) {
	session, err := d.engine.Session(ctx, callerOf(ctx), sessionID(id))
	if err != nil && fault.KindOf(err) != fault.NotFound {
		return nil, err
	} else if err == nil {
		if s, found := sandboxOf(ctx, session); found {
			return s, nil
		}
	}
	return nil, notFound(id)
}

// find returns a sandbox that is running or paused.
func (d *door) find(ctx context.Context, id string) (*sandbox, error) {
	s, err := d.findSession(ctx, id)
	if err == nil && s.Snapshot != nil {
		return nil, notFound(id)
	}
	return s, err
}

// findRunning refuses with a 502, by which the SDKs know that a sandbox is not running.
func (d *door) findRunning(ctx context.Context, id string) (*sandbox, error) {
	s, err := d.find(ctx, id)
	switch {
	case fault.KindOf(err) == fault.NotFound:
		return nil, httpkit.Refuse(http.StatusBadGateway, "%s", err)
	case err != nil || !s.isPaused():
		return s, err
	case !s.Lifecycle.Resume:
		return nil, httpkit.Refuse(http.StatusBadGateway, "the sandbox %q is paused: connect to it to resume it", id)
	}
	return s, d.resume(ctx, s, defaultTimeout, false)
}

// amend changes the note as it now is, which another request may have changed since s was found.
func (s *sandbox) amend(ctx context.Context, edit func(*note) error) error {
	return s.session.Amend(ctx, func(terms *engine.Terms) error {
		var n note
		if err := json.Unmarshal(terms.Note, &n); err != nil {
			return err
		}
		if n.isOver() && !n.Pauses {
			return notFound(s.id)
		}
		if err := edit(&n); err != nil {
			return err
		}
		s.note, *terms = n, n.terms()
		return nil
	})
}

// setup returns how an interpreter or a command begins.
func (s *sandbox) setup(directory string, own map[string]string) engine.Setup {
	base := map[string]string{"HOME": engine.HomeDir, "E2B_SANDBOX": "true", "E2B_SANDBOX_ID": s.id}
	return engine.Setup{Directory: absolute(directory), Env: merged(base, s.Env, own)}
}

func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

// absolute reads a path as envd does: from the home directory.
func absolute(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		return path.Join(engine.HomeDir, name[1:])
	} else if path.IsAbs(name) {
		return strings.Clone(path.Clean(name)) // which may be a small part of a long name, and be kept for long
	}
	return path.Join(engine.HomeDir, name)
}
