package agent

import (
	"strings"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/store"
)

// Link is a stored image or file, as an agent's reply gives it.
type Link struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	URL      string    `json:"url"`
	Expires  time.Time `json:"expires_at" doc:"Of the URL."`
	MimeType string    `json:"mime_type"`
	Size     int64     `json:"size"`
}

// LinkTo gives an asset as a Link.
func LinkTo(a store.Asset) Link { return Link{a.ID, a.Name, a.URL, a.Expires, a.MimeType, a.Size} }

func (l Link) isImage() bool { return strings.HasPrefix(l.MimeType, "image/") }

// Links leaves out what could not be stored, of which the model has been told.
func Links(outputs []engine.Output) (links []Link) {
	for _, o := range outputs {
		if o.ID != "" {
			links = append(links, LinkTo(o.Asset))
		}
	}
	return links
}
