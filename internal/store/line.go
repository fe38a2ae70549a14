package store

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"
)

// readLine returns the text of a one-line object. A missing one is empty, and Absent.
func (s *Store) readLine(ctx context.Context, key string) (string, Version, error) {
	content, version, err := s.backend.Read(ctx, key)
	return strings.TrimSpace(string(content)), version, ignoreMissing(err)
}

// updateLine replaces a one-line object by what change makes of its text, and
// returns that. If another process changes it first, change is called again.
func (s *Store) updateLine(ctx context.Context, key string, change func(string) string) (string, error) {
	for {
		old, version, err := s.readLine(ctx, key)
		if err != nil {
			return "", err
		}
		line := change(old)
		if line == old {
			return line, nil
		}
		if err := s.replaceLine(ctx, key, line, version); !errors.Is(err, ErrChanged) {
			return line, ExplainFull(err)
		}
	}
}

func (s *Store) stageLine(line string) (*Staged, error) {
	staged, err := s.stageInReserve()
	if err != nil {
		return nil, err
	}
	if err = staged.Chmod(0o600); err == nil {
		_, err = staged.WriteString(line + "\n")
	}
	if err != nil {
		staged.Discard()
		return nil, err
	}
	return staged, nil
}

func (s *Store) replaceLine(ctx context.Context, key, line string, expected Version) error {
	staged, err := s.stageLine(line)
	if err != nil {
		return err
	}
	defer staged.Discard()
	file := Upload{Key: key, Path: staged.Name()}
	if _, err = s.backend.Replace(ctx, file, expected); errors.Is(err, errors.ErrUnsupported) {
		return s.backend.Put(ctx, file) // docs/storage.md says what such a server leaves to the operator
	}
	return err
}

// readTime returns the time in a one-line object, or the zero time.
func (s *Store) readTime(ctx context.Context, key string) (time.Time, error) {
	line, _, err := s.readLine(ctx, key)
	return parseTime(line), err
}

// advanceTime sets the time in a one-line object, unless it holds a later one.
func (s *Store) advanceTime(ctx context.Context, key string, to time.Time) error {
	_, err := s.updateLine(ctx, key, func(line string) string {
		if parseTime(line).After(to) {
			return line
		}
		return to.UTC().Format(time.RFC3339Nano)
	})
	return err
}

func parseTime(line string) time.Time {
	parsed, _ := time.Parse(time.RFC3339Nano, line) // what is no time counts as none
	return parsed
}

func (s *Store) exists(ctx context.Context, key string) (bool, error) {
	_, err := s.backend.Stat(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
