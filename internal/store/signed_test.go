package store_test

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
)

func TestProcessesThatStartTogetherAgreeOnTheKey(t *testing.T) {
	t.Parallel()
	onEachBackend(t, func(t *testing.T, open opener) {
		stores := make([]*store.Store, 6)
		var starts errgroup.Group
		for i := range stores {
			starts.Go(func() error { stores[i] = open(store.Options{}); return nil })
		}
		check(t, starts.Wait())
		address := testkit.Must(putAsset(stores[0], alice, "png")).URL
		for _, s := range stores {
			if got, err := fetch(s, address); got != "png" {
				t.Errorf("got %q, %v", got, err)
			}
		}
		rekeyed := open(store.Options{SigningKey: strings.Repeat("k", 32)})
		wantFault(t, errorOf(fetch(rekeyed, address)), fault.Forbidden, "signature")
	})
}

func TestURLExpiresAndIsRenewedByItsID(t *testing.T) {
	s := onDisk(t, t.TempDir())(store.Options{URLLifetime: time.Hour, AssetLifetime: 90 * time.Minute})
	asset := testkit.Must(putAsset(s, alice, "png"))
	if left := time.Until(asset.Expires); left < 59*time.Minute || left > 61*time.Minute || !strings.Contains(asset.URL, fmt.Sprint(asset.Expires.Unix())) {
		t.Errorf("%s is said to expire at %s", asset.URL, asset.Expires)
	}
	s.Advance(59 * time.Minute)
	testkit.Must(fetch(s, asset.URL))
	s.Advance(2 * time.Minute)
	wantFault(t, errorOf(fetch(s, asset.URL)), fault.Forbidden, "expired")

	renewed := testkit.Must(s.Asset(t.Context(), alice, asset.ID)).URL
	testkit.Must(fetch(s, renewed))
	s.Advance(30 * time.Minute)
	wantFault(t, errorOf(fetch(s, renewed)), fault.Forbidden, "expired")
	wantFault(t, errorOf(s.Asset(t.Context(), alice, asset.ID)), fault.NotFound, "expired")
}

func TestNoCharacterOfAURLCanChange(t *testing.T) {
	s := onDisk(t, t.TempDir())(store.Options{PublicURL: "http://host/"})
	address := strings.TrimPrefix(testkit.Must(putAsset(s, alice, "png")).URL, "http://host")
	testkit.Must(fetch(s, address))
	for i := range address {
		for _, replacement := range []string{"", "0", "9", "a", "F", "/", address[i:i+1] + address[i:i+1]} {
			if forged := address[:i] + replacement + address[i+1:]; forged != address {
				wantFault(t, errorOf(fetch(s, forged)), fault.Forbidden, "signature")
			}
		}
	}
}

func TestAnyNameMakesAPlainURL(t *testing.T) {
	s := onDisk(t, t.TempDir())(store.Options{})
	ctx := store.WithRequest(t.Context(), store.Request{BaseURL: "https://example.test"})
	plain := regexp.MustCompile(`^https://example\.test/content/[\w/]+/[\w.-]{1,64}\?sig=\d+\.\w+$`)
	for _, name := range []string{"", "..", "out/销售 50%?#.xlsx", "/", "a\r\nb", "\xff", strings.Repeat("n", 500)} {
		asset := testkit.Must(s.PutAsset(ctx, alice, name, "text/plain", strings.NewReader("x")))
		if got, err := fetch(s, asset.URL); got != "x" || !plain.MatchString(asset.URL) {
			t.Errorf("%q has the URL %s, which gives %q, %v", name, asset.URL, got, err)
		}
	}
}

// A URL opens only if its path and signature are those that were issued.
func FuzzSignedURL(f *testing.F) {
	s := onDisk(f, f.TempDir())(store.Options{})
	issued := testkit.Must(url.Parse(testkit.Must(putAsset(s, alice, "png")).URL))
	other := testkit.Must(url.Parse(testkit.Must(putReport(s, bob, "html")).URL))
	path, query := issued.Path, issued.RawQuery
	for _, seed := range [][2]string{
		{path, query}, {path, ""}, {path, "sig="}, {path, "sig=."}, {path, query + "&" + query}, {path, query + "&download"},
		{path, other.RawQuery}, {path + "/..", query}, {"/content/../signing-key", query}, {"/content/", "sig=-1.00"},
		{path, strings.Replace(query, "=", "=%2B", 1)}, {path, strings.Replace(query, "=", "=0", 1)}, {"", "%"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, path, query string) {
		u := &url.URL{Path: path, RawQuery: query}
		genuine := slices.ContainsFunc([]*url.URL{issued, other}, func(v *url.URL) bool {
			return u.Path == v.Path && slices.Equal(u.Query()["sig"], v.Query()["sig"])
		})
		_, err := text(s.OpenSigned(t.Context(), u))
		if genuine {
			check(t, err)
		} else {
			wantFault(t, err, fault.Forbidden, "signature")
		}
	})
}
