package store_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
)

func TestProcessesShareAWorkspace(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		stores, ctx := []*store.Store{open(store.Options{}), open(store.Options{})}, t.Context()
		w := testkit.Must(stores[0].CreateWorkspace(ctx, store.Workspace{ID: "chat", Owner: alice.Owner}))
		if _, err := stores[1].CreateWorkspace(ctx, store.Workspace{ID: "chat", Owner: alice.Owner}); !errors.Is(err, store.ErrChanged) {
			t.Errorf("making it twice gave %v", err)
		}
		var edits sync.WaitGroup
		for n := range 8 {
			edits.Go(func() {
				check(t, errorOf(stores[n%2].UpdateWorkspace(ctx, w, func(w *store.Workspace) error {
					w.Frames = append(w.Frames, store.FrameName{Name: fmt.Sprint(n)})
					return nil
				})))
			})
		}
		edits.Wait()
		var listed []store.Workspace
		testkit.Must(stores[1].Workspaces(ctx, alice, store.Page{}, func(w store.Workspace) error { listed = append(listed, w); return nil }))
		if len(listed) != 1 || len(listed[0].Frames) != 8 {
			t.Errorf("listed %+v", listed)
		}
	})
}

func TestOnlyAConnectionsWorkspaceExpires(t *testing.T) {
	s, ctx := onDisk(t, t.TempDir())(store.Options{}), t.Context()
	lasting := testkit.Must(s.CreateWorkspace(ctx, store.Workspace{ID: "lasting", Owner: alice.Owner}))
	upload := testkit.Must(putAsset(s, alice, "uploaded"))
	w := testkit.Must(s.CreateWorkspace(ctx, store.Workspace{
		ID: "connection", Owner: alice.Owner, IdleMS: day.Milliseconds(), Files: []store.WorkspaceFile{{Upload: upload.ID}},
	}))
	check(t, s.BeginTurn(ctx, w, s.NewTurnID(), "a turn"))
	s.Advance(20 * time.Hour)
	testkit.Must(s.UpdateWorkspace(ctx, w, func(*store.Workspace) error { return nil }))
	s.Advance(20 * time.Hour)
	check(t, s.Sweep(ctx))
	testkit.Must(s.ReloadWorkspace(ctx, w))

	s.Advance(3650 * day)
	wantFault(t, errorOf(s.ReloadWorkspace(ctx, w)), fault.NotFound, "expired")
	check(t, s.Sweep(ctx))
	wantFault(t, s.PutTurn(ctx, w, s.NewTurnID(), "a late turn"), fault.NotFound, "expired")
	testkit.Must(s.ReloadWorkspace(ctx, lasting))
	wantObjects(t, s, 1)
}

func TestUnusedWorkspacesMakeWayForNewOnes(t *testing.T) {
	s, ctx := onDisk(t, t.TempDir())(store.Options{}), t.Context()
	s.KeepUnusedWorkspaces(2)
	stranger := store.Caller{Owner: store.Owner{Key: "another key"}}
	create := func(c store.Caller, id string, idle time.Duration) store.Workspace {
		return testkit.Must(s.CreateWorkspace(ctx, store.Workspace{ID: id, Owner: c.Owner, IdleMS: idle.Milliseconds()}))
	}
	create(stranger, "theirs", time.Hour)
	create(alice, "named", 0)
	testkit.Must(s.UpdateWorkspace(ctx, create(alice, "used", time.Hour), func(w *store.Workspace) error {
		w.Session = "ses_1"
		return nil
	}))
	for _, id := range []string{"a", "b", "c", "d"} {
		create(alice, id, time.Hour)
	}
	for id, stays := range map[string]bool{"named": true, "used": true, "a": false, "b": false, "c": true, "d": true} {
		if _, err := s.Workspace(ctx, alice, id); (err == nil) != stays {
			t.Errorf("%s: got %v", id, err)
		}
	}
	testkit.Must(s.Workspace(ctx, stranger, "theirs"))
}
