package store_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
)

var tenKB = strings.Repeat("x", 10_000)

func TestQuotasBindTenantsAndTheirKey(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		options := store.Options{Quota: store.Quota{TenantBytes: 25_000, KeyBytes: 35_000}, KeyQuotas: map[string]store.Quota{"admin": {}}}
		s := open(options)
		frame := testkit.Must(putFrame(s, alice, tenKB))
		testkit.Must(putReport(s, alice, tenKB))
		wantFault(t, errorOf(putAsset(s, alice, tenKB)), fault.StorageFull, "tenant's storage quota of 25000 bytes")
		testkit.Must(putAsset(s, bob, tenKB))
		wantFault(t, errorOf(putFrame(s, bob, tenKB)), fault.StorageFull, "API key's storage quota")
		wantFault(t, errorOf(putFrame(open(options), bob, tenKB)), fault.StorageFull, "API key's storage quota")
		wantObjects(t, s, 4)

		testkit.Must(putAsset(s, store.Caller{Owner: store.Owner{Key: "admin"}}, strings.Repeat(tenKB, 5)))
		check(t, s.DeleteFrame(t.Context(), alice, frame.ID))
		testkit.Must(putAsset(s, bob, tenKB))
	})
}

func TestWritesAtOnceCannotOverrunAQuota(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s := open(store.Options{Quota: store.Quota{TenantBytes: 55_000}})
		var stored atomic.Int32
		var writers sync.WaitGroup
		for range 20 {
			writers.Go(func() {
				if _, err := putAsset(s, alice, tenKB); err == nil {
					stored.Add(1)
				}
			})
		}
		writers.Wait()
		if stored.Load() != 5 {
			t.Errorf("%d of the writes fitted, want 5", stored.Load())
		}
		wantObjects(t, s, 5)
	})
}
