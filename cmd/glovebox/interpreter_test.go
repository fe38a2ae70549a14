//go:build interpreter

package main

import (
	"os"
	"testing"

	"glovebox/internal/engine"
)

// The first run installs packages for the second, whose user can only read the cache.
func TestInterpreterAcceptance(t *testing.T) {
	t.Run("standard", func(t *testing.T) { accept(t, serve(t).Client, engine.Standard, "interpreter") })
	if os.Geteuid() == 0 {
		t.Run("as an ordinary user", func(t *testing.T) { accept(t, serveAsOrdinaryUser(t), engine.Standard, "interpreter") })
	}
}
