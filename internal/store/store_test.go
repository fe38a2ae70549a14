package store_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/storetest"
)

func TestFrameOutlivesItsProcess(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		first, ctx := open(store.Options{}), t.Context()
		want := store.Frame{
			Notes:       []string{"sales.csv: Row 9 was left out as a total."},
			Description: "Monthly\nsales", Rows: 12, Columns: []store.Column{{Name: "月", Type: "string"}},
			Origin:  store.Origin{Kind: "sql", Name: "shop", Text: strings.Repeat("select 1 -- ", 1000)},
			Lineage: store.Lineage{Scope: "rep:3", Confidential: true},
		}
		put := testkit.Must(first.PutFrame(ctx, alice.Owner, staged(first, "arrow"), want))
		want.ID, want.Created = put.ID, put.Created
		check(t, first.Close())
		if !regexp.MustCompile(`^df_[a-z0-9]{26}$`).MatchString(want.ID) {
			t.Errorf("id is %q", want.ID)
		}

		second := open(store.Options{})
		if got := storetest.List(ctx, second.Frames, alice); !reflect.DeepEqual(got, []store.Frame{want}) {
			t.Errorf("got %+v", got)
		}
		path := testkit.Must(second.FramePath(ctx, alice, want.ID))
		if mode := testkit.Must(os.Stat(path)).Mode().Perm(); mode != 0o644 || string(testkit.Must(os.ReadFile(path))) != "arrow" {
			t.Errorf("the data has mode %o, or is not what was stored", mode)
		}
		mapped := testkit.Must(os.Open(path))
		defer mapped.Close()
		check(t, syscall.Flock(int(mapped.Fd()), syscall.LOCK_EX)) // as a sandbox could
		check(t, second.DeleteFrame(ctx, alice, want.ID))
		wantFault(t, errorOf(second.FramePath(ctx, alice, want.ID)), fault.NotFound, want.ID)
		if _, err := os.Stat(path); err == nil {
			t.Error("the data is still on the disk")
		}
		wantObjects(t, second, 0)
	})
}

func TestReportsKeepTheirCodeAndListNewestFirst(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s, ctx := open(store.Options{}), t.Context()
		older := testkit.Must(putReport(s, alice, "old"))
		s.Advance(time.Minute)
		report := store.Report{Title: "Sales", Source: "<p>é\n</p>", Compiled: "h('p')", Frames: []store.ReportFrame{{ID: "df_gone"}}}
		id := testkit.Must(s.PutReport(ctx, alice, report, strings.NewReader("<html>"))).ID

		got := testkit.Must(s.Report(ctx, alice, id))
		if got.Title != "Sales" || got.Source != report.Source || got.Compiled != report.Compiled || got.Size != 6 || got.Frames[0].ID != "df_gone" {
			t.Errorf("got %+v", got)
		}
		if html := testkit.Must(fetch(s, got.URL)); html != "<html>" {
			t.Errorf("the URL gives %q", html)
		}
		if all := storetest.List(ctx, s.Reports, alice); len(all) != 2 || all[0].ID != id || all[1].ID != older.ID || all[0].Source != "" {
			t.Errorf("listed %+v", all)
		}
		check(t, s.DeleteReport(ctx, alice, id))
		wantFault(t, errorOf(fetch(s, got.URL)), fault.NotFound, id)
	})
}

func TestContentServesRangesAndNothingBeforeItself(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s := open(store.Options{})
		html := strings.Repeat("0123456789", 1000)
		content := testkit.Must(s.OpenReport(t.Context(), alice, testkit.Must(putReport(s, alice, html)).ID))
		defer content.Close()
		check(t, iotest.TestReader(struct{ io.Reader }{content}, []byte(html)))
		if _, err := content.Seek(-int64(len(html))-1, io.SeekCurrent); err == nil {
			t.Error("a seek reached the report's source")
		}
		request, reply := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		request.Header.Set("Range", "bytes=9003-9006")
		http.ServeContent(reply, request, content.Name, content.Created, content)
		if reply.Body.String() != "3456" {
			t.Errorf("the range is %q", reply.Body)
		}

		empty := testkit.Must(putAsset(s, alice, ""))
		if got := testkit.Must(fetch(s, empty.URL)); got != "" || empty.Size != 0 {
			t.Errorf("an empty file became %q", got)
		}
	})
}

