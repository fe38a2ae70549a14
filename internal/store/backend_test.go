package store_test

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"sync"
	"testing"

	"glovebox/internal/store"
	"glovebox/internal/testkit"
)

func replace(t *testing.T, s *store.Store, key, content string, expected store.Version) (store.Version, error) {
	file := staged(s, content)
	defer file.Discard()
	return s.Backend().Replace(t.Context(), store.Upload{Key: key, Path: file.Name()}, expected)
}

func TestReplaceHoldsToItsCondition(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s, ctx, key := open(store.Options{}), t.Context(), "leases/a/b"
		refused := func(expected store.Version) {
			t.Helper()
			if _, err := replace(t, s, key, "refused", expected); !errors.Is(err, store.ErrChanged) {
				t.Errorf("expecting %q gave %v", expected, err)
			}
		}
		first := testkit.Must(replace(t, s, key, "1", store.Absent))
		refused(store.Absent)
		second := testkit.Must(replace(t, s, key, "2", first))
		refused(first)
		if content, version, err := s.Backend().Read(ctx, key); string(content) != "2" || version != second {
			t.Errorf("read %q at %q, want the version %q: %v", content, version, second, err)
		}
		check(t, s.Backend().Delete(ctx, key))
		refused(second)
		if _, _, err := s.Backend().Read(ctx, key); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("reading a deleted object gave %v", err)
		}
	})
}

func TestRacingReplacesLoseNoUpdate(t *testing.T) {
	t.Parallel()
	const writers, rounds = 6, 10
	onEachBackend(t, func(t *testing.T, open opener) {
		var all sync.WaitGroup
		for range writers {
			s := open(store.Options{})
			all.Go(func() {
				for done := 0; done < rounds; {
					content, version, _ := s.Backend().Read(t.Context(), "counter")
					count, _ := strconv.Atoi(string(content))
					if _, err := replace(t, s, "counter", strconv.Itoa(count+1), version); err == nil {
						done++
					} else if !errors.Is(err, store.ErrChanged) {
						t.Error(err)
						return
					}
				}
			})
		}
		all.Wait()
		if content, _, err := open(store.Options{}).Backend().Read(t.Context(), "counter"); string(content) != strconv.Itoa(writers*rounds) {
			t.Errorf("counted to %s, %v", content, err)
		}
	})
}

func TestWalkBeginsPastAnyKey(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		backend := open(store.Options{}).Backend()
		keys := []string{"p/a/1", "p/a/3", "p/c/1", "p/c/2/x", "p/e"}
		for _, key := range append([]string{"o/z", "q/a"}, keys...) {
			check(t, backend.Put(t.Context(), store.Upload{Key: key}))
		}
		for _, after := range append([]string{"", "p/a/0", "p/a/2", "p/a/4", "p/b/1", "p/d/1", "p/f/1"}, keys...) {
			var got []string
			check(t, backend.Walk(t.Context(), "p/", after, func(e store.Entry) error { got = append(got, e.Key); return nil }))
			if want := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key <= after }); !slices.Equal(got, want) {
				t.Errorf("past %q come %q, want %q", after, got, want)
			}
		}
	})
}
