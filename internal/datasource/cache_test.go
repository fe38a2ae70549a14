package datasource

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestCacheDiscardsWhatIsOldAndUnused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var discarded []string
		c := cache[string]{budget: 2, discard: func(s string) { discarded = append(discarded, s) }}
		acquire := func(key, version string) func() {
			time.Sleep(time.Second)
			value, release, err := c.acquire(t.Context(), key, validity{version, time.Minute}, func() (string, error) { return key + version, nil })
			if value != key+version || err != nil {
				t.Fatalf("got %q, %v", value, err)
			}
			return release
		}
		want := func(values ...string) {
			t.Helper()
			c.mu.Lock()
			defer c.mu.Unlock()
			if !slices.Equal(discarded, values) {
				t.Errorf("discarded %q, want %q", discarded, values)
			}
			discarded = nil
		}

		release := acquire("a", "1")
		acquire("a", "2")()
		want()
		release()
		want("a1")

		acquire("b", "1")()
		acquire("a", "2")()
		acquire("c", "1")()
		want("b1")

		time.Sleep(time.Hour)
		want("a2", "c1")
	})
}

func TestCacheLoadsOnceButKeepsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, valid := cache[int]{budget: 1}, validity{life: time.Hour}
		defer c.clear()
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			_, err := c.get(ctx, "key", valid, func() (int, error) {
				<-ctx.Done()
				return 0, ctx.Err()
			})
			if !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		}()
		synctest.Wait()
		loads := 0
		for range 3 {
			go func() {
				n, err := c.get(t.Context(), "key", valid, func() (int, error) {
					loads++
					return loads, nil
				})
				if n != 1 || err != nil {
					t.Errorf("got %d, %v", n, err)
				}
			}()
		}
		synctest.Wait()
		cancel()
		synctest.Wait()
	})
}