func TestOnlyTheOwnerReachesAnything(t *testing.T) {
	scoped := func(scope store.Scope) store.Caller { return store.Caller{Owner: alice.Owner, Scope: scope} }
	onEachBackend(t, func(t *testing.T, open opener) {
		s, ctx, maker := open(store.Options{}), t.Context(), scoped("rep:3")
		frame, asset, report := testkit.Must(putFrame(s, maker, "f")).ID, testkit.Must(putAsset(s, maker, "a")).ID, testkit.Must(putReport(s, maker, "r")).ID
		listed := func(c store.Caller) int {
			return len(storetest.List(ctx, s.Frames, c)) + len(storetest.List(ctx, s.Assets, c)) + len(storetest.List(ctx, s.Reports, c))
		}
		attempts := func(c store.Caller) []error {
			return []error{
				errorOf(s.Frame(ctx, c, frame)), errorOf(s.FramePath(ctx, c, frame)), errorOf(s.OpenFrame(ctx, c, frame)),
				errorOf(s.Asset(ctx, c, asset)), errorOf(text(s.OpenAsset(ctx, c, asset))),
				errorOf(s.Report(ctx, c, report)), errorOf(text(s.OpenReport(ctx, c, report))),
				s.DeleteFrame(ctx, c, frame), s.DeleteAsset(ctx, c, asset), s.DeleteReport(ctx, c, report),
			}
		}
		for _, stranger := range []store.Caller{bob, {Owner: store.Owner{Key: "other", Tenant: "alice"}}, {Owner: store.Owner{Key: "backend"}}, scoped("rep:4")} {
			for _, err := range attempts(stranger) {
				wantFault(t, err, fault.NotFound, "there is no")
			}
			if n := listed(stranger); n != 0 {
				t.Errorf("%v lists %d things", stranger, n)
			}
		}
		for _, id := range []string{"", ".", "../../../../signing-key", frame + ".arrow", frame + "/", strings.ToUpper(frame), asset} {
			wantFault(t, errorOf(s.Frame(ctx, alice, id)), fault.NotFound, "there is no frame")
		}
		if listed(maker) != 3 || listed(alice) != 3 {
			t.Error("the owner doesn't list all three")
		}
		check(t, errors.Join(attempts(maker)...))
		wantObjects(t, s, 0)
	})
}

func TestDeleteTenantSparesTheOthers(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s, ctx := open(store.Options{}), t.Context()
		doomed := store.Caller{Owner: store.Owner{Key: "backend", Tenant: "../"}}
		path := testkit.Must(s.FramePath(ctx, doomed, testkit.Must(putFrame(s, doomed, "f")).ID))
		testkit.Must(putAsset(s, doomed, "a"))
		testkit.Must(putReport(s, doomed, "r"))
		kept := testkit.Must(putAsset(s, bob, "bob's"))

		check(t, s.DeleteTenant(ctx, doomed.Owner))
		check(t, s.DeleteTenant(ctx, doomed.Owner))
		wantObjects(t, s, 1)
		if _, err := os.Stat(path); err == nil || testkit.Must(fetch(s, kept.URL)) != "bob's" {
			t.Error("the wrong things were deleted")
		}
		testkit.Must(putAsset(s, doomed, "back again"))
	})
}

