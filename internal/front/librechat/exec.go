package librechat

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

// workspaceHeader asks for a project on a machine of the user's own.
const workspaceHeader = "X-LibreChat-Code-Workspace-ID"

// maxInputs is as many as the engine takes.
const maxInputs = 1000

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
	// Of two files with one name the later wins. A file that is gone doesn't stop the run:
	// the client names it again in each call, so no code could run in that chat any more.
	placed := map[string]bool{}
	for i, file := range slices.Backward(files) {
		switch err := missing[i]; {
		case fault.KindOf(err) == fault.NotFound:
			j.Notes = append(j.Notes, fmt.Sprintf("%.200q is not in /mnt/data: it may have expired or been deleted", p.Files[i].Name))
		case modelCanMend(err):
			j.Notes = append(j.Notes, fmt.Sprintf("%.200q is not in /mnt/data: %s", p.Files[i].Name, err))
		case err != nil:
			return request, j, err
		case !placed[file.Name]:
			placed[file.Name] = true
			request.Files, j.Inputs = append(request.Files, file), append(j.Inputs, p.Files[i])
		}
	}
	slices.Reverse(j.Inputs)
	return request, j, nil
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
