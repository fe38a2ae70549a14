package admission

import (
	"context"
	"errors"
	"testing"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

var (
	alice     = store.Owner{Key: "a", Tenant: "1"}
	colleague = store.Owner{Key: "a", Tenant: "2"}
	bob       = store.Owner{Key: "b"}
)

func mustJoin(t *testing.T, a *Queue, o store.Owner, wantTicket bool) *ticket {
	t.Helper()
	ticket, err := a.join(o, hurried)
	if err != nil || (ticket != nil) != wantTicket {
		t.Fatalf("%v: ticket %v, error %v", o, ticket, err)
	}
	return ticket
}

func TestQuotasLeaveRoomForOthers(t *testing.T) {
	a := New(Limits{Concurrency: 4, KeyConcurrency: 3, TenantConcurrency: 2, Queue: 9})
	mustJoin(t, a, alice, false)
	mustJoin(t, a, alice, false)
	mustJoin(t, a, alice, true)
	mustJoin(t, a, colleague, false)
	mustJoin(t, a, colleague, true)
	mustJoin(t, a, bob, false)
	mustJoin(t, a, bob, true)
}

func TestQueueIsSharedFairly(t *testing.T) {
	a := New(Limits{Concurrency: 2, KeyConcurrency: 2, TenantConcurrency: 2, Queue: 3})
	mustJoin(t, a, alice, false)
	mustJoin(t, a, alice, false)
	first, _, last := mustJoin(t, a, alice, true), mustJoin(t, a, alice, true), mustJoin(t, a, alice, true)
	if _, err := a.join(alice, hurried); fault.KindOf(err) != fault.Busy {
		t.Fatalf("past the bound: %v", err)
	}
	newcomer := mustJoin(t, a, bob, true)
	if len(last.verdict) == 0 || fault.KindOf(<-last.verdict) != fault.Busy {
		t.Fatal("the queue did not shed from the tenant that filled it")
	}
	a.Leave(alice)
	if len(newcomer.verdict) == 0 || len(first.verdict) > 0 {
		t.Fatal("the free place did not go to the key that runs least")
	}
	a.Leave(alice)
	if len(first.verdict) == 0 {
		t.Fatal("a tenant's own runs did not keep their order")
	}
}

func TestPatientRunsGiveWayAndAreNeverShed(t *testing.T) {
	a := New(Limits{Concurrency: 1, KeyConcurrency: 1, TenantConcurrency: 1, Queue: 1})
	mustJoin(t, a, alice, false)
	patient, _ := a.join(alice, Patient)
	plain := mustJoin(t, a, alice, true)
	resuming, _ := a.join(alice, Resuming)
	if _, err := a.join(bob, hurried); fault.KindOf(err) != fault.Busy {
		t.Fatalf("past the bound: %v", err)
	}
	for i, next := range []*ticket{resuming, plain, patient} {
		if a.Leave(alice); len(next.verdict) == 0 || <-next.verdict != nil {
			t.Fatalf("place %d went to another", i+1)
		}
	}
}

func TestWaitingEnds(t *testing.T) {
	a := New(Limits{Concurrency: 1, KeyConcurrency: 1, TenantConcurrency: 1, Queue: 1, QueueTimeout: time.Millisecond})
	mustJoin(t, a, alice, false)
	if err := a.Enter(t.Context(), bob); fault.KindOf(err) != fault.Busy {
		t.Errorf("after the queue's timeout: %v", err)
	}
	a.limits.QueueTimeout = time.Hour
	hungUp, cancel := context.WithCancel(t.Context())
	cancel()
	if err := a.Enter(hungUp, bob); !errors.Is(err, context.Canceled) {
		t.Errorf("after hanging up: %v", err)
	}
	if running, queued := a.Load(); running != 1 || queued != 0 {
		t.Errorf("%d running and %d queued", running, queued)
	}
}
