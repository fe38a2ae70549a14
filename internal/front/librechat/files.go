package librechat

import (
	"context"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

// object describes a stored file, under the names of every generation of client.
type object struct {
	ID               string            `json:"id"`
	StorageSessionID string            `json:"storage_session_id"`
	Name             string            `json:"name"` // BATCH/FILE.EXTENSION
	Size             int64             `json:"size"`
	LastModified     time.Time         `json:"lastModified"`
	OriginalFilename string            `json:"originalFilename"`
	Metadata         map[string]string `json:"metadata"`
}

func (h *handlers) object(ctx context.Context, c store.Caller, batchID, fileID string) (object, error) {
	asset, err := h.store.Asset(ctx, c, store.AssetIDFor(fileID))
	return object{
		ID: fileID, StorageSessionID: batchID, Name: batchID + "/" + fileID + path.Ext(asset.Name),
		Size: asset.Size, LastModified: asset.Created, OriginalFilename: asset.Name,
		Metadata: map[string]string{"original-filename": asset.Name, "content-type": asset.MimeType},
	}, underOwnID(err, fileID)
}

// underOwnID replaces the store's words for a missing file, which name its asset.
func underOwnID(err error, fileID string) error {
	if fault.KindOf(err) == fault.NotFound {
		return notFound(fileID)
	}
	return err
}

// target reads the batch that a request's path names, the file if it names one, and whose they are.
func target(r *http.Request) (c store.Caller, b batch, fileID string, err error) {
	if b, err = parseBatch(r.PathValue("batch")); err != nil {
		return c, b, "", err
	}
	if fileID = r.PathValue("file"); fileID != "" && !strings.HasPrefix(fileID, b.prefix) {
		return c, b, "", notFound(fileID)
	}
	u, kind, id := scopeOf(r, r.URL.Query())
	c, err = u.reader(kind, id)
	return c, b, fileID, err
}

func (h *handlers) describe(w http.ResponseWriter, r *http.Request) error {
	c, b, fileID, err := target(r)
	if err != nil {
		return err
	}
	found, err := h.object(r.Context(), c, b.id(), fileID)
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, http.StatusOK, found)
}

func (h *handlers) list(w http.ResponseWriter, r *http.Request) error {
	c, b, _, err := target(r)
	if err != nil {
		return err
	}
	objects := make([]object, b.size)
	for i, err := range each(b.size, func(i int) (err error) {
		objects[i], err = h.object(r.Context(), c, b.id(), b.fileID(i))
		return err
	}) {
		if fault.KindOf(err) == fault.NotFound {
			objects[i].ID = ""
		} else if err != nil {
			return err
		}
	}
	return httpkit.WriteJSON(w, http.StatusOK, slices.DeleteFunc(objects, func(o object) bool { return o.ID == "" }))
}

func (h *handlers) download(w http.ResponseWriter, r *http.Request) error {
	c, _, fileID, err := target(r)
	if err != nil {
		return err
	}
	content, err := h.store.OpenAsset(r.Context(), c, store.AssetIDFor(fileID))
	if err != nil {
		return underOwnID(err, fileID)
	}
	defer content.Close()
	// LibreChat can pass these on to a browser, which must not show a guest's page as LibreChat's own.
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(content.Name)}))
	http.ServeContent(w, r, "", content.Created, content)
	return nil
}

func (h *handlers) delete(w http.ResponseWriter, r *http.Request) error {
	c, _, fileID, err := target(r)
	if err != nil {
		return err
	}
	if err := h.store.DeleteAsset(r.Context(), c, store.AssetIDFor(fileID)); err != nil {
		return underOwnID(err, fileID)
	}
	return httpkit.WriteJSON(w, http.StatusOK, map[string]string{"message": "success"})
}
