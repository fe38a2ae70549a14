// Package storetest helps tests to see what a store holds.
package storetest

import (
	"context"
	"os"
	"strings"

	"glovebox/internal/store"
	"glovebox/internal/testkit"
)

// List returns all of one of the store's lists, as in List(ctx, s.Frames, caller).
func List[T any](ctx context.Context, list func(context.Context, store.Caller, store.Page, func(T) error) (string, error), c store.Caller) (all []T) {
	testkit.Must(list(ctx, c, store.Page{}, func(item T) error {
		all = append(all, item)
		return nil
	}))
	return all
}

// BaseURL returns what the URLs that are signed under ctx begin with.
func BaseURL(ctx context.Context) string {
	dir := testkit.Must(os.MkdirTemp("", "glovebox-test-"))
	defer os.RemoveAll(dir)
	s := testkit.Must(store.Open(store.Options{Dir: dir}))
	defer s.Close()
	asset := testkit.Must(s.PutAsset(ctx, store.Caller{}, "empty", "text/plain", strings.NewReader("")))
	base, _, _ := strings.Cut(asset.URL, store.ContentPath)
	return base
}
