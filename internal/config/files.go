package config

import (
	"fmt"

	"glovebox/internal/ingest"
)

// Files is the section [files].
type Files struct {
	Locale string `toml:"locale"`
}

func (f Files) check() error {
	if _, err := (ingest.Options{Locale: f.Locale}).Checked(); err != nil {
		return fmt.Errorf("in [files], %w", err)
	}
	return nil
}
