// Package web holds the source of all that runs in a browser, and of the code
// that verifies reports, and bundles it with esbuild.
package web

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

//go:embed package.json package-lock.json console frame kit shell styles ui verify
var sources embed.FS

// fingerprint is a text that changes whenever a source file of the report kit does.
func fingerprint() (string, error) {
	var all strings.Builder
	err := fs.WalkDir(sources, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(path, "console/") {
			return err
		}
		content, err := sources.ReadFile(path)
		fmt.Fprintf(&all, "%s %d\n%s", path, len(content), content)
		return err
	})
	return all.String(), err
}

// failure returns the first of esbuild's errors, if it had any.
func failure(messages []api.Message) error {
	if len(messages) == 0 {
		return nil
	}
	return fmt.Errorf("bundling: %s", api.FormatMessages(messages[:1], api.FormatMessagesOptions{})[0])
}
