package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
)

// FormatVersion is the stored format that this release writes, and the newest
// that it reads. docs/storage.md describes it.
const FormatVersion = 1

const minSigningKeyBytes = 32

// adopt checks that this release understands the data, and loads the signing key.
func (s *Store) adopt(ctx context.Context) error {
	text, err := s.setting(ctx, "format", strconv.Itoa(FormatVersion))
	if err != nil {
		return err
	}
	switch version, err := strconv.Atoi(text); {
	case err != nil || version < 1:
		return fmt.Errorf("its file \"format\" holds %.20q and not a version: is it Glovebox's data?", text)
	case version > FormatVersion:
		return fmt.Errorf("a newer Glovebox wrote it in format %d, and this one reads up to format %d: "+
			"upgrade Glovebox, or give it another place for its data", version, FormatVersion)
	}

	key := s.options.SigningKey
	if key == "" {
		if key, err = s.setting(ctx, "signing-key", NewID("")+NewID("")); err != nil {
			return err
		}
	}
	if len(key) < minSigningKeyBytes {
		return fmt.Errorf("the signing key has %d characters and needs at least %d", len(key), minSigningKeyBytes)
	}
	s.signingKey = []byte(key)
	return nil
}

// setting reads a one-line object, which the first process to ask gives its value.
func (s *Store) setting(ctx context.Context, key, initial string) (string, error) {
	value, err := s.readSetting(ctx, key)
	if !errors.Is(err, fs.ErrNotExist) {
		return value, err
	}
	staged, err := s.Stage()
	if err != nil {
		return "", err
	}
	defer staged.Discard()
	if err := staged.Chmod(0o600); err != nil {
		return "", err
	}
	if _, err := staged.WriteString(initial + "\n"); err != nil {
		return "", err
	}
	if err := s.backend.PutOnce(ctx, Upload{Key: key, Path: staged.Name()}); err != nil {
		return "", explainFull(err)
	}
	return s.readSetting(ctx, key)
}

func (s *Store) readSetting(ctx context.Context, key string) (string, error) {
	object, _, err := s.backend.Open(ctx, key)
	if err != nil {
		return "", err
	}
	line, err := io.ReadAll(io.LimitReader(object, 1024))
	return strings.TrimSpace(string(line)), errors.Join(err, object.Close())
}
