// Package enginetest gives tests a real engine, with real jails and the runtimes
// of the user's own cache.
package enginetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"testing"

	"glovebox/internal/engine"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
	"glovebox/internal/toolchain"
)

// Caller is whom tests run as, unless they are about owners.
var Caller = store.Caller{Owner: store.Owner{Key: "test"}}

// Rig is an engine and what it stands on.
type Rig struct {
	Engine *engine.Engine
	Store  *store.Store
	Tools  *toolchain.Toolchain
	Dir    string // the store's

	storage store.Options
	options engine.Options
}

func open(storage store.Options, configure ...func(*engine.Options)) (*Rig, error) {
	dir, err := os.MkdirTemp("", "glovebox-test-")
	if err != nil {
		return nil, err
	}
	r := &Rig{Dir: dir, Tools: toolchain.New(toolchain.Options{
		CacheDir: os.Getenv("GLOVEBOX_CACHE_DIR"), Python: os.Getenv("GLOVEBOX_PYTHON"), Node: os.Getenv("GLOVEBOX_NODE"), Progress: os.Stderr,
		PyodideURL: dir, // holds no packages, so that no test depends on the CDN
	})}
	storage.Dir = dir
	r.storage, r.options = storage, engine.Options{Limits: engine.DefaultLimits()}
	for _, change := range configure {
		if change != nil {
			change(&r.options)
		}
	}
	if err := r.start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return r, nil
}

func (r *Rig) start() (err error) {
	if r.Store, err = store.Open(r.storage); err != nil {
		return err
	}
	if r.Engine, err = engine.New(r.Tools, r.Store, r.options); err != nil {
		return errors.Join(err, r.Store.Close())
	}
	return nil
}

// Restart replaces the engine and the store with new ones over the same data, after
// calling each of between. Sessions keep only what they have saved.
func (r *Rig) Restart(t testing.TB, between ...func()) {
	t.Helper()
	err := errors.Join(r.Engine.Close(), r.Store.Close())
	for _, f := range between {
		f()
	}
	if err := errors.Join(err, r.start()); err != nil {
		t.Fatal(err)
	}
}

// Find returns one of Caller's sessions.
func (r *Rig) Find(t testing.TB, id string) *engine.Session {
	t.Helper()
	session, err := r.Engine.Session(t.Context(), Caller, id)
	if err != nil {
		t.Fatal(err)
	}
	return session
}

func (r *Rig) close() error {
	return errors.Join(r.Engine.Close(), r.Store.Close(), os.RemoveAll(r.Dir))
}

// New returns a rig for one test.
func New(t testing.TB, configure ...func(*engine.Options)) *Rig {
	t.Helper()
	return NewWithStore(t, store.Options{}, configure...)
}

// NewWithStore is New for a test of what the store refuses.
func NewWithStore(t testing.TB, storage store.Options, configure ...func(*engine.Options)) *Rig {
	t.Helper()
	r, err := open(storage, configure...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

var shared struct {
	sync.Once
	rig *Rig
	err error
}

// Shared returns the test binary's one rig. Its TestMain must call Main or Close.
func Shared(t testing.TB) *Rig {
	t.Helper()
	shared.Do(func() { shared.rig, shared.err = open(store.Options{}) })
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	return shared.rig
}

// Close closes the shared rig, if it was used.
func Close() error {
	if shared.rig == nil {
		return nil
	}
	return shared.rig.close()
}

// Main runs the tests, calls each of after, closes the shared rig and exits.
func Main(m *testing.M, after ...func()) {
	code := m.Run()
	for _, cleanUp := range after {
		cleanUp()
	}
	if err := Close(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// Run runs a request as Caller, and fails the test if the service does.
func (r *Rig) Run(t testing.TB, request engine.Request) *engine.Execution {
	t.Helper()
	execution, err := r.Engine.Run(t.Context(), Caller, request)
	if err != nil {
		t.Fatal(err)
	}
	return execution
}

// Content returns all of an image or a file.
func Content(o engine.Output) []byte {
	content := testkit.Must(o.Open(context.Background()))
	defer content.Close()
	return testkit.Must(io.ReadAll(content))
}

// Session starts a session as Caller, for the length of the test.
func (r *Rig) Session(t testing.TB, sandbox engine.Sandbox) *engine.Session {
	t.Helper()
	session, err := r.Engine.CreateSession(t.Context(), Caller, engine.SessionOptions{Sandbox: sandbox})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if found, err := r.Engine.Session(context.Background(), Caller, session.ID()); err == nil {
			found.Close()
		}
	})
	return session
}
