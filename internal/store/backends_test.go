package store_test

import (
	"context"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/store/s3"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/s3test"
)

var (
	alice = store.Caller{Owner: store.Owner{Key: "backend", Tenant: "alice"}}
	bob   = store.Caller{Owner: store.Owner{Key: "backend", Tenant: "bob"}}

	started   *s3test.Server
	seaweedFS = sync.OnceValues(func() (_ *s3test.Server, err error) {
		started, err = s3test.Start(context.Background())
		return started, err
	})
)

func TestMain(m *testing.M) {
	if role := os.Getenv(childRole); role != "" {
		children[role](os.Getenv(childDir))
		return
	}
	m.Run()
	if started != nil {
		started.Close()
	}
}

// opener opens the same data each time, as another process would.
type opener func(store.Options) *store.Store

// onEachBackend runs test on a data directory and on a bucket.
func onEachBackend(t *testing.T, test func(t *testing.T, open opener)) {
	t.Run("disk", func(t *testing.T) { test(t, onDisk(t, t.TempDir())) })
	t.Run("s3", func(t *testing.T) { test(t, inBucket(t)) })
}

func onDisk(t testing.TB, dir string) opener {
	return func(o store.Options) *store.Store {
		o.Dir = dir
		s := testkit.Must(store.Open(o))
		t.Cleanup(func() { check(t, s.Close()) })
		return s
	}
}

func bucketOptions() s3.Options {
	options := testkit.Must(seaweedFS()).Options
	options.Prefix = store.NewID("test_")
	return options
}

func inBucket(t *testing.T) opener {
	options := bucketOptions()
	return func(o store.Options) *store.Store {
		o.Remote = testkit.Must(s3.New(options))
		return onDisk(t, t.TempDir())(o)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFault(t *testing.T, err error, kind fault.Kind, text string) {
	t.Helper()
	if err == nil || fault.KindOf(err) != kind || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (kind %d), want kind %d with %q", err, fault.KindOf(err), kind, text)
	}
}

// wantObjects counts records and their companions, and checks that the index has an entry for each record.
func wantObjects(t *testing.T, s *store.Store, count int) {
	t.Helper()
	keys, index := s.OwnedKeys(t.Context())
	records := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return strings.Contains(key, ".") })
	if len(keys) != count || len(index) != len(records) {
		t.Errorf("want %d objects, got %q with the index %q", count, keys, index)
	}
}

func firstKey(t *testing.T, s *store.Store) string {
	keys, _ := s.OwnedKeys(t.Context())
	return keys[0]
}

func staged(s *store.Store, content string) *store.Staged {
	file := testkit.Must(s.Stage())
	testkit.Must(file.WriteString(content))
	return file
}

func putFrame(s *store.Store, c store.Caller, content string) (store.Frame, error) {
	return s.PutFrame(context.Background(), c.Owner, staged(s, content), store.Frame{Lineage: store.Lineage{Scope: c.Scope}})
}

func putAsset(s *store.Store, c store.Caller, content string) (store.Asset, error) {
	return s.PutAsset(context.Background(), c, "chart.png", "image/png", strings.NewReader(content))
}

func putReport(s *store.Store, c store.Caller, html string) (store.Report, error) {
	return s.PutReport(context.Background(), c, store.Report{Source: "<h1/>", Compiled: "h('h1')"}, strings.NewReader(html))
}

func frameData(s *store.Store, c store.Caller, id string) (string, error) {
	path, err := s.FramePath(context.Background(), c, id)
	if err != nil {
		return "", err
	}
	data, err := os.ReadFile(path)
	return string(data), err
}

func text(content *store.Content, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer content.Close()
	data, err := io.ReadAll(content)
	return string(data), err
}

func fetch(s *store.Store, address string) (string, error) {
	return text(s.OpenSigned(context.Background(), testkit.Must(url.Parse(address))))
}
