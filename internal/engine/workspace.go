package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"glovebox/internal/fault"
	"glovebox/internal/jail"
	"glovebox/internal/store"
)

// workspace is a sandbox in use, and all that it has been given: for one run, or
// for the life of a session. One goroutine uses it at a time, but for what mu guards.
type workspace struct {
	engine   *Engine
	owner    store.Owner
	settings Sandbox
	session  bool
	lineage  atomic.Pointer[store.Lineage]

	box      *sandbox
	buried   bool // a session's interpreter is dead
	oomKills int64
	frames   map[string]string // by name and by id, to the id
	attached map[string]bool   // frames that are mounted in the jail
	notes    []string          // of the frames that the code has loaded, which pass to those that it saves
	packages []string
	versions map[string]string // a session's files, to the id of each one's last asset
	releases []func()          // end the frames that transient runs have saved

	proxyURL   string
	closeProxy context.CancelFunc

	mu      sync.Mutex
	disk    *jail.Disk
	known   map[string]jail.FileInfo // files that the caller has given or been given
	granted map[string]int64         // quota added for those that it gave
}

func (e *Engine) newWorkspace(c store.Caller, settings Sandbox, session bool) *workspace {
	w := &workspace{engine: e, owner: c.Owner, settings: settings, session: session, frames: map[string]string{}, versions: map[string]string{}}
	w.lineage.Store(&store.Lineage{Scope: c.Scope})
	return w
}

// caller is on whose behalf the sandbox acts.
func (w *workspace) caller() store.Caller {
	return store.Caller{Owner: w.owner, Scope: w.lineage.Load().Scope}
}

// open takes a sandbox, and says whether one was waiting.
func (w *workspace) open(ctx context.Context, k kind) (hit bool, err error) {
	box, hit, err := w.engine.takeSandbox(ctx, k, w.settings.MemoryMB, w.engine.admission.rank(w.owner))
	if err != nil {
		return false, err
	}
	w.box, w.oomKills, w.attached, w.proxyURL = box, 0, map[string]bool{}, ""
	w.mu.Lock()
	defer w.mu.Unlock()
	w.disk, w.known, w.granted = box.jail.Disk, map[string]jail.FileInfo{}, map[string]int64{}
	return hit, nil
}

func (e *Engine) takeSandbox(ctx context.Context, k kind, memoryMB, rank int) (*sandbox, bool, error) {
	box, hit, err := e.pool(k).take(ctx, rank)
	if err != nil {
		return nil, false, err
	}
	if err := box.limitMemory(memoryMB); err != nil {
		e.discard(box)
		return nil, false, err
	}
	return box, hit, nil
}

func (w *workspace) close() {
	w.disconnect()
	w.engine.discard(w.box)
	for _, release := range w.releases {
		release()
	}
}

// restrict adds to the sandbox's lineage for good, unless the scopes conflict.
func (w *workspace) restrict(more store.Lineage) bool {
	for {
		old := w.lineage.Load()
		joined := *old
		if !joined.Absorb(more) {
			return false
		}
		if w.lineage.CompareAndSwap(old, &joined) {
			return true
		}
	}
}

// receive takes in a request's frames and packages. If it fails, the code gets none of the frames.
func (w *workspace) receive(ctx context.Context, r *Request) error {
	c, lineage := w.caller(), *w.lineage.Load()
	for name, id := range r.Frames {
		frame, err := w.engine.store.Frame(ctx, c, id)
		if err != nil {
			return err
		}
		if !lineage.Absorb(frame.Lineage) {
			return fault.Forbidden.Errorf("the frame %.80q was made under another role, or other variables, "+
				"than the rest of this sandbox's data", name)
		}
	}
	for _, name := range r.Install {
		if _, err := w.require(ctx, name); err != nil {
			return err
		}
	}
	if !w.restrict(lineage) {
		return fault.Forbidden.Errorf("this session has been taken under another role")
	}
	if lineage.Confidential {
		w.disconnect()
	}
	for id := range maps.Values(r.Frames) {
		w.frames[id] = id
	}
	maps.Copy(w.frames, r.Frames)
	return nil
}

// require has a package installed, if the operator allows it.
func (w *workspace) require(ctx context.Context, name string) ([]string, error) {
	paths, err := w.engine.tools.Require(ctx, runtimes[w.settings.Language.runtime()].Ecosystem(), name)
	for _, path := range paths {
		if !slices.Contains(w.packages, path) {
			w.packages = append(w.packages, path)
		}
	}
	return paths, err
}

// connect gives the sandbox its way to the hosts that the operator listed, if it may have one.
func (w *workspace) connect() error {
	e := w.engine
	if e.proxy == nil || w.proxyURL != "" || w.settings.Policy == Strict || w.lineage.Load().Confidential {
		return nil
	}
	listener, err := w.box.jail.Listen()
	if err != nil {
		return unavailable(err)
	}
	ctx, cancel := context.WithCancel(e.life)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		defer listener.Close()
		e.proxy.Serve(ctx, listener)
	}()
	w.proxyURL, w.closeProxy = "http://"+listener.Addr().String(), func() { cancel(); <-stopped }
	return nil
}

// disconnect returns once every connection to the outside is closed.
func (w *workspace) disconnect() {
	if w.proxyURL != "" {
		w.closeProxy()
		w.proxyURL = ""
	}
}
