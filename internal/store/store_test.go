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
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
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
		put := must(first.PutFrame(ctx, alice.Owner, staged(first, "arrow"), want))
		want.ID, want.Created = put.ID, put.Created
		check(t, first.Close())
		if !regexp.MustCompile(`^df_[a-z0-9]{26}$`).MatchString(want.ID) {
			t.Errorf("id is %q", want.ID)
		}

		second := open(store.Options{})
		if got := must(second.Frames(ctx, alice)); !reflect.DeepEqual(got, []store.Frame{want}) {
			t.Errorf("got %+v", got)
		}
		path := must(second.FramePath(ctx, alice, want.ID))
		if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o644 || string(must(os.ReadFile(path))) != "arrow" {
			t.Errorf("the data has mode %o, or is not what was stored", mode)
		}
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
		older := must(putReport(s, alice, "old"))
		s.Advance(time.Minute)
		report := store.Report{Title: "Sales", Source: "<p>é\n</p>", Compiled: "h('p')", Frames: []store.ReportFrame{{ID: "df_gone"}}}
		id := must(s.PutReport(ctx, alice, report, strings.NewReader("<html>"))).ID

		got := must(s.Report(ctx, alice, id))
		if got.Title != "Sales" || got.Source != report.Source || got.Compiled != report.Compiled || got.Size != 6 || got.Frames[0].ID != "df_gone" {
			t.Errorf("got %+v", got)
		}
		if html := must(fetch(s, got.URL)); html != "<html>" {
			t.Errorf("the URL gives %q", html)
		}
		if all := must(s.Reports(ctx, alice)); len(all) != 2 || all[0].ID != id || all[1].ID != older.ID || all[0].Source != "" {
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
		content := must(s.OpenReport(t.Context(), alice, must(putReport(s, alice, html)).ID))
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

		empty := must(putAsset(s, alice, ""))
		if got := must(fetch(s, empty.URL)); got != "" || empty.Size != 0 {
			t.Errorf("an empty file became %q", got)
		}
	})
}

func TestOnlyTheOwnerReachesAnything(t *testing.T) {
	scoped := func(scope store.Scope) store.Caller { return store.Caller{Owner: alice.Owner, Scope: scope} }
	onEachBackend(t, func(t *testing.T, open opener) {
		s, ctx, maker := open(store.Options{}), t.Context(), scoped("rep:3")
		frame, asset, report := must(putFrame(s, maker, "f")).ID, must(putAsset(s, maker, "a")).ID, must(putReport(s, maker, "r")).ID
		listed := func(c store.Caller) int {
			return len(must(s.Frames(ctx, c))) + len(must(s.Assets(ctx, c))) + len(must(s.Reports(ctx, c)))
		}
		attempts := func(c store.Caller) []error {
			return []error{
				errorOf(s.Frame(ctx, c, frame)), errorOf(s.FramePath(ctx, c, frame)), s.KeepFrame(ctx, c, frame),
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
		path := must(s.FramePath(ctx, doomed, must(putFrame(s, doomed, "f")).ID))
		must(putAsset(s, doomed, "a"))
		must(putReport(s, doomed, "r"))
		kept := must(putAsset(s, bob, "bob's"))

		check(t, s.DeleteTenant(ctx, doomed.Owner))
		check(t, s.DeleteTenant(ctx, doomed.Owner))
		wantObjects(t, s, 1)
		if _, err := os.Stat(path); err == nil || must(fetch(s, kept.URL)) != "bob's" {
			t.Error("the wrong things were deleted")
		}
		must(putAsset(s, doomed, "back again"))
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
		damaged := must(putReport(s, alice, "r"))
		key := must(s.OwnedKeys(ctx))[0]
		must(putReport(s, alice, "r"))
		check(t, s.Backend().Put(ctx, store.Upload{Key: key, Path: staged(s, "{}\n").Name()}))

		wantFault(t, errorOf(s.Report(ctx, alice, damaged.ID)), fault.Internal, "damaged")
		if all := must(s.Reports(ctx, alice)); len(all) != 1 {
			t.Errorf("listed %+v", all)
		}
	})
}

func BenchmarkPutChart(b *testing.B) {
	s, png := onDisk(b, b.TempDir())(store.Options{}), strings.Repeat("x", 30<<10)
	for b.Loop() {
		must(putAsset(s, alice, png))
	}
}

func BenchmarkOpen(b *testing.B) {
	dir := b.TempDir()
	for b.Loop() {
		check(b, must(store.Open(store.Options{Dir: dir})).Close())
	}
}
