package api

import (
	"net/http"
	"path"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/httpkit"
)

const rawBytes httpkit.Media = "application/octet-stream"

type sessionFile struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
}

type listedFile struct {
	Path     string    `json:"path"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

type fileList struct {
	Files []listedFile `json:"files"`
}

func (a *API) sessionFileRoutes() []httpkit.Route {
	const file = " /v1/sessions/{id}/files/{path...}"
	return []httpkit.Route{
		a.inSession("GET /v1/sessions/{id}/files", listFiles,
			httpkit.Doc{ID: "listFiles", Summary: "List the files of a session's work directory", Response: fileList{}}),
		a.inSession("PUT"+file, a.putFile,
			httpkit.Doc{ID: "putFile", Summary: "Put a file in a session's work directory", Request: rawBytes, Response: sessionFile{}, Status: http.StatusCreated}),
		a.inSession("GET"+file, getFile,
			httpkit.Doc{ID: "getFile", Summary: "Download a file from a session", Response: rawBytes}),
		a.inSession("DELETE"+file, deleteFile,
			httpkit.Doc{ID: "deleteFile", Summary: "Delete a file from a session", Status: http.StatusNoContent}),
	}
}

func listFiles(w http.ResponseWriter, r *http.Request, session *engine.Session) error {
	files, err := session.Files(r.Context())
	if err != nil {
		return err
	}
	list := fileList{Files: []listedFile{}}
	for _, file := range files {
		list.Files = append(list.Files, listedFile{file.Name, file.Size, nearestInJSON(file.Modified())})
	}
	return httpkit.WriteJSON(w, http.StatusOK, list)
}

// nearestInJSON keeps a time within the years of RFC 3339. Code can give a file any time.
func nearestInJSON(t time.Time) time.Time {
	last := time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)
	switch {
	case t.Unix() > last.Unix():
		return last
	case t.Unix() < time.Time{}.Unix():
		return time.Time{}
	}
	return t.UTC()
}

func (a *API) putFile(w http.ResponseWriter, r *http.Request, session *engine.Session) error {
	body, err := httpkit.FileBody(r, a.Engine.Limits().UploadBytes, "limits.upload")
	if err != nil {
		return err
	}
	size, err := session.PutFile(r.Context(), r.PathValue("path"), body)
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, http.StatusCreated, sessionFile{Path: r.PathValue("path"), Size: size})
}

func getFile(w http.ResponseWriter, r *http.Request, session *engine.Session) error {
	file, err := session.OpenFile(r.Context(), r.PathValue("path"))
	if err != nil {
		return err
	}
	defer file.Close()
	describeUntrusted(w, path.Base(r.PathValue("path")), string(rawBytes))
	http.ServeContent(w, r, "", time.Time{}, file)
	return nil
}

func deleteFile(w http.ResponseWriter, r *http.Request, session *engine.Session) error {
	return noContent(w, session.DeleteFile(r.Context(), r.PathValue("path")))
}
