package httpkit

import (
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"

	"glovebox/internal/fault"
)

// FileBody is Body for a route that takes one file: the body itself, or the one file of a
// form, as `curl -F` and FormData send it. A form with a second file fails as the first ends.
func FileBody(r *http.Request, limit int64, setting string) (io.Reader, error) {
	body, err := Body(r, limit, setting)
	if err != nil || MediaType(r) != "multipart/form-data" {
		return body, err
	}
	_, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	form := &formFile{parts: multipart.NewReader(body, parameters["boundary"])}
	if form.file, err = form.nextFile(); errors.Is(err, io.EOF) {
		return nil, fault.Invalid.Errorf("the form has no file: send one with a filename, or send the file's bytes as the whole body")
	}
	return form, err
}

type formFile struct {
	parts *multipart.Reader
	file  io.Reader // nil once it has been read
}

func (f *formFile) nextFile() (io.Reader, error) {
	for {
		part, err := f.parts.NextRawPart()
		if err == io.EOF { // not errors.Is: a form that is cut short wraps it
			return nil, err
		} else if err != nil {
			return nil, BrokenForm(err)
		}
		if part.FileName() != "" {
			return part, nil
		}
	}
}

func (f *formFile) Read(p []byte) (int, error) {
	if f.file == nil {
		return 0, io.EOF
	}
	n, err := f.file.Read(p)
	if err == nil {
		return n, nil
	} else if !errors.Is(err, io.EOF) {
		return n, BrokenForm(err)
	}
	if f.file, err = f.nextFile(); err == nil {
		err = fault.Invalid.Errorf("the form has more than one file: send each to a path of its own")
	}
	return n, err
}

// BrokenForm blames the form, unless the body itself failed for a reason that is the caller's to know.
func BrokenForm(err error) error {
	if _, refused := errors.AsType[*Problem](err); refused || fault.KindOf(err) != fault.Internal {
		return err
	}
	return fault.Invalid.Errorf("the body is not the multipart form that its Content-Type says (%s)", err.Error())
}
