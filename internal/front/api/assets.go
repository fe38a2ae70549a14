package api

import (
	"mime"
	"net/http"
	"path"
	"strings"

	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

type assetList struct {
	Assets []store.Asset `json:"assets"`
	Continuation
}

func (a *API) assetRoutes() []httpkit.Route {
	return []httpkit.Route{
		{
			Pattern: "GET /v1/assets", Handle: a.listAssets,
			Doc: httpkit.Doc{ID: "listAssets", Summary: "List images and files, newest first", Response: assetList{}, Query: pageParameters},
		},
		{
			Pattern: "GET /v1/assets/{id}", Handle: a.getAsset,
			Doc: httpkit.Doc{ID: "getAsset", Summary: "Describe an image or file, with a newly signed URL", Response: store.Asset{}},
		},
		{
			Pattern: "DELETE /v1/assets/{id}", Handle: a.deleteAsset,
			Doc: httpkit.Doc{ID: "deleteAsset", Summary: "Delete an image or file", Status: http.StatusNoContent},
		},
	}
}

func (a *API) listAssets(w http.ResponseWriter, r *http.Request) error {
	return writeList(w, r, "assets", a.Store.Assets)
}

func (a *API) getAsset(w http.ResponseWriter, r *http.Request) error {
	asset, err := a.Store.Asset(r.Context(), callerOf(r), r.PathValue("id"))
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, http.StatusOK, asset)
}

func (a *API) deleteAsset(w http.ResponseWriter, r *http.Request) error {
	return noContent(w, a.Store.DeleteAsset(r.Context(), callerOf(r), r.PathValue("id")))
}

// ContentDoor serves signed URLs. It is a door of its own, since MCP hands them out too.
func (a *API) ContentDoor() httpkit.Door {
	return httpkit.Door{Routes: []httpkit.Route{{Pattern: "GET " + store.ContentPath, Handle: a.getContent, Public: true}}}
}

func (a *API) getContent(w http.ResponseWriter, r *http.Request) error {
	content, err := a.Store.OpenSigned(r.Context(), r.URL)
	if err != nil {
		return explainToPerson(w, r, err)
	}
	defer content.Close()
	if content.IsReport {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", a.Reports.ServingPolicy())
	} else {
		describeUntrusted(w, path.Base(content.Name), content.MimeType)
	}
	// The URL is the secret: whoever has it may read it, and it goes no further.
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "private, no-cache")
	http.ServeContent(w, r, "", content.Created, content)
	return nil
}

// describeUntrusted sets the headers for bytes that a guest chose. All but plain
// pictures are downloads, and the policy keeps a browser that shows one anyway
// from running its script, or giving it our origin.
func describeUntrusted(w http.ResponseWriter, name, mimeType string) {
	disposition := "attachment"
	switch bare, _, _ := strings.Cut(mimeType, ";"); bare {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		disposition = "inline"
	}
	w.Header().Set("Content-Type", mimeType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": name}))
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'")
}
