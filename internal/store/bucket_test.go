package store_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/store/s3"
	"glovebox/internal/testkit"
)

func onDiskNow(path string) bool { return errorOf(os.Stat(path)) == nil }

func TestCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	open, ctx := inBucket(t), t.Context()
	writer, reader := open(store.Options{}), open(store.Options{CacheBytes: 25_000})
	var ids, paths []string
	for i := range 3 {
		ids = append(ids, testkit.Must(putFrame(writer, alice, tenKB)).ID)
		paths = append(paths, testkit.Must(reader.FramePath(ctx, alice, ids[i])))
	}
	if !onDiskNow(paths[0]) {
		t.Fatal("a path was withdrawn before its caller could open it")
	}
	reader.Advance(2 * time.Minute)
	testkit.Must(reader.FramePath(ctx, alice, ids[0]))
	if !onDiskNow(paths[0]) || onDiskNow(paths[1]) || !onDiskNow(paths[2]) {
		t.Error("the second frame, and only it, should have left the cache")
	}
	if testkit.Must(frameData(reader, alice, ids[1])) != tenKB {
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
	id, reader := testkit.Must(putFrame(open(store.Options{}), alice, data)).ID, open(store.Options{})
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
		"NoSuchBucket":          func(o *s3.Options) { o.Bucket = "misspelt" },
		"SignatureDoesNotMatch": func(o *s3.Options) { o.SecretKey = "wrong" },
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

// behindProxy opens a store whose requests intercept may answer in place of the server.
func behindProxy(t *testing.T, stall time.Duration, o store.Options, intercept func(http.ResponseWriter, *http.Request) bool) *store.Store {
	options := bucketOptions()
	forward := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(options.Endpoint)))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	options.Endpoint, options.StallTimeout = proxy.URL, stall
	o.Remote = testkit.Must(s3.New(options))
	return onDisk(t, t.TempDir())(o)
}

// inFussyBucket opens a store whose server refuses some requests.
func inFussyBucket(t *testing.T, refuses func(*http.Request) bool) *store.Store {
	return behindProxy(t, 0, store.Options{}, func(w http.ResponseWriter, r *http.Request) bool {
		if !refuses(r) {
			return false
		}
		http.Error(w, "no way to "+r.Host+r.URL.Path, http.StatusNotImplemented) // a failure that the client doesn't wait out
		return true
	})
}

func wantOutage(t *testing.T, err error, text string) {
	t.Helper()
	wantFault(t, err, fault.Unavailable, "the object storage failed: "+text)
	if err != nil && regexp.MustCompile(`127\.0|glovebox|owners|test_`).MatchString(err.Error()) {
		t.Errorf("%q says where the storage is", err)
	}
}

func TestAStalledServerFailsAndIsUsedAgainOnceItRecovers(t *testing.T) {
	t.Parallel()
	const answers, silent, stopsMidway = 0, 1, 2
	var mode atomic.Int32
	s := behindProxy(t, 2*time.Second, store.Options{}, func(w http.ResponseWriter, r *http.Request) bool {
		switch mode.Load() {
		case answers:
			return false
		case stopsMidway:
			w.Header().Set("Content-Length", "1000")
			w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
			testkit.Must(io.WriteString(w, "{"))
			check(t, http.NewResponseController(w).Flush())
		}
		_, _ = io.Copy(io.Discard, r.Body) // only then is a hang-up noticed
		<-r.Context().Done()
		return true
	})
	asset := testkit.Must(putAsset(s, alice, "png"))

	mode.Store(stopsMidway)
	wantOutage(t, errorOf(fetch(s, asset.URL)), "it did not answer in time")
	mode.Store(silent)
	var requests sync.WaitGroup
	for _, request := range []func() error{
		func() error { return errorOf(fetch(s, asset.URL)) },
		func() error { return errorOf(putAsset(s, alice, "png")) },
		func() error { return errorOf(s.Assets(t.Context(), alice, store.Page{}, nil)) },
	} {
		requests.Go(func() { wantOutage(t, request(), "it did not answer in time") })
	}
	requests.Wait()
	mode.Store(answers)
	testkit.Must(fetch(s, asset.URL))
}

func TestAWriteThatFitsDoesNotWaitForACount(t *testing.T) {
	var hold atomic.Bool
	var lists atomic.Int32
	release := make(chan struct{})
	s := behindProxy(t, 0, store.Options{Quota: store.Quota{KeyBytes: 45_000}}, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has("list-type") {
			if lists.Add(1); hold.Load() {
				<-release
			}
		}
		return false
	})
	check(t, s.DeleteFrame(t.Context(), alice, testkit.Must(putFrame(s, alice, strings.Repeat(tenKB, 4))).ID))
	testkit.Must(putAsset(s, alice, tenKB))
	if lists.Load() != 1 {
		t.Errorf("a deletion made %d counts of one", lists.Load())
	}

	hold.Store(true)
	s.AgeCounts(time.Hour)
	testkit.Must(putAsset(s, alice, tenKB))
	testkit.Must(putFrame(s, bob, tenKB))
	close(release)
	// The count meets those two writes, which must not be counted twice, or not at all.
	wantFault(t, errorOf(putAsset(s, bob, tenKB+tenKB)), fault.StorageFull, "of which 30")
	testkit.Must(putAsset(s, bob, tenKB))
}

