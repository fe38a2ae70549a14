package store_test

import (
	"slices"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
)

func TestPagesGiveEachThingOnceNewestFirst(t *testing.T) {
	onEachBackend(t, func(t *testing.T, open opener) {
		s, ctx := open(store.Options{}), t.Context()
		rep, other := store.Caller{Owner: alice.Owner, Scope: "rep=3"}, store.Caller{Owner: alice.Owner, Scope: "rep=4"}
		var want []string
		for range 18 {
			testkit.Must(putAsset(s, other, "hidden"))
			want = slices.Insert(want, 0, testkit.Must(putAsset(s, rep, "png")).ID)
			s.Advance(day) // across several directories of the index
		}
		page := func(p store.Page) (ids []string, next string) {
			next = testkit.Must(s.Assets(ctx, rep, p, func(a store.Asset) error { ids = append(ids, a.ID); return nil }))
			return ids, next
		}
		for _, limit := range []int{6, 17, 18, 19} {
			var cursor string
			for chunk := range slices.Chunk(want, limit) {
				var ids []string
				if ids, cursor = page(store.Page{Limit: limit, Cursor: cursor}); !slices.Equal(ids, chunk) {
					t.Fatalf("a page of %d has %v, want %v", limit, ids, chunk)
				}
			}
			if cursor != "" {
				t.Errorf("the last page of %d has the cursor %q", limit, cursor)
			}
		}

		_, cursor := page(store.Page{Limit: 3})
		check(t, s.DeleteAsset(ctx, rep, want[2]))
		testkit.Must(putAsset(s, rep, "newer"))
		if rest, _ := page(store.Page{Cursor: cursor}); !slices.Equal(rest, want[3:]) {
			t.Errorf("once the list has changed, the rest is %v", rest)
		}
		for _, wrong := range []string{"1", "../../" + cursor, cursor + "/..", want[0]} {
			wantFault(t, errorOf(s.Assets(ctx, rep, store.Page{Cursor: wrong}, nil)), fault.Invalid, "next_cursor")
		}
		wantFault(t, errorOf(s.Frames(ctx, rep, store.Page{Cursor: cursor}, nil)), fault.Invalid, "next_cursor")
	})
}
