package librechat

import (
	"cmp"
	"context"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"

	"glovebox/internal/budget"
	"glovebox/internal/engine/box"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

// maxTextBytes bounds each field and header that a form leaves in memory.
const maxTextBytes = 4 << 10

type uploadReply struct {
	Message          string     `json:"message"`
	StorageSessionID string     `json:"storage_session_id"`
	SessionID        string     `json:"session_id"` // older clients' name for it
	Files            []uploaded `json:"files"`
	Succeeded        int        `json:"succeeded"`
	Failed           int        `json:"failed"`
}

type uploaded struct {
	Status   string `json:"status"`
	FileID   string `json:"fileId,omitempty"`
	Filename string `json:"filename"`
	Error    string `json:"error,omitempty"`
}

func (h *handlers) upload(w http.ResponseWriter, r *http.Request) error {
	reply, failures, err := h.receive(r)
	if err != nil {
		return err
	}
	if reply.Succeeded == 0 {
		return failures[0]
	}
	return httpkit.WriteJSON(w, http.StatusOK, reply)
}

func (h *handlers) uploadBatch(w http.ResponseWriter, r *http.Request) error {
	reply, _, err := h.receive(r)
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, http.StatusOK, reply)
}

// receive reads the whole form before it stores any file, since the ids depend on all of it.
func (h *handlers) receive(r *http.Request) (reply uploadReply, failures []error, err error) {
	spool := h.engine.Budget().NewSpool()
	defer spool.Close()
	fields, files, err := readForm(r, h.engine.Limits().UploadBytes, spool)
	if err != nil {
		return reply, nil, err
	}
	u, kind, id := scopeOf(r, fields)
	owner, err := u.writer(kind, id)
	if err != nil {
		return reply, nil, err
	}
	b, failures := h.put(r.Context(), owner, files, fields.Get("read_only") == "true")
	reply = uploadReply{Message: "success", StorageSessionID: b.id(), SessionID: b.id()}
	for i, err := range failures {
		file := uploaded{Status: "success", FileID: b.fileID(i), Filename: files[i].name}
		if err != nil {
			file = uploaded{Status: "error", Filename: file.Filename, Error: httpkit.Explain(r.Context(), err).Detail}
			reply.Message, reply.Failed = "partial_success", reply.Failed+1
		}
		reply.Files = append(reply.Files, file)
	}
	if reply.Succeeded = len(files) - reply.Failed; reply.Succeeded == 0 {
		reply.Message = "error"
	}
	return reply, failures, nil
}

func readForm(r *http.Request, limit int64, spool *budget.Spool) (fields url.Values, files []newFile, err error) {
	mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType != "multipart/form-data" {
		return nil, nil, httpkit.Refuse(http.StatusUnsupportedMediaType, "the Content-Type must be multipart/form-data, and is %.80q", mediaType)
	}
	body, err := httpkit.Body(r, limit, "limits.upload")
	if err != nil {
		return nil, nil, err
	}
	form, fields := multipart.NewReader(body, parameters["boundary"]), url.Values{}
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped one is a form that was cut short
			break
		} else if err != nil {
			return nil, nil, httpkit.BrokenForm(err)
		}
		// Part.FileName would drop the directories.
		header, mimeType := part.Header.Get("Content-Disposition"), part.Header.Get("Content-Type")
		_, disposition, err := mime.ParseMediaType(header)
		name, isFile := disposition["filename"]
		switch {
		case err != nil:
			return nil, nil, httpkit.BrokenForm(err)
		case len(files)+len(fields) > 2*maxBatch:
			return nil, nil, fault.TooLarge.Errorf("one request can store at most %d files", maxBatch)
		case len(header)+len(mimeType) > maxTextBytes:
			return nil, nil, fault.TooLarge.Errorf("a name and type in the form are above the limit of %d bytes", maxTextBytes)
		case isFile:
			content, err := spool.Append(formReader{part})
			if err != nil {
				return nil, nil, err
			}
			files = append(files, uploadedFile(name, mimeType, content))
		default:
			value, err := io.ReadAll(io.LimitReader(formReader{part}, maxTextBytes+1))
			if err != nil {
				return nil, nil, err
			} else if len(value) > maxTextBytes {
				return nil, nil, fault.TooLarge.Errorf("the field %.40q is above the limit of %d bytes: a file needs a filename", part.FormName(), maxTextBytes)
			}
			fields.Set(part.FormName(), string(value))
		}
	}
	if len(files) == 0 {
		return nil, nil, fault.Invalid.Errorf("the form has no file")
	}
	return fields, files, nil
}

// uploadedFile keeps a bad name's error for when it is stored, so that the rest of a batch still is.
func uploadedFile(name, mimeType string, content io.Reader) newFile {
	clean, err := cleanName(name)
	mimeType, _, _ = mime.ParseMediaType(mimeType)
	return newFile{
		name: cmp.Or(clean, name), mimeType: cmp.Or(mimeType, "application/octet-stream"),
		open: func(context.Context) (io.ReadCloser, error) { return io.NopCloser(content), err },
	}
}

func cleanName(name string) (string, error) {
	return box.CleanName(strings.TrimPrefix(strings.ToValidUTF8(name, "\ufffd"), "/mnt/data/"))
}

// formReader tells the form's faults from those of the spool that it is copied to.
type formReader struct{ io.Reader }

func (f formReader) Read(p []byte) (int, error) {
	n, err := f.Reader.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // as io.Reader specifies
		err = httpkit.BrokenForm(err)
	}
	return n, err
}
