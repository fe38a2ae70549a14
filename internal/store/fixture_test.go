package store_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

var writeFixture = flag.String("write-fixture", "", "an Arrow file, from which to write this format's fixture")

const century = 36_500 * day

var (
	scopedAlice  = store.Caller{Owner: alice.Owner, Scope: "rep=3"}
	fixtureFrame = store.Frame{
		Description: "Sales by region", Rows: 2,
		Columns: []store.Column{{Name: "region", Type: "string"}, {Name: "sales", Type: "integer"}},
		Origin:  store.Origin{Kind: "sql", Name: "shop", Text: "select region, sales from totals"},
		Lineage: store.Lineage{Scope: scopedAlice.Scope, Confidential: true},
	}
	fixtureReport = store.Report{Title: "Sales", Theme: "dark", Locale: "de", Source: "<h1>Sales</h1>", Compiled: `h("h1")`}
)

func fixtureDir(version int) string { return filepath.Join("testdata", fmt.Sprint("format", version)) }

// A fixture is written once, when its format is new, and never again.
func createFixture(t *testing.T, dir string) {
	check(t, os.Mkdir(dir, 0o755))
	s := must(store.Open(store.Options{Dir: filepath.Join(dir, "data"), URLLifetime: century, AssetLifetime: century}))
	ctx, arrow := t.Context(), string(must(os.ReadFile(*writeFixture)))
	frame := must(s.PutFrame(ctx, alice.Owner, staged(s, arrow), fixtureFrame))
	must(s.PutSessionFrame(ctx, bob.Owner, staged(s, arrow), fixtureFrame))
	report := fixtureReport
	report.Frames = []store.ReportFrame{{Name: "df_sales", ID: frame.ID, Rows: frame.Rows, Columns: frame.Columns}}
	urls := must(putAsset(s, scopedAlice, "a chart")).URL + "\n" + must(s.PutReport(ctx, scopedAlice, report, strings.NewReader("<html>"))).URL + "\n"
	check(t, os.WriteFile(filepath.Join(dir, "urls.txt"), []byte(urls), 0o644))
	check(t, s.Close())
}

func TestEveryFormatStillOpens(t *testing.T) {
	if *writeFixture != "" {
		createFixture(t, fixtureDir(store.FormatVersion))
	}
	for version := 1; version <= store.FormatVersion; version++ {
		dir, ctx := t.TempDir(), t.Context()
		check(t, os.CopyFS(dir, os.DirFS(filepath.Join(fixtureDir(version), "data"))))
		s := onDisk(t, dir)(store.Options{})
		check(t, s.Sweep(ctx))

		frames, assets, reports := must(s.Frames(ctx, alice)), must(s.Assets(ctx, alice)), must(s.Reports(ctx, alice))
		if len(frames) != 1 || len(assets) != 1 || len(reports) != 1 || len(must(s.Frames(ctx, bob))) != 1 {
			t.Fatalf("format %d lists %v, %v and %v", version, frames, assets, reports)
		}
		want := fixtureFrame
		want.Created = frames[0].Created
		want.ID, want.Notes = frames[0].ID, []string{}
		if !reflect.DeepEqual(frames[0], want) || !strings.HasPrefix(must(frameData(s, alice, want.ID)), "ARROW1") {
			t.Errorf("format %d has the frame %+v", version, frames[0])
		}
		if a := assets[0]; a.Name != "chart.png" || a.MimeType != "image/png" || a.Expires.Sub(a.Created) != century {
			t.Errorf("format %d has the asset %+v", version, a)
		}
		r := must(s.Report(ctx, alice, reports[0].ID))
		if r.Title+r.Theme+r.Locale+r.Source+r.Compiled != `Salesdarkde<h1>Sales</h1>h("h1")` || r.Frames[0].ID != want.ID || r.Frames[0].Name != "df_sales" {
			t.Errorf("format %d has the report %+v", version, r)
		}
		urls := strings.Fields(string(must(os.ReadFile(filepath.Join(fixtureDir(version), "urls.txt")))))
		if got := must(fetch(s, urls[0])) + must(fetch(s, urls[1])); got != "a chart<html>" {
			t.Errorf("the URLs of format %d give %q", version, got)
		}
		wantFault(t, errorOf(s.Report(ctx, store.Caller{Owner: alice.Owner, Scope: "rep=4"}, r.ID)), fault.NotFound, r.ID)

		s.Advance(8*day + time.Hour)
		check(t, s.Sweep(ctx))
		if len(must(s.Frames(ctx, bob))) != 0 || len(must(s.Frames(ctx, alice))) != 1 {
			t.Errorf("format %d doesn't tell a session's unused frame from a kept one", version)
		}
	}
}

func TestUnknownFormatIsRefusedUntouched(t *testing.T) {
	for content, want := range map[string]string{
		fmt.Sprintln(store.FormatVersion + 1): "upgrade Glovebox",
		"ext4\n":                              "not a version",
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, "format"), []byte(content), 0o600))
		if _, err := store.Open(store.Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), dir) {
			t.Errorf("got %v, want %q", err, want)
		}
		if left := must(os.ReadDir(dir)); len(left) != 1 {
			t.Errorf("the directory now has %v", left)
		}
	}
}
