// Package console serves the chat that is at the server's root. Its source is in
// web/console, and all that it does goes through the API.
package console

import (
	"io"
	"net/http"
	"path/filepath"
	"sync"

	"glovebox/internal/httpkit"
	"glovebox/web"
)

// Routes returns the console's pages and its library.
func Routes(tools web.Cache) []httpkit.Route {
	return []httpkit.Route{
		// The pages hold nothing but code, and ask for the key that their calls need.
		{Pattern: "GET /{$}", Public: true, Handle: servePage(web.BuildConsole)},
		{Pattern: "GET /console/display", Public: true, Handle: servePage(web.BuildDisplay)},
		// This takes a key, since its first use installs packages.
		{Pattern: "GET /console/markdown.js", Handle: func(w http.ResponseWriter, r *http.Request) error {
			dir, err := web.BuildKit(r.Context(), tools)
			if err != nil {
				return err
			}
			w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
			w.Header().Set("Cache-Control", "no-cache")
			http.ServeFile(w, r, filepath.Join(dir, web.MarkdownModule))
			return nil
		}},
	}
}

func servePage(build func() (web.Page, error)) httpkit.Handler {
	build = sync.OnceValues(build)
	return func(w http.ResponseWriter, _ *http.Request) error {
		page, err := build()
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", page.Policy)
		w.Header().Set("Cache-Control", "no-cache")
		_, err = io.WriteString(w, page.HTML)
		return err
	}
}
