package api

import (
	_ "embed"
	"errors"
	"html/template"
	"net/http"
	"strings"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

//go:embed deadlink.html
var deadLinkSource string

var deadLinkPage = template.Must(template.New("").Parse(deadLinkSource))

type deadLink struct{ Title, Cause, Remedy string }

// explainToPerson answers a browser with a page that says why a signed URL gives
// nothing. For a program, or another kind of failure, it returns err.
func explainToPerson(w http.ResponseWriter, r *http.Request, err error) error {
	w.Header().Set("Vary", "Accept")
	if !strings.Contains(r.Header.Get("Accept"), "text/html") {
		return err
	}
	var page deadLink
	status := http.StatusForbidden
	switch expired, isExpired := errors.AsType[store.ExpiredURLError](err); {
	case isExpired:
		page = deadLink{
			"This link has expired", "It worked until " + expired.At.Format("2 January 2006, 15:04 MST") + ".",
			"Open the chart, file or report again from where you got the link, or ask whoever sent it for a new one.",
		}
	case fault.KindOf(err) == fault.Forbidden:
		page = deadLink{
			"This link is not valid", "Part of it may have been lost when it was copied, or it has been withdrawn.",
			"Use the whole link, exactly as it was given, or ask whoever sent it for a new one.",
		}
	case fault.KindOf(err) == fault.NotFound:
		status, page = http.StatusNotFound, deadLink{
			"This is no longer here", "It has been deleted, or a newer version has replaced it.",
			"Look for a newer link where you got this one.",
		}
	default:
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.WriteHeader(status)
	return deadLinkPage.Execute(w, page)
}
