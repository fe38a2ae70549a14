package agent

import (
	"time"

	"glovebox/internal/engine"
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

// Links leaves out what could not be stored, of which the model has been told.
func Links(outputs []engine.Output) (links []Link) {
	for _, o := range outputs {
		if o.ID != "" {
			links = append(links, Link{o.ID, o.Name, o.URL, o.Expires, o.MimeType, o.Size})
		}
	}
	return links
}
