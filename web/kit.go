package web

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// The files that BuildKit makes.
const (
	ShellScript = "shell.js"
	ShellStyles = "shell.css"
	// ExportScript sets `exporter`, whose prepare readies a report's file for a PDF or a picture.
	ExportScript = "export.js"
	BootScript   = "boot.js"
	FrameStyles  = "frame.css"
	InspectTask  = "inspect.js"
	RenderTask   = "render.js"
	// MarkdownModule is the library with which the console reads answers.
	MarkdownModule = "markdown.js"
)

// FrameScripts are the other files, from the smallest. Each sets `glovebox`, whose
// start takes a linked report, and InspectTask says which one a report needs.
var FrameScripts = []string{"plain.js", "charts.js", "full.js"}

// Cache keeps built directories and npm packages. A toolchain.Toolchain is one.
type Cache interface {
	Build(ctx context.Context, name, key string, fill func(dir string) error) (string, error)
	NPM(ctx context.Context, name string, packageJSON, packageLock []byte) (string, error)
}

// BuildKit returns a directory with the bundles that reports are made from. The
// first call on a machine installs the pinned npm packages.
func BuildKit(ctx context.Context, tools Cache) (string, error) {
	manifest, manifestErr := sources.ReadFile("package.json")
	lock, lockErr := sources.ReadFile("package-lock.json")
	key, keyErr := fingerprint()
	if err := errors.Join(manifestErr, lockErr, keyErr); err != nil {
		return "", err
	}
	return tools.Build(ctx, "report-kit", key+fmt.Sprint(bundles()), func(dir string) error {
		packages, err := tools.NPM(ctx, "report-libraries", manifest, lock)
		if err != nil {
			return err
		}
		return bundleKit(dir, filepath.Join(packages, "node_modules"))
	})
}

func bundleKit(dir, modules string) error {
	unpacked := filepath.Join(dir, "source")
	defer os.RemoveAll(unpacked)
	// With its own node_modules and tsconfig, the build takes nothing from the directories above.
	if err := errors.Join(os.CopyFS(unpacked, sources), os.Symlink(modules, filepath.Join(unpacked, "node_modules"))); err != nil {
		return err
	}
	for name, options := range bundles() {
		options.AbsWorkingDir, options.Outfile, options.TsconfigRaw = unpacked, filepath.Join(dir, name), "{}"
		options.Bundle, options.Write, options.JSX = true, true, api.JSXAutomatic
		options.MinifyWhitespace, options.MinifySyntax, options.MinifyIdentifiers = true, true, true
		if err := failure(api.Build(options).Errors); err != nil {
			return err
		}
	}
	return nil
}

func bundles() map[string]api.BuildOptions {
	browser := func(entry, global string) api.BuildOptions {
		return api.BuildOptions{
			EntryPoints: []string{entry}, Format: api.FormatIIFE, GlobalName: global, Target: api.ES2022,
			Loader: map[string]api.Loader{".woff2": api.LoaderDataURL},
			Define: map[string]string{"process.env.NODE_ENV": `"production"`},
		}
	}
	task := func(entry string) api.BuildOptions {
		return api.BuildOptions{
			EntryPoints: []string{entry}, Format: api.FormatCommonJS, Platform: api.PlatformNode, Target: api.ES2022,
			MainFields: []string{"module", "main"},
			Loader:     map[string]api.Loader{".css": api.LoaderText},
			// Only React's development build spells out its errors.
			Define: map[string]string{"process.env.NODE_ENV": `"development"`},
		}
	}
	all := map[string]api.BuildOptions{
		ShellScript:  browser("shell/main.ts", ""),
		ShellStyles:  browser("styles/shell.css", ""),
		ExportScript: browser("shell/export.ts", "exporter"),
		BootScript:   browser("frame/boot.ts", ""),
		FrameStyles:  browser("styles/frame.css", ""),
		InspectTask:  task("verify/inspect.ts"),
		RenderTask:   task("verify/render.ts"),

		MarkdownModule: {EntryPoints: []string{"markdown-it"}, Format: api.FormatESModule, Target: api.ES2022},
	}
	for _, name := range FrameScripts {
		all[name] = browser("frame/bundles/"+strings.TrimSuffix(name, ".js")+".ts", "glovebox")
	}
	return all
}