func TestAPageReadsOnlyItsOwnRecords(t *testing.T) {
	var requests atomic.Int32
	s := inFussyBucket(t, func(*http.Request) bool { requests.Add(1); return false })
	for range 40 {
		testkit.Must(putAsset(s, alice, "png"))
	}
	requests.Store(0)
	testkit.Must(s.Assets(t.Context(), alice, store.Page{Limit: 5}, func(store.Asset) error { return nil }))
	if requests.Load() > 20 {
		t.Errorf("a page of 5 took %d requests", requests.Load())
	}
}

func TestARequestMeetsAnOutageOnlyOnce(t *testing.T) {
	var down atomic.Bool
	s := inFussyBucket(t, func(*http.Request) bool { return down.Load() })
	put := func(ctx context.Context) error {
		return errorOf(s.PutAsset(ctx, alice, "a", "text/plain", strings.NewReader("a")))
	}
	request := store.WithRequest(t.Context(), store.Request{})
	down.Store(true)
	wantOutage(t, put(request), "it answered 501")
	down.Store(false)
	wantOutage(t, put(request), "it answered 501") // so it did not ask
	check(t, put(store.WithRequest(t.Context(), store.Request{})))
}

func TestAServerWithoutConditionalWritesWillDo(t *testing.T) {
	s := inFussyBucket(t, func(r *http.Request) bool { return r.Header.Get("If-None-Match")+r.Header.Get("If-Match") != "" })
	if got := testkit.Must(fetch(s, testkit.Must(putAsset(s, alice, "png")).URL)); got != "png" {
		t.Errorf("got %q", got)
	}

	w := testkit.Must(s.CreateWorkspace(t.Context(), store.Workspace{ID: "chat", Owner: alice.Owner}))
	var writers sync.WaitGroup
	for range 5 {
		writers.Go(func() {
			if _, err := s.UpdateWorkspace(t.Context(), w, func(w *store.Workspace) error { w.Title += "x"; return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if got := testkit.Must(s.Workspace(t.Context(), alice, "chat")).Title; got != "xxxxx" {
		t.Errorf("five updates made the title %q", got)
	}
}

func TestABucketThatIgnoresAConditionIsFoundOut(t *testing.T) {
	for _, header := range []string{"If-None-Match", "If-Match"} {
		for _, downAtFirst := range []bool{false, true} {
			var started atomic.Bool
			var written sync.Map
			s := behindProxy(t, 0, store.Options{HasReplicas: true}, func(w http.ResponseWriter, r *http.Request) bool {
				if r.Header.Get("If-Match") != "" && downAtFirst && !started.Load() {
					w.WriteHeader(http.StatusForbidden)
					return true
				}
				// The header is signed and can't be dropped, so a second write of a key is answered here.
				if r.Method != http.MethodPut {
					return false
				}
				if _, again := written.LoadOrStore(r.URL.Path, true); !again || r.Header.Get(header) == "" {
					return false
				}
				testkit.Must(io.Copy(io.Discard, r.Body))
				w.Header().Set("ETag", `"overwritten"`)
				return true
			})
			started.Store(true)
			_, err := s.CreateWorkspace(t.Context(), store.Workspace{ID: "chat", Owner: alice.Owner})
			wantFault(t, err, fault.Unavailable, "ignores conditional writes")
			testkit.Must(putAsset(s, alice, "png"))
		}
	}
}

func TestOutageIsNotMistakenForAbsence(t *testing.T) {
	var down atomic.Bool
	s := inFussyBucket(t, func(*http.Request) bool { return down.Load() })
	id := testkit.Must(putFrame(s, alice, "arrow")).ID

	down.Store(true)
	s.Advance(30 * day)
	for _, err := range []error{errorOf(s.Frame(t.Context(), alice, id)), errorOf(putAsset(s, alice, "png")), s.Sweep(t.Context()), s.DeleteTenant(t.Context(), alice.Owner)} {
		wantOutage(t, err, "it answered 501")
	}
	down.Store(false)
	testkit.Must(frameData(s, alice, id))
	wantObjects(t, s, 2)
}

func TestAWriteWhoseReplyIsLostCountsOnce(t *testing.T) {
	var lose atomic.Bool
	forward := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(bucketOptions().Endpoint)))
	s := behindProxy(t, 0, store.Options{}, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("If-None-Match")+r.Header.Get("If-Match") == "" || !lose.Swap(false) {
			return false
		}
		forward.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadGateway)
		return true
	})
	w := testkit.Must(s.CreateWorkspace(t.Context(), store.Workspace{ID: "chat", Owner: alice.Owner}))
	lose.Store(true)
	w = testkit.Must(s.UpdateWorkspace(t.Context(), w, func(w *store.Workspace) error { w.Title += "x"; return nil }))
	if w.Title != "x" {
		t.Errorf("one update made the title %q", w.Title)
	}
	lose.Store(true)
	check(t, errorOf(s.CreateWorkspace(t.Context(), store.Workspace{ID: "another", Owner: alice.Owner})))
}
