package engine

import (
	"context"
	"io"
	"os"

	"glovebox/internal/engine/box"
	"glovebox/internal/jail"
)

// These methods take absolute paths, as the session's code would. They reach the work
// directory and /tmp, and follow the links that stay there. None waits for a running cell.

// Item describes a file, a directory or a link.
type Item = box.Item

// Stat describes what is at a path.
func (s *Session) Stat(ctx context.Context, path string) (item Item, err error) {
	err = s.withFiles(ctx, func(_ context.Context, r *resident) error {
		item, err = r.box.Stat(path)
		return err
	})
	return item, err
}

// List describes what is in a directory, down to depth levels, by name and parents first.
func (s *Session) List(ctx context.Context, dir string, depth int) (items []Item, err error) {
	err = s.withFiles(ctx, func(_ context.Context, r *resident) error {
		items, err = r.box.List(dir, depth)
		return err
	})
	return items, err
}

// Read opens a regular file.
func (s *Session) Read(ctx context.Context, path string) (file *os.File, err error) {
	err = s.withFiles(ctx, func(_ context.Context, r *resident) error {
		file, err = r.box.Read(path)
		return err
	})
	return file, err
}

func (s *Session) changeFiles(ctx context.Context, work func(context.Context, *resident) error) error {
	return s.withFiles(ctx, func(ctx context.Context, r *resident) error {
		return r.change(ctx, func() error { return work(ctx, r) })
	})
}

// Write puts a file in place, whole or not at all, with these attributes and no others.
func (s *Session) Write(ctx context.Context, path string, content io.Reader, attributes jail.Attributes) error {
	return s.changeFiles(ctx, func(ctx context.Context, r *resident) error {
		return r.box.Write(ctx, path, chargedReader{ctx, content, r}, attributes)
	})
}

// MakeDir makes a directory and its parents, and reports whether it was missing.
func (s *Session) MakeDir(ctx context.Context, path string) (made bool, err error) {
	err = s.changeFiles(ctx, func(_ context.Context, r *resident) error {
		made, err = r.box.MakeDir(path)
		return err
	})
	return made, err
}

// Move renames a file or a directory.
func (s *Session) Move(ctx context.Context, from, to string) error {
	return s.changeFiles(ctx, func(_ context.Context, r *resident) error { return r.box.Move(from, to) })
}

// RemoveAll removes whatever is at a path, if anything is.
func (s *Session) RemoveAll(ctx context.Context, path string) error {
	return s.changeFiles(ctx, func(_ context.Context, r *resident) error { return r.box.RemoveAll(path) })
}