func TestARequestStoresNothingOnceItsTenantIsDeleted(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s, replica := open(store.Options{}), open(store.Options{})
		begin := func() context.Context { return store.WithRequest(t.Context(), store.Request{Began: time.Now()}) }
		put := func(ctx context.Context, c store.Caller) []error {
			return []error{
				errorOf(s.PutAsset(ctx, c, "a", "text/plain", strings.NewReader("a"))),
				errorOf(s.PutFrame(ctx, c.Owner, staged(s, "f"), store.Frame{})),
				errorOf(s.PutReport(ctx, c, store.Report{}, strings.NewReader("r"))),
			}
		}
		early := begin()
		var writers sync.WaitGroup
		for range 4 {
			writers.Go(func() {
				for errors.Join(put(early, alice)...) == nil {
					runtime.Gosched()
				}
			})
		}
		check(t, errors.Join(put(early, alice)...))
		check(t, replica.DeleteTenant(t.Context(), alice.Owner))
		writers.Wait()
		for _, err := range put(early, alice) {
			wantFault(t, err, fault.Forbidden, "tenant was deleted")
		}
		wantObjects(t, s, 0)
		check(t, errors.Join(append(put(early, bob), put(begin(), alice)...)...))
	})
}

func TestTemporaryFrameIsInNoListAndEndsWithItsRelease(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s, ctx := open(store.Options{Quota: store.Quota{TenantBytes: 15_000}}), t.Context()
		frame, release, err := s.PutTemporaryFrame(ctx, alice.Owner, staged(s, tenKB), store.Frame{Lineage: store.Lineage{Scope: "rep=3"}})
		check(t, err)
		path := testkit.Must(s.FramePath(ctx, alice, frame.ID))
		if testkit.Must(frameData(s, alice, frame.ID)) != tenKB || len(storetest.List(ctx, s.Frames, alice)) > 0 {
			t.Error("it should be readable, and not listed")
		}
		for _, stranger := range []store.Caller{bob, {Owner: alice.Owner, Scope: "rep=4"}} {
			wantFault(t, errorOf(s.FramePath(ctx, stranger, frame.ID)), fault.NotFound, frame.ID)
		}
		wantFault(t, errorOf(putAsset(s, alice, tenKB)), fault.StorageFull, "quota")
		wantObjects(t, s, 0)

		release()
		wantFault(t, errorOf(s.Frame(ctx, alice, frame.ID)), fault.NotFound, frame.ID)
		if onDiskNow(path) {
			t.Error("its data is still on the disk")
		}
		testkit.Must(putAsset(s, alice, tenKB))
	})
}

func TestAnAssetIsNeverWholeInMemory(t *testing.T) {
	const size = 48 << 20
	onEachBackend(t, func(t *testing.T, open opener) {
		s := open(store.Options{})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		zeros := testkit.Must(os.Open("/dev/zero"))
		defer zeros.Close()
		asset := testkit.Must(s.PutAsset(t.Context(), alice, "big", "text/plain", io.LimitReader(zeros, size)))
		content := testkit.Must(s.OpenAsset(t.Context(), alice, asset.ID))
		defer content.Close()
		read := testkit.Must(io.Copy(io.Discard, content))
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; read != size || allocated > size/4 {
			t.Errorf("read %d bytes, and allocated %d", read, allocated)
		}
	})
}

func TestFailedPutLeavesNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s := open(store.Options{})
		cut := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(context.Canceled))
		if _, err := s.PutAsset(t.Context(), alice, "a", "text/plain", cut); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		wantObjects(t, s, 0)
	})
}

func TestDamagedRecordIsAnErrorThatSparesTheList(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s, ctx := open(store.Options{}), t.Context()
		damaged := testkit.Must(putReport(s, alice, "r"))
		key := firstKey(t, s)
		testkit.Must(putReport(s, alice, "r"))
		check(t, s.Backend().Put(ctx, store.Upload{Key: key, Path: staged(s, "{}\n").Name()}))

		wantFault(t, errorOf(s.Report(ctx, alice, damaged.ID)), fault.Internal, "damaged")
		if all := storetest.List(ctx, s.Reports, alice); len(all) != 1 {
			t.Errorf("listed %+v", all)
		}
	})
}

func BenchmarkPutChart(b *testing.B) {
	s, png := onDisk(b, b.TempDir())(store.Options{}), strings.Repeat("x", 30<<10)
	for b.Loop() {
		testkit.Must(putAsset(s, alice, png))
	}
}

func BenchmarkOpen(b *testing.B) {
	dir := b.TempDir()
	for b.Loop() {
		check(b, testkit.Must(store.Open(store.Options{Dir: dir})).Close())
	}
}
