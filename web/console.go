package web

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"path"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// Page is a self-contained page, and the content security policy to serve it with.
type Page struct {
	HTML, Policy string
}

// BuildConsole bundles the console in memory. It needs no Node, no network and no disk.
func BuildConsole() (Page, error) {
	html, htmlErr := sources.ReadFile("console/index.html")
	script, scriptErr := bundleEmbedded("console/main.ts")
	styles, stylesErr := bundleEmbedded("console/console.css")
	return Page{
		HTML: strings.NewReplacer("/* styles */", styles, "/* script */", script).Replace(string(html)),
		Policy: "default-src 'none'; script-src " + HashSource(script) + "; style-src " + HashSource(styles) +
			"; connect-src 'self'; img-src 'self' data:; frame-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'",
	}, cmp.Or(htmlErr, scriptErr, stylesErr)
}

// HashSource is how a content security policy names an inline script or style sheet.
func HashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func bundleEmbedded(entry string) (string, error) {
	result := api.Build(api.BuildOptions{
		EntryPoints: []string{entry}, Bundle: true, Format: api.FormatIIFE, Target: api.ES2022, MinifyWhitespace: true,
		Plugins: []api.Plugin{{Name: "embedded", Setup: readEmbedded}},
	})
	if err := failure(result.Errors); err != nil {
		return "", err
	}
	return string(result.OutputFiles[0].Contents), nil
}

func readEmbedded(build api.PluginBuild) {
	build.OnResolve(api.OnResolveOptions{Filter: "."}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		name := path.Join(path.Dir(args.Importer), args.Path)
		if path.Ext(name) == "" {
			name += ".ts"
		}
		return api.OnResolveResult{Path: name, Namespace: "embedded"}, nil
	})
	build.OnLoad(api.OnLoadOptions{Filter: "."}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		content, err := sources.ReadFile(args.Path)
		return api.OnLoadResult{Contents: new(string(content)), Loader: api.LoaderDefault}, err
	})
}
