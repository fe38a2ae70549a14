package e2b

import (
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"path"
	"strings"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/jail"
)

const (
	metadataHeader = "x-metadata-"
	// maxReplyBytes bounds the list of a form's files, which repeats each one's path and metadata.
	maxReplyBytes = 4 << 20
	// listedFileBytes is what a file adds to that list besides.
	listedFileBytes = 128
)

func (d *door) fileRoutes() []httpkit.Route {
	health := lettingSleep(d.inside("GET /health", func(w http.ResponseWriter, _ *http.Request, _ *sandbox) error { return noContent(w, nil) }))
	health.When = func(r *http.Request) bool { return r.Header.Get(sandboxHeader) != "" }
	health.Probe = true // the SDKs learn from its 502 that a sandbox has ended, which is no failure of the server's
	return []httpkit.Route{
		health,
		d.inside("GET /files", download),
		d.inside("POST /files", d.upload),
		d.signed("GET /files", "read", download),
		d.signed("POST /files", "write", d.upload),
	}
}

// signed returns a route for a URL that anyone may use who has it, a web page too.
func (d *door) signed(pattern, operation string, handle handler) httpkit.Route {
	route := d.inside(pattern, func(w http.ResponseWriter, r *http.Request, s *sandbox) error {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		return handle(w, r, s)
	})
	route.When, route.Public, route.Credential = isSigned, true, d.bySignature(operation)
	return route
}

func download(w http.ResponseWriter, r *http.Request, s *sandbox) error {
	name := absolute(r.URL.Query().Get("path"))
	file, err := s.session.Read(r.Context(), name)
	if err != nil {
		return err
	}
	defer file.Close()
	// The file is the code's own, and must not run as a page or a script of this origin.
	contentType := mime.TypeByExtension(path.Ext(name))
	if !strings.HasPrefix(contentType, "image/") {
		contentType = "application/octet-stream"
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}))
	http.ServeContent(w, r, "", time.Time{}, file)
	return nil
}

type writtenFile struct {
	Name     string            `json:"name"`
	Path     string            `json:"path"`
	Type     string            `json:"type"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

func (d *door) upload(w http.ResponseWriter, r *http.Request, s *sandbox) error {
	metadata, attributes := map[string]string{}, jail.Attributes{}
	for header, values := range r.Header {
		if key, found := strings.CutPrefix(strings.ToLower(header), metadataHeader); found {
			metadata[key], attributes[metadataPrefix+key] = values[0], values[0]
		}
	}
	written, room := []writtenFile{}, maxReplyBytes
	err := d.eachUpload(r, func(name string, content io.Reader) error {
		if name == "" {
			return fault.Invalid.Errorf("the file has no path: give the parameter path, or the part a file name")
		}
		name = absolute(name)
		if room -= listedFileBytes + 2*len(name) + attributes.Size(); room < 0 {
			return fault.TooLarge.Errorf("the form has too many files, and only the first %d were written: send the rest in another", len(written))
		}
		written = append(written, writtenFile{path.Base(name), name, "file", metadata})
		return s.session.Write(r.Context(), name, clientsBytes{content}, attributes)
	})
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, http.StatusOK, written)
}

// eachUpload visits the files of a form, or else the body as one file.
func (d *door) eachUpload(r *http.Request, visit func(name string, content io.Reader) error) error {
	body, err := d.uploadBody(r)
	if err != nil {
		return err
	}
	asked := r.URL.Query().Get("path")
	mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType != "multipart/form-data" {
		return visit(asked, body)
	}
	form := multipart.NewReader(body, parameters["boundary"])
	for files := 0; ; {
		part, err := form.NextPart()
		switch {
		case err == io.EOF && files > 0: // a form that is cut short only wraps it
			return nil
		case err == io.EOF:
			return fault.Invalid.Errorf(`the form has no field "file"`)
		case err != nil:
			return clientsFault(err)
		case part.FormName() != "file":
			continue
		case asked != "" && files > 0:
			return fault.Invalid.Errorf("the form has several files for the one path, and only the first was written")
		}
		// Part.FileName would drop the directories.
		_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
		if err := visit(cmp.Or(asked, disposition["filename"]), part); err != nil {
			return err
		}
		files++
	}
}

// uploadBody holds a compressed body to the limit both before and after it is unpacked.
func (d *door) uploadBody(r *http.Request) (io.Reader, error) {
	compressed := r.Header.Get("Content-Encoding") == "gzip"
	if compressed {
		r.Header.Del("Content-Encoding")
	}
	body, err := httpkit.Body(r, d.engine.Limits().UploadBytes, "limits.upload")
	if err != nil || !compressed {
		return body, err
	}
	if r.Body, err = gzip.NewReader(body); err != nil {
		return nil, clientsFault(err)
	}
	return httpkit.Body(r, d.engine.Limits().UploadBytes, "limits.upload")
}

// clientsBytes puts a failure to decode an upload down to the client.
type clientsBytes struct{ io.Reader }

func (c clientsBytes) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // as io.Reader has it
		err = clientsFault(err)
	}
	return n, err
}

func clientsFault(err error) error {
	if _, worded := errors.AsType[*httpkit.Problem](err); worded || fault.KindOf(err) != fault.Internal {
		return err
	}
	return fault.Invalid.Errorf("the upload is malformed, or was cut short: %s", err.Error())
}
