package store_test

import (
	"path"
	"strings"
	"testing"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

const day = 24 * time.Hour

func sessionFrame(t *testing.T, s *store.Store) string {
	return must(s.PutSessionFrame(t.Context(), alice.Owner, staged(s, "arrow"), store.Frame{})).ID
}

func TestSweepRemovesOnlyWhatHasExpired(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s, generous := open(store.Options{}), open(store.Options{AssetLifetime: 30 * day})
		must(putAsset(s, alice, "for a week"))
		lasting, frame := must(putAsset(generous, alice, "for a month")), must(putFrame(s, alice, "arrow"))
		must(putReport(s, alice, "html"))

		s.Advance(6 * day)
		check(t, s.Sweep(t.Context()))
		wantObjects(t, s, 5)
		s.Advance(2 * day)
		check(t, s.Sweep(t.Context()))
		wantObjects(t, s, 4)
		must(s.Asset(t.Context(), alice, lasting.ID))
		must(frameData(s, alice, frame.ID))
	})
}

func TestSweepRemovesDataWhoseRecordNeverCame(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s, ctx := open(store.Options{}), t.Context()
		must(putFrame(s, alice, "arrow"))
		stray := path.Dir(must(s.OwnedKeys(ctx))[0]) + "/" + store.NewID("df_") + ".arrow"
		check(t, s.Backend().Put(ctx, store.Upload{Key: stray, Path: staged(s, "arrow").Name()}))

		check(t, s.Sweep(ctx))
		wantObjects(t, s, 3) // its writer may be alive
		s.Advance(2 * time.Hour)
		check(t, s.Sweep(ctx))
		wantObjects(t, s, 2)
	})
}

func TestSweepsRunInTheBackground(t *testing.T) {
	s := onDisk(t, t.TempDir())(store.Options{AssetLifetime: time.Millisecond, SweepInterval: 5 * time.Millisecond})
	must(putAsset(s, alice, "png"))
	for deadline := time.Now().Add(time.Minute); len(must(s.OwnedKeys(t.Context()))) > 0; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the asset was never swept")
		}
	}
}

func TestSessionTakesOnlyItsUnusedFrames(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s, replica, ctx := open(store.Options{}), open(store.Options{}), t.Context()
		unused, exported, reported := sessionFrame(t, s), sessionFrame(t, s), sessionFrame(t, s)
		uploaded := must(putFrame(s, alice, "arrow")).ID
		check(t, replica.KeepFrame(ctx, alice, exported))
		must(replica.PutReport(ctx, alice, store.Report{Frames: []store.ReportFrame{{ID: reported}}}, strings.NewReader("html")))

		check(t, s.ReleaseFrames(ctx, alice.Owner, []string{unused, exported, reported, uploaded, "df_unknown"}))
		wantFault(t, errorOf(s.Frame(ctx, alice, unused)), fault.NotFound, unused)
		for _, id := range []string{exported, reported, uploaded} {
			must(frameData(replica, alice, id))
		}
		wantObjects(t, s, 7)
	})
}

func TestUnusedFramesOutlastADeadProcessByAWeek(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		dead, s, ctx := open(store.Options{}), open(store.Options{}), t.Context()
		abandoned, live := sessionFrame(t, dead), sessionFrame(t, s)
		check(t, dead.Close())

		s.Advance(6 * day)
		check(t, s.Sweep(ctx))
		must(frameData(s, alice, abandoned))
		s.Advance(2 * day)
		check(t, s.Sweep(ctx))
		wantFault(t, errorOf(s.Frame(ctx, alice, abandoned)), fault.NotFound, abandoned)
		must(frameData(s, alice, live))
		wantObjects(t, s, 3)
	})
}
