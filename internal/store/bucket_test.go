package store_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/store/s3"
)

func onDiskNow(path string) bool { return errorOf(os.Stat(path)) == nil }

func TestCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	open, ctx := inBucket(t), t.Context()
	writer, reader := open(store.Options{}), open(store.Options{CacheBytes: 25_000})
	var ids, paths []string
	for i := range 3 {
		ids = append(ids, must(putFrame(writer, alice, tenKB)).ID)
		paths = append(paths, must(reader.FramePath(ctx, alice, ids[i])))
	}
	if !onDiskNow(paths[0]) {
		t.Fatal("a path was withdrawn before its caller could open it")
	}
	reader.Advance(2 * time.Minute)
	must(reader.FramePath(ctx, alice, ids[0]))
	if !onDiskNow(paths[0]) || onDiskNow(paths[1]) || !onDiskNow(paths[2]) {
		t.Error("the second frame, and only it, should have left the cache")
	}
	if must(frameData(reader, alice, ids[1])) != tenKB {
		t.Error("the second frame did not come back whole")
	}

	check(t, writer.DeleteFrame(ctx, alice, ids[0]))
	wantFault(t, errorOf(reader.FramePath(ctx, alice, ids[0])), fault.NotFound, ids[0])
	check(t, reader.Sweep(ctx))
	if onDiskNow(paths[0]) {
		t.Error("the copy of a deleted frame was not swept")
	}
}

func TestLargeFrameReachesReadersWhole(t *testing.T) {
	open := inBucket(t)
	data := strings.Repeat("0123456789abcdef", 17<<16) // enough to be sent in parts
	id, reader := must(putFrame(open(store.Options{}), alice, data)).ID, open(store.Options{})
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			if got, err := frameData(reader, alice, id); got != data {
				t.Errorf("got %d bytes, %v", len(got), err)
			}
		})
	}
	readers.Wait()
}

func TestWrongBucketSettingsFailAtTheStart(t *testing.T) {
	for want, spoil := range map[string]func(*s3.Options){
		"bucket does not exist": func(o *s3.Options) { o.Bucket = "misspelt" },
		"signature":             func(o *s3.Options) { o.SecretKey = "wrong" },
		"must be a URL":         func(o *s3.Options) { o.Endpoint = strings.TrimPrefix(o.Endpoint, "http://") },
		"needs an access key":   func(o *s3.Options) { o.AccessKey = "" },
	} {
		options := bucketOptions()
		spoil(&options)
		bucket, err := s3.New(options)
		if err == nil {
			_, err = store.Open(store.Options{Dir: t.TempDir(), Remote: bucket})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// inFussyBucket opens a store whose server refuses some requests.
func inFussyBucket(t *testing.T, refuses func(*http.Request) bool) *store.Store {
	options := bucketOptions()
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(options.Endpoint)))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refuses(r) {
			w.WriteHeader(http.StatusNotImplemented) // a failure that the client doesn't wait out
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	options.Endpoint = proxy.URL
	return onDisk(t, t.TempDir())(store.Options{Remote: must(s3.New(options))})
}

func TestAServerWithoutConditionalWritesWillDo(t *testing.T) {
	s := inFussyBucket(t, func(r *http.Request) bool { return r.Header.Get("If-None-Match") != "" })
	if got := must(fetch(s, must(putAsset(s, alice, "png")).URL)); got != "png" {
		t.Errorf("got %q", got)
	}
}

func TestOutageIsNotMistakenForAbsence(t *testing.T) {
	var down atomic.Bool
	s := inFussyBucket(t, func(*http.Request) bool { return down.Load() })
	id := must(putFrame(s, alice, "arrow")).ID

	down.Store(true)
	s.Advance(30 * day)
	for _, err := range []error{errorOf(s.Frame(t.Context(), alice, id)), errorOf(putAsset(s, alice, "png")), s.Sweep(t.Context()), s.DeleteTenant(t.Context(), alice.Owner)} {
		wantFault(t, err, fault.Unavailable, "object storage")
	}
	down.Store(false)
	must(frameData(s, alice, id))
	wantObjects(t, s, 2)
}
