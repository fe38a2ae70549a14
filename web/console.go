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
	return buildPage("console/index", func(script, styles string) string {
		// The blob is MarkdownModule, which is fetched with the reader's key.
		return "script-src " + script + " blob:; style-src " + styles +
			"; connect-src 'self'; img-src 'self' data:; frame-src 'self'; frame-ancestors 'none'"
	})
}

// BuildDisplay bundles the page in which the console shows HTML that code has displayed.
// That HTML may style itself, but has no origin, runs no script and fetches nothing.
func BuildDisplay() (Page, error) {
	return buildPage("console/display", func(script, _ string) string {
		return "sandbox allow-scripts; script-src " + script + "; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
	})
}

// buildPage joins the HTML, the script and the styles of that name. allow is given the hashes of the last two.
func buildPage(name string, allow func(script, styles string) string) (Page, error) {
	html, htmlErr := sources.ReadFile(name + ".html")
	script, scriptErr := bundleEmbedded(name + ".ts")
	styles, stylesErr := bundleEmbedded(name + ".css")
	return Page{
		HTML:   strings.NewReplacer("/* styles */", styles, "/* script */", script).Replace(string(html)),
		Policy: "default-src 'none'; form-action 'none'; base-uri 'none'; " + allow(HashSource(script), HashSource(styles)),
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
