package store_test

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/storetest"
)

const day = 24 * time.Hour

func TestByDefaultEverythingStays(t *testing.T) {
	s := onDisk(t, t.TempDir())(store.Options{})
	chart := testkit.Must(putAsset(s, alice, "png"))
	testkit.Must(putFrame(s, alice, "arrow"))
	s.Advance(3650 * day)
	check(t, s.Sweep(t.Context()))
	wantObjects(t, s, 3)
	wantFault(t, errorOf(fetch(s, chart.URL)), fault.Forbidden, "expired at")
	testkit.Must(fetch(s, testkit.Must(s.Asset(t.Context(), alice, chart.ID)).URL))
}

func TestSweepRemovesOnlyWhatHasExpired(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s, generous := open(store.Options{AssetLifetime: 7 * day}), open(store.Options{AssetLifetime: 30 * day})
		testkit.Must(putAsset(s, alice, "for a week"))
		lasting, frame := testkit.Must(putAsset(generous, alice, "for a month")), testkit.Must(putFrame(s, alice, "arrow"))
		testkit.Must(putReport(s, alice, "html"))

		s.Advance(6 * day)
		check(t, s.Sweep(t.Context()))
		wantObjects(t, s, 5)
		s.Advance(2 * day)
		check(t, s.Sweep(t.Context()))
		wantObjects(t, s, 4)
		testkit.Must(s.Asset(t.Context(), alice, lasting.ID))
		testkit.Must(frameData(s, alice, frame.ID))
	})
}

func TestALabelledAssetExpiresByItself(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s, generous, ctx := open(store.Options{}), open(store.Options{AssetLifetime: 30 * day}), t.Context()
		check(t, s.PutAssetAs(ctx, alice, "brief", "a.txt", "text/plain", 2*day, strings.NewReader("a")))
		check(t, generous.PutAssetAs(ctx, alice, "lasting", "b.txt", "text/plain", 2*day, strings.NewReader("b")))

		s.Advance(day)
		check(t, s.Sweep(ctx))
		testkit.Must(s.OpenAsset(ctx, alice, store.AssetIDFor("brief"))).Close()
		s.Advance(2 * day)
		check(t, s.Sweep(ctx))
		wantObjects(t, s, 1)
		testkit.Must(s.Asset(ctx, alice, store.AssetIDFor("lasting")))
	})
}

func TestSweepRemovesDataWhoseRecordNeverCame(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s, ctx := open(store.Options{}), t.Context()
		testkit.Must(putFrame(s, alice, "arrow"))
		stray := path.Dir(firstKey(t, s)) + "/" + store.NewID("df_") + ".arrow"
		check(t, s.Backend().Put(ctx, store.Upload{Key: stray, Path: staged(s, "arrow").Name()}))

		check(t, s.Sweep(ctx))
		wantObjects(t, s, 3) // its writer may be alive
		s.Advance(2 * time.Hour)
		check(t, s.Sweep(ctx))
		wantObjects(t, s, 2)
	})
}

func TestSweepsRunInTheBackground(t *testing.T) {
	dir := t.TempDir()
	s := onDisk(t, dir)(store.Options{AssetLifetime: time.Millisecond, SweepInterval: 5 * time.Millisecond})
	testkit.Must(putAsset(s, alice, "png"))
	for deadline := time.Now().Add(time.Minute); len(testkit.Must(filepath.Glob(dir+"/owners/*/*/assets/*"))) > 0; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the asset was never swept")
		}
	}
}

func TestOnlyVersionsThatWereReplacedAndNeverFetchedExpire(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s, replica, ctx := open(store.Options{}), open(store.Options{}), t.Context()
		put := func(previous store.Asset) store.Asset {
			return testkit.Must(s.PutFileVersion(ctx, alice, "log.txt", "text/plain", previous.ID, strings.NewReader(tenKB)))
		}
		fetchedFirst := put(store.Asset{})
		testkit.Must(fetch(replica, fetchedFirst.URL))
		fetchedLate := put(fetchedFirst)
		readByID := put(fetchedLate)
		never := put(readByID)
		last := put(never)

		s.Advance(59 * time.Minute)
		check(t, s.Sweep(ctx))
		testkit.Must(fetch(replica, fetchedLate.URL))
		testkit.Must(text(replica.OpenAsset(ctx, alice, readByID.ID)))
		if left := time.Until(testkit.Must(s.Asset(ctx, alice, never.ID)).Expires); left > 61*time.Minute {
			t.Errorf("a URL promises %s for a version that will expire", left)
		}
		s.Advance(2 * time.Minute)
		wantFault(t, errorOf(fetch(s, never.URL)), fault.NotFound, never.ID)
		s.Advance(30 * day)
		check(t, s.Sweep(ctx))
		var left []string
		for _, asset := range storetest.List(ctx, replica.Assets, alice) {
			left = append(left, asset.ID)
		}
		if want := []string{last.ID, fetchedLate.ID, fetchedFirst.ID}; !slices.Equal(left, want) {
			t.Errorf("left %v, want %v", left, want)
		}
		for _, id := range left {
			check(t, s.DeleteAsset(ctx, alice, id))
		}
		wantObjects(t, s, 0)
	})
}

func TestAnExpiredVersionGivesBackItsRoomWithoutASweep(t *testing.T) {
	s := onDisk(t, t.TempDir())(store.Options{ReplacedLifetime: time.Millisecond})
	var last store.Asset
	for range 15 {
		last = testkit.Must(s.PutFileVersion(t.Context(), alice, "log.txt", "text/plain", last.ID, strings.NewReader(tenKB)))
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if keys, _ := s.OwnedKeys(t.Context()); len(keys) == 1 && strings.HasSuffix(keys[0], last.ID) {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("left %q", keys)
		}
	}
}

func TestSweepMendsTheIndex(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s, ctx := open(store.Options{}), t.Context()
		unlisted := testkit.Must(putAsset(s, alice, "png"))
		_, index := s.OwnedKeys(ctx)
		testkit.Must(putReport(s, alice, "html"))
		keys, _ := s.OwnedKeys(ctx)
		check(t, s.Backend().Delete(ctx, index[0], keys[1]))
		if reports := storetest.List(ctx, s.Reports, alice); len(reports) > 0 {
			t.Errorf("an entry with no record lists %v", reports)
		}

		s.Advance(2 * time.Hour)
		check(t, s.Sweep(ctx))
		if assets := storetest.List(ctx, s.Assets, alice); len(assets) != 1 || assets[0].ID != unlisted.ID {
			t.Errorf("listed %v", assets)
		}
		wantObjects(t, s, 1)
	})
}
