package librechat

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

// workspaceHeader asks for a project on a machine of the user's own.
const workspaceHeader = "X-LibreChat-Code-Workspace-ID"

const (
	// maxInputs is as many as the engine takes.
	maxInputs = 1000
	// maxJobBytes bounds what is remembered of a request while its run waits.
	maxJobBytes = 1 << 20
)

var languages = map[string]engine.Language{"py": engine.Python, "js": engine.Node, "ts": engine.TypeScript, "bash": engine.Bash}

// program leaves out session_id and runtime_session_hint: files are all that lasts, and each call names those.
type program struct {
	Lang      string    `json:"lang"`
	Code      string    `json:"code"`
	Args      []string  `json:"args"`
	Files     []fileRef `json:"files"`
	UserID    string    `json:"user_id"`
	TimeoutMS float64   `json:"timeout"`
}

// fileRef names a stored file, in a request or a reply.
type fileRef struct {
	ID               string `json:"id"`
	Name             string `json:"name"`
	StorageSessionID string `json:"storage_session_id,omitempty"`
	SessionID        string `json:"session_id,omitempty"` // older clients' name for it
	Kind             string `json:"kind,omitempty"`
	ResourceID       string `json:"resource_id,omitempty"`
	Inherited        bool   `json:"inherited,omitempty"`
}

// A job is what the reply to a run needs to know of its request.
type job struct {
	Owner  store.Caller // of the files that it makes
	Inputs []fileRef
	Notes  []string
}

func (h *handlers) exec(w http.ResponseWriter, r *http.Request) error {
	var p program
	if err := httpkit.ReadLooseJSON(r, &p); err != nil {
		return err
	}
	if p.Lang == "" {
		return fault.Invalid.Errorf("lang is required")
	}
	request, j, err := h.prepare(r, p)
	var run *engine.Execution
	if err == nil {
		run, err = h.engine.Run(r.Context(), httpkit.CallerOf(r.Context()).Caller, request)
	}
	if modelCanMend(err) {
		return httpkit.WriteJSON(w, http.StatusOK, notRun(err))
	} else if err != nil {
		return err
	}
	defer run.Content().Close()
	return httpkit.WriteJSON(w, http.StatusOK, h.deliver(r.Context(), j, run))
}

// modelCanMend picks the refusals that are sent as output, since the client hides an HTTP error's text from the model.
func modelCanMend(err error) bool {
	return slices.Contains([]fault.Kind{fault.Invalid, fault.TooLarge}, fault.KindOf(err))
}

func (h *handlers) prepare(r *http.Request, p program) (request engine.Request, j job, err error) {
	language, offered := languages[p.Lang]
	switch {
	case r.Header.Get(workspaceHeader) != "":
		return request, j, httpkit.Refuse(http.StatusNotImplemented, "this server has no attached workspaces")
	case !offered:
		return request, j, fault.Invalid.Errorf("the language %.40q is not available here: use py, js, ts or bash", p.Lang)
	case len(p.Files) > maxInputs:
		return request, j, fault.TooLarge.Errorf("the call has %d files, above the limit of %d", len(p.Files), maxInputs)
	}
	// The door stores the outputs itself, under ids of the protocol's form.
	request = engine.Request{Sandbox: engine.Sandbox{Language: language}, Code: p.Code, Args: p.Args, Mode: engine.Script, Transient: true}
	if p.TimeoutMS > 0 {
		request.Timeout = time.Duration(min(p.TimeoutMS*float64(time.Millisecond), float64(h.engine.Limits().MaxTimeout)))
	}
	u := userOf(r, p.UserID)
	j.Owner = u.own()
	files := make([]engine.InputFile, len(p.Files))
	missing := each(len(files), func(i int) (err error) {
		files[i], err = h.input(r.Context(), u, p.Files[i])
		return err
	})
	// A file that can't be placed doesn't stop the run: the client names it again
	// in each call, so no code could run in that chat any more.
	taken := names{}
	for i, file := range slices.Backward(files) {
		switch err := missing[i]; {
		case file.Name != "" && !taken.take(file.Name): // the later wins even if it is gone, or the older would pass for it
		case fault.KindOf(err) == fault.NotFound:
			j.Notes = append(j.Notes, fmt.Sprintf("%.200q is not in /mnt/data: it may have expired or been deleted", p.Files[i].Name))
		case modelCanMend(err):
			j.Notes = append(j.Notes, fmt.Sprintf("%.200q is not in /mnt/data: %s", p.Files[i].Name, err))
		case err != nil:
			return request, j, err
		default:
			request.Files, j.Inputs = append(request.Files, file), append(j.Inputs, p.Files[i])
		}
	}
	slices.Reverse(j.Inputs)
	label, _ := json.Marshal(j) // it is all text
	if len(label) > maxJobBytes {
		return request, j, fault.TooLarge.Errorf("the names and ids of the files are above the limit of %d bytes", maxJobBytes)
	}
	request.Label = Name + string(label) // for a run that a later request continues
	return request, j, nil
}

// names has the paths of a work directory: true for a file, and false for a directory.
type names map[string]bool

// take adds a file, unless its path is in use or leads through another file.
func (n names) take(name string) bool {
	if _, used := n[name]; used {
		return false
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if n[dir] {
			return false
		}
		n[dir] = false
	}
	n[name] = true
	return true
}

func (h *handlers) input(ctx context.Context, u user, ref fileRef) (engine.InputFile, error) {
	name, errName := cleanName(ref.Name)
	owner, errOwner := u.reader(ref.Kind, ref.ResourceID)
	if err := cmp.Or(errName, errOwner); err != nil {
		return engine.InputFile{}, err
	}
	_, err := h.store.Asset(ctx, owner, store.AssetIDFor(ref.ID))
	return engine.InputFile{Name: name, Open: func(ctx context.Context) (io.ReadCloser, error) {
		return h.store.OpenAsset(ctx, owner, store.AssetIDFor(ref.ID))
	}}, err
}
