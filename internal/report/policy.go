package report

import (
	"regexp"
	"strings"

	"glovebox/internal/fault"
	"glovebox/web"
)

// filePolicy is the content security policy in a report's file, which its frame inherits.
//
// Scripts are admitted by hash. The report's code is one script with the code that
// first removes WebRTC, so it can't get that back from a frame of its own making.
// frame-src is what stops the report's frame from navigating itself.
func filePolicy(scripts ...string) string {
	hashes := make([]string, len(scripts))
	for i, script := range scripts {
		hashes[i] = web.HashSource(script)
	}
	return "default-src 'none'; script-src " + strings.Join(hashes, " ") + "; style-src 'unsafe-inline'; img-src data: blob:; " +
		"font-src data:; frame-src 'none'; worker-src 'none'; form-action 'none'; base-uri 'none'"
}

// ServingPolicy is the Content-Security-Policy header for a report at its URL: the
// directives that a file can't hold. It denies even the shell the server's origin.
func (b *Builder) ServingPolicy() string {
	ancestors := append([]string{"'self'"}, b.options.FrameAncestors...)
	return "sandbox allow-scripts allow-downloads allow-modals; frame-ancestors " + strings.Join(ancestors, " ")
}

// CheckFrameAncestors checks that each entry is an origin, which may have wildcards, or "*".
func CheckFrameAncestors(ancestors []string) error {
	origin := regexp.MustCompile(`^(\*|(https?://)?(\*\.)?[\w.-]+(:(\d+|\*))?)$`)
	for _, ancestor := range ancestors {
		if !origin.MatchString(ancestor) {
			return fault.Invalid.Errorf("the frame ancestor %q is not an origin such as https://app.example.com", ancestor)
		}
	}
	return nil
}
