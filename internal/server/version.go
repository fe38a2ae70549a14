package server

import (
	"runtime/debug"
	"strings"
)

// version is set by a release's build, with -ldflags "-X glovebox/internal/server.version=…".
var version string

// Version returns the release that this binary is, or else what Go recorded of its source.
func Version() string {
	if version != "" {
		return version
	}
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		return build.Main.Version[1:]
	}
	return "devel"
}
