package toolchain

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// fillNPMOverlay resolves first, so that the lock is checked before anything is unpacked.
func (t *Toolchain) fillNPMOverlay(ctx context.Context, o offer, dir string) error {
	if err := os.WriteFile(filepath.Join(dir, "package.json"), []byte(`{"name": "glovebox-overlay", "private": true}`), 0o644); err != nil {
		return err
	}
	// Sandboxes can read the lock, so it must not name a private registry.
	const anonymous = "--omit-lockfile-registry-resolved"
	if err := t.npm(ctx, dir, "install", "--package-lock-only", "--lockfile-version=3", "--save", "--save-exact", anonymous, o.Requirement); err != nil {
		return err
	}
	if err := checkNPMLock(filepath.Join(dir, "package-lock.json")); err != nil {
		return err
	}
	return t.npm(ctx, dir, "ci", "--no-bin-links", anonymous)
}

// checkNPMLock accepts only packages of the registry, each with a hash.
func checkNPMLock(path string) error {
	var lock struct {
		Packages map[string]struct {
			Integrity, Resolved string
			InBundle            bool // covered by the hash of the package that holds it
		}
	}
	if err := readJSON(path, &lock); err != nil {
		return err
	}
	for location, entry := range lock.Packages {
		if location != "" && !entry.InBundle && (entry.Integrity == "" || entry.Resolved != "") {
			return fmt.Errorf("%s does not come from the registry with a hash", strings.TrimPrefix(location, "node_modules/"))
		}
	}
	return nil
}

// npmPackageOf returns the package in a specifier such as "date-fns/locale".
func npmPackageOf(specifier string) string {
	segments := 1
	if strings.HasPrefix(specifier, "@") {
		segments = 2
	}
	parts := strings.SplitN(specifier, "/", segments+1)
	if strings.Contains(parts[0], ":") || strings.Trim(parts[0], ".") == "" {
		return specifier // a URL or a path, to be refused as it was written
	}
	return strings.Join(parts[:min(segments, len(parts))], "/")
}

func readJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return nil
}
