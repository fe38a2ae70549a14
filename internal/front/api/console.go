package api

import (
	"io"
	"net/http"
	"sync"

	"glovebox/internal/httpkit"
	"glovebox/web"
)

var consolePage = sync.OnceValues(web.BuildConsole)

// consoleRoute is public because the page holds nothing but code. It asks for the key that its calls need.
func consoleRoute() httpkit.Route {
	return httpkit.Route{Pattern: "GET /{$}", Public: true, Handle: func(w http.ResponseWriter, _ *http.Request) error {
		page, err := consolePage()
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", page.Policy)
		w.Header().Set("Cache-Control", "no-cache")
		_, err = io.WriteString(w, page.HTML)
		return err
	}}
}
