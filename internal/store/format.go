package store

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strconv"
)

// FormatVersion is the stored format that this release writes, and the newest
// that it reads. docs/storage.md describes it.
const FormatVersion = 2

const minSigningKeyBytes = 32

// load brings the data to this release's format, and reads the signing key.
func (s *Store) load(ctx context.Context) error {
	current := strconv.Itoa(FormatVersion)
	text, err := s.updateLine(ctx, "format", func(old string) string { return cmp.Or(old, current) })
	if err != nil {
		return err
	}
	switch version, err := strconv.Atoi(text); {
	case err != nil || version < 1:
		return fmt.Errorf("its file \"format\" holds %.20q and not a version: is it Glovebox's data?", text)
	case version > FormatVersion:
		return fmt.Errorf("a newer Glovebox wrote it in format %d, and this one reads up to format %d: "+
			"upgrade Glovebox, or give it another place for its data", version, FormatVersion)
	case version == 1:
		if err := s.upgradeFormat1(ctx); err != nil {
			return fmt.Errorf("upgrading it from format 1: %w", ExplainFull(err))
		}
	}

	key := s.options.SigningKey
	if key == "" {
		key, err = s.updateLine(ctx, "signing-key", func(old string) string { return cmp.Or(old, NewID("")+NewID("")) })
		if err != nil {
			return err
		}
	}
	if len(key) < minSigningKeyBytes {
		return fmt.Errorf("the signing key has %d characters and needs at least %d", len(key), minSigningKeyBytes)
	}
	s.signingKey = []byte(key)
	return nil
}

// upgradeFormat1 adds the index, and removes the marks by which format 1 let a
// session's frames go. It changes no record, so it can be stopped and begun again,
// and several processes can do it at once.
func (s *Store) upgradeFormat1(ctx context.Context) error {
	s.options.Logger.Info("upgrading the stored data from format 1, which reads each record once")
	err := s.eachInventory(ctx, func(owned *inventory) error {
		for _, companion := range owned.companions {
			if path.Ext(companion.Key) == ".unused" {
				if err := s.backend.Delete(ctx, companion.Key); err != nil {
					return err
				}
			}
		}
		return s.completeIndex(ctx, owned)
	})
	if err != nil {
		return err
	}
	_, err = s.updateLine(ctx, "format", func(old string) string {
		if old == "1" {
			return "2"
		}
		return old
	})
	return err
}
