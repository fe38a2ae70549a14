// Package storetest helps tests to see what a store holds.
package storetest

import (
	"context"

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
