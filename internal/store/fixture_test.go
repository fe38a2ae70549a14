package store_test

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/store/s3"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/storetest"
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
	s := testkit.Must(store.Open(store.Options{Dir: filepath.Join(dir, "data"), URLLifetime: century}))
	ctx, arrow := t.Context(), string(testkit.Must(os.ReadFile(*writeFixture)))
	frame := testkit.Must(s.PutFrame(ctx, alice.Owner, staged(s, arrow), fixtureFrame))
	testkit.Must(s.PutFrame(ctx, bob.Owner, staged(s, arrow), fixtureFrame))
	first := testkit.Must(s.PutFileVersion(ctx, bob, "log.txt", "text/plain", "", strings.NewReader("1")))
	testkit.Must(fetch(s, first.URL))
	second := testkit.Must(s.PutFileVersion(ctx, bob, "log.txt", "text/plain", first.ID, strings.NewReader("12")))
	testkit.Must(s.PutFileVersion(ctx, bob, "log.txt", "text/plain", second.ID, strings.NewReader("123")))
	check(t, s.DeleteTenant(ctx, store.Owner{Key: "backend", Tenant: "carol"}))
	report := fixtureReport
	report.Frames = []store.ReportFrame{{Name: "df_sales", ID: frame.ID, Rows: frame.Rows, Columns: frame.Columns}}
	urls := testkit.Must(putAsset(s, scopedAlice, "a chart")).URL + "\n" + testkit.Must(s.PutReport(ctx, scopedAlice, report, strings.NewReader("<html>"))).URL + "\n"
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
		if format := string(testkit.Must(os.ReadFile(filepath.Join(dir, "format")))); format != fmt.Sprintln(store.FormatVersion) {
			t.Errorf("format %d has become %q", version, format)
		}

		frames, assets, reports := storetest.List(ctx, s.Frames, alice), storetest.List(ctx, s.Assets, alice), storetest.List(ctx, s.Reports, alice)
		if len(frames) != 1 || len(assets) != 1 || len(reports) != 1 || len(storetest.List(ctx, s.Frames, bob)) != 1 {
			t.Fatalf("format %d lists %v, %v and %v", version, frames, assets, reports)
		}
		want := fixtureFrame
		want.Created = frames[0].Created
		want.ID, want.Notes = frames[0].ID, []string{}
		if !reflect.DeepEqual(frames[0], want) || !strings.HasPrefix(testkit.Must(frameData(s, alice, want.ID)), "ARROW1") {
			t.Errorf("format %d has the frame %+v", version, frames[0])
		}
		if a := assets[0]; a.Name != "chart.png" || a.MimeType != "image/png" {
			t.Errorf("format %d has the asset %+v", version, a)
		}
		r := testkit.Must(s.Report(ctx, alice, reports[0].ID))
		if r.Title+r.Theme+r.Locale+r.Source+r.Compiled != `Salesdarkde<h1>Sales</h1>h("h1")` || r.Frames[0].ID != want.ID || r.Frames[0].Name != "df_sales" {
			t.Errorf("format %d has the report %+v", version, r)
		}
		urls := strings.Fields(string(testkit.Must(os.ReadFile(filepath.Join(fixtureDir(version), "urls.txt")))))
		if got := testkit.Must(fetch(s, urls[0])) + testkit.Must(fetch(s, urls[1])); got != "a chart<html>" {
			t.Errorf("the URLs of format %d give %q", version, got)
		}
		wantFault(t, errorOf(s.Report(ctx, store.Caller{Owner: alice.Owner, Scope: "rep=4"}, r.ID)), fault.NotFound, r.ID)

		// Format 1 has a session's unused frame, and an asset that was to expire in a century.
		s.Advance(2 * century)
		check(t, s.Sweep(ctx))
		if len(storetest.List(ctx, s.Frames, bob)) != 1 || len(storetest.List(ctx, s.Assets, alice)) != 1 {
			t.Errorf("format %d has lost a frame or an asset", version)
		}
		if versions := storetest.List(ctx, s.Assets, bob); version > 1 && (len(versions) != 2 || versions[0].Size != 3 || versions[1].Size != 1) {
			t.Errorf("format %d has the versions %v, and should have the last and the fetched", version, versions)
		}
	}
}

func TestReplicasUpgradeABucketTogether(t *testing.T) {
	t.Parallel()
	options, ctx := bucketOptions(), t.Context()
	bucket, source := testkit.Must(s3.New(options)), filepath.Join(fixtureDir(1), "data")
	check(t, fs.WalkDir(os.DirFS(source), ".", func(key string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return bucket.Put(ctx, store.Upload{Key: key, Path: filepath.Join(source, key)})
	}))
	var starts sync.WaitGroup
	for range 3 {
		starts.Go(func() {
			s := onDisk(t, t.TempDir())(store.Options{Remote: bucket})
			if frames := storetest.List(ctx, s.Frames, bob); len(frames) != 1 {
				t.Errorf("listed %v", frames)
			}
			wantObjects(t, s, 6)
		})
	}
	starts.Wait()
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
		if left := testkit.Must(os.ReadDir(dir)); len(left) != 1 {
			t.Errorf("the directory now has %v", left)
		}
	}
}

// Clients keep their labels, so the id that one gives is part of the format.
func TestALabelKeepsItsID(t *testing.T) {
	if got := store.AssetIDFor("00000000000000000W000"); got != "asset_nkohjk4pfzmjo5457xuzm4dj7o" {
		t.Errorf("got %s", got)
	}
}
